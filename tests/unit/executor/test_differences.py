import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from execbay_executor.commands.accounts import Account
from execbay_executor.files.tree.differences import Seen, between
from execbay_executor.files.tree.places import resolve

FILE = Seen(inode=1, mode=stat.S_IFREG | 0o644, uid=0, gid=0, size=3, modified_ns=1)
FOLDER = Seen(inode=9, mode=stat.S_IFDIR | 0o755, uid=0, gid=0, size=0, modified_ns=0)
ANOTHER = FILE._replace(inode=2)

CASES = {
    "nothing": ({"a": FILE}, {"a": FILE}, ""),
    "an empty file": ({}, {"a": FILE._replace(size=0)}, "create a"),
    "a folder before its file": ({}, {"d/a": FILE, "d": FOLDER}, "create d, create d/a, write d/a"),
    "a file before its folder": ({"d": FOLDER, "d/a": FILE}, {}, "remove d/a, remove d"),
    "a write of the same size": ({"a": FILE}, {"a": FILE._replace(modified_ns=2)}, "write a"),
    "an owner": ({"a": FILE}, {"a": FILE._replace(uid=1)}, "chmod a"),
    "a move": ({"a": FILE}, {"b": FILE}, "rename a, create b"),
    "a move over a file": ({"a": FILE, "b": ANOTHER}, {"b": FILE}, "rename a, create b"),
    "an editor's save": ({"a": FILE}, {"a": ANOTHER}, "create a, write a"),
    "an inode used again": ({"a": FILE}, {"b": FILE._replace(modified_ns=2)}, "remove a, create b, write b"),
    "a file becomes a folder": ({"a": FILE}, {"a": FOLDER._replace(inode=1)}, "create a"),
}


@pytest.mark.parametrize(("old", "new", "expected"), CASES.values(), ids=CASES)
def test_what_happened(old, new, expected):
    assert ", ".join(map(" ".join, between(old, new))) == expected


looks = st.dictionaries(
    st.sampled_from("abcd"), st.sampled_from([FILE, FOLDER, ANOTHER, FILE._replace(size=9)])
)


@given(looks, looks)
def test_the_changes_lead_from_the_old_names_to_the_new(old, new):
    names, told = set(old), set()
    for kind, name in between(old, new):
        names = (
            names | {name} if kind == "create" else names - {name} if kind in ("remove", "rename") else names
        )
        told.add(name)

    assert names == set(new)
    assert told == {name for name in old | new if old.get(name) != new.get(name)}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("", "/h"),
        ("~", "/h"),
        ("~//a", "/h/a"),
        ("~a", "/h/~a"),
        ("a/../b/", "/h/b"),
        ("//a", "/a"),
        ("/", "/"),
    ],
)
def test_a_path_starts_at_home(path, expected):
    assert resolve(path, Account("u", 1, 1, "/h", [])) == expected
