"""Whatever an archive says, it is refused or applied below its folder."""

import contextlib
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from execbay_executor.archives.entries import Reader, compress
from execbay_executor.archives.trees import remove
from execbay_executor.protocol.archive import PIECE_BYTES, PIECES, Listing, Part, Piece
from execbay_executor.protocol.errors import Refusal, RefusalError
from tests.archives import Pieces, as_tar_sees, entry
from tests.linux import needs_linux

pytestmark = needs_linux

TOP = entry("")


def file(path, **more):
    return entry(path, "file", **{"size": 0, **more})


def link(path, target):
    return {"path": path, "type": "link", "target": target}


def assert_invalid(part, stored):
    with pytest.raises(RefusalError) as refused:
        Reader(part, iter(stored)).check_all()
    assert refused.value.code == Refusal.INVALID_ARCHIVE


BAD = {
    "a path that climbs": [TOP, entry(".."), file("../a")],
    "an absolute path": [TOP, file("/a")],
    "a dot": [TOP, entry(".")],
    "an empty name": [TOP, entry("a"), file("a/")],
    "a NUL": [TOP, file("a\0b")],
    "a long name": [TOP, file("a" * 256)],
    "a path through a symbolic link": [TOP, entry("a", "symlink", target=".."), file("a/b")],
    "a path through the image's link": [TOP, {"path": "a", "type": "same"}, file("a/b")],
    "a path without its folder": [TOP, file("a/b")],
    "a folder that becomes a link": [TOP, entry("a"), entry("a", "symlink", target="..")],
    "a second spelling of a name": [TOP, entry("é"), entry("\udcc3\udca9", "symlink", target="..")],
    "names out of order": [TOP, file("b"), file("a")],
    "a second top": [TOP, TOP],
    "a top that is a link": [entry("", "symlink", target="..")],
    "a hard link to the outside": [TOP, link("a", "../outside/file")],
    "a hard link to a folder": [TOP, entry("a", linked=True), link("b", "a")],
    "an unknown type": [TOP, entry("a", "door", device=[0, 0])],
    "a label of the node's": [TOP, file("a", xattrs={"security.selinux": "00"})],
    "an attribute of overlayfs": [TOP, entry("a", xattrs={"trusted.overlay.opaque": "79"})],
    "a negative size": [TOP, file("a", size=-1)],
    "an extent past the end": [TOP, file("a", size=1, extents=[[1, 1]])],
    "contents that never come": [TOP, file("a", size=2**62)],
    "an owner that is no number": [TOP, file("a", uid="root")],
    "an entry that is no object": [TOP, 7],
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_entry_is_refused(name):
    pieces = Pieces()
    assert_invalid(part := pieces.by_hand(BAD[name]), pieces.of(part))


@pytest.mark.parametrize(
    "lie", [{"entries": 1}, {"entries": 3}, {"unpacked_bytes": 1}, {"unpacked_bytes": 3}], ids=str
)
def test_it_must_hold_what_its_listing_says(lie):
    pieces = Pieces()
    part = pieces.by_hand([TOP, file("a", size=2)], b"ab")
    Reader(part, pieces.of(part)).check_all()

    assert_invalid(part._replace(**lie), pieces.of(part))


@pytest.mark.parametrize(
    "make",
    [
        lambda: compress(b"[" + b" " * 50 * PIECE_BYTES + json.dumps(TOP).encode() + b"]"),
        lambda: compress(json.dumps([TOP]).encode()) * 2,
        lambda: compress(json.dumps([TOP]).encode())[:-1],
        lambda: compress(b"[" * 100_000),
        lambda: b"plain",
    ],
    ids=["a bomb", "two frames", "a cut frame", "deep JSON", "no frame"],
)
def test_a_bad_piece_is_refused(make):
    assert_invalid(Part((Piece.of(data := make()),), 1, 0), [data])


def test_a_piece_must_match_its_digest():
    pieces = Pieces()
    part, other = (pieces.by_hand([TOP, file("a", size=1)], content) for content in (b"a", b"b"))

    assert_invalid(part, pieces.of(other))


@pytest.mark.parametrize(
    "change",
    [
        {"format": 2},
        {"root": None},
        {"root": {"pieces": [["../../other", 1]], "entries": 1, "unpacked_bytes": 0}},
        {"root": {"pieces": [["0" * 64, PIECE_BYTES + 1]], "entries": 1, "unpacked_bytes": 0}},
        {"root": {"pieces": [["0" * 64, 1]] * (PIECES + 1), "entries": 1, "unpacked_bytes": 0}},
        {"root": {"pieces": [], "entries": 2_000_001, "unpacked_bytes": 0}},
    ],
    ids=["a later format", "a missing part", "a path", "a large piece", "many pieces", "many entries"],
)
def test_a_bad_listing_is_refused(change):
    with pytest.raises(RefusalError):
        Listing.decode(json.dumps(json.loads(Listing().encode()) | change).encode())


_PATHS = st.lists(st.sampled_from(["a", "a", "b", "file", "..", "outside", ""]), min_size=1, max_size=3)
_ENTRIES = st.builds(
    entry,
    _PATHS.map("/".join),
    st.sampled_from(["folder", "folder", "file", "symlink", "link", "same"]),
    target=st.sampled_from(["../outside", "../outside/file", "a", "a/file", "b"]),
    size=st.just(0),
    linked=st.booleans(),
)


@given(st.lists(_ENTRIES, max_size=5, unique_by=lambda each: each["path"]))
def test_nothing_outside_the_folder_is_touched(tmp_path_factory, entries):
    inside, outside = (tmp_path_factory.getbasetemp() / "hostile" / name for name in ("inside", "outside"))
    remove(str(inside.parent))
    for folder in (inside, outside):
        folder.mkdir(parents=True)
    (outside / "file").write_text("not theirs")
    (inside / "a").symlink_to("../outside")
    before, pieces, own = as_tar_sees(outside), Pieces(), {"uid": os.getuid(), "gid": os.getgid()}
    ordered = sorted([TOP, *entries], key=lambda each: each["path"].split("/"))

    with contextlib.suppress(RefusalError):
        pieces.apply(pieces.by_hand([each | own for each in ordered]), inside)

    assert (as_tar_sees(outside), (outside / "file").stat().st_nlink) == (before, 1)
    assert sorted(os.listdir(inside.parent)) == ["inside", "outside"]
