from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from execbay_api.core.errors import ApiError
from execbay_api.dav import if_header
from execbay_api.features.files.models import Stat
from execbay_api.features.files.paths import FilePath
from execbay_api.web import file_headers

TEN_BYTES = Stat(name="61", type="file", size=10, modified=0, inode=1, etag='"1"')
NAMES = st.binary(min_size=1, max_size=20).filter(lambda name: not {*name} & {*b"/\0"} and name.strip(b"."))


@pytest.mark.parametrize(
    ("asked", "part"),
    [
        ("bytes=2-4", range(2, 5)),
        ("Bytes=2-", range(2, 10)),
        ("bytes=2-99", range(2, 10)),
        ("bytes=-3", range(7, 10)),
        ("bytes=-99", range(10)),
        ("bytes=4-2", None),
        ("bytes=0-1,4-5", None),
        ("lines=1-2", None),
    ],
)
def test_ranges(asked, part):
    assert file_headers.requested_part({"range": asked}, TEN_BYTES) == part


@pytest.mark.parametrize("asked", ["bytes=10-", "bytes=-0"])
def test_a_range_past_the_end_is_refused_with_the_size(asked):
    with pytest.raises(ApiError) as refusal:
        file_headers.requested_part({"range": asked}, TEN_BYTES)

    assert refusal.value.headers["Content-Range"] == "bytes */10"


@pytest.mark.parametrize("typed", ['"1"', "1", 'W/"1"', ' "2" , "1" ', "*"])
def test_an_etag_matches_as_shells_and_proxies_leave_it(typed):
    assert file_headers.matches(file_headers.conditions_of({"if-match": typed}).if_match, TEN_BYTES)


@given(st.text(min_size=1))
def test_any_name_fits_in_a_header(name):
    disposition = file_headers.attachment(name.encode())["Content-Disposition"]

    assert disposition.isascii()
    assert disposition.isprintable()
    assert (disposition.count('"'), unquote(disposition.rpartition("UTF-8''")[2])) == (2, name)


@given(st.lists(NAMES, max_size=5))
def test_any_path_survives_its_url(names):
    path = FilePath(tuple(names))

    assert FilePath.from_url(path.url) == path


@pytest.mark.parametrize("url", ["..", "a/%2e%2E/b", "a%2F..%2Fb", "/etc", "%2Fetc", "a%00", "a" * 256])
def test_a_path_cannot_leave_the_workspace(url):
    with pytest.raises(ApiError, match="path"):
        FilePath.from_url(url)


def test_an_if_header_holds_when_one_list_does():
    first, second = if_header.parse('</a> (<urn:1> ["x"]) (Not <urn:1>)')

    assert (first.resource, second.resource) == ("/a", "/a")
    assert [first.holds({"urn:1", '"x"'}), first.holds({"urn:1"}), second.holds(set())] == [True, False, True]


@pytest.mark.parametrize("header", ["(", "()", "(<a>", "(Not)", "<a> x", "(<a>)" * 33])
def test_a_malformed_if_header_is_refused(header):
    with pytest.raises(ApiError, match="If: malformed"):
        if_header.parse(header)
