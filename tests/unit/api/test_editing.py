import pytest

from execbay_api.core.errors import ApiError
from execbay_api.features.files.editing import EDIT_BYTES, EditRequest, replace


def edited(data, old, new, **options):
    return replace(data, EditRequest(path="file", old_text=old, new_text=new, **options))


@pytest.mark.parametrize(
    ("data", "old", "new", "expected"),
    [
        (b"a.*b", ".*", r"\1", rb"a\1b"),
        (b"a\r\nb\r\n", "a", "x\ny", b"x\r\ny\r\nb\r\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "c\r\nd", b"c\r\nd\r\n"),
        (b"a\r\nb\nc\n", "b\nc", "x\ny", b"a\r\nx\ny\n"),
        (b"a\r\nb\nc\n", "a\nb", "x\ny", b"x\r\ny\nc\n"),
    ],
)
def test_only_the_text_changes_and_line_endings_stay(data, old, new, expected):
    assert edited(data, old, new) == (expected, 1)


@pytest.mark.parametrize(
    ("data", "old", "code", "told"),
    [
        (b"\ta", "    a", "text_not_found", "tabs"),
        (b"a\nb\na\na", "a", "text_ambiguous", "3 times, first in lines 1 and 3"),
        (b"aaa", "aa", "text_ambiguous", "2 times"),
        (b"a\xe9", "a", "not_text", "UTF-8"),
        ("a".encode("utf-16-le"), "a", "not_text", "UTF-8"),
    ],
)
def test_a_refusal_names_its_cause(data, old, code, told):
    with pytest.raises(ApiError, match=told) as refusal:
        edited(data, old, "x")

    assert refusal.value.code == code


def test_a_result_that_is_too_large_is_never_built():
    with pytest.raises(ApiError, match="4 MiB"):
        edited(b"a" * EDIT_BYTES, "a", "b" * EDIT_BYTES, replace_all=True)
