"""What a download may do to this machine, whatever the workspace sends."""

import os
from pathlib import Path

import pytest

from execbay import LocalFileError, UnexpectedReplyError, disk
from execbay.folders import incoming
from execbay.folders.plan import LARGE_BYTES, Item, Plan, batches
from execbay.models import Entry
from execbay_executor.protocol.tar import Member
from tests.tars import hardlink, member, symlink, tar


def entry(kind="file", size=3):
    return Entry(name="", path="x", href="files/x", type=kind, size=size, mode="644", modified_at=5, etag="e")


@pytest.fixture
def root(tmp_path):
    (tmp_path / "outside").write_text("old")
    (tmp_path / "root").mkdir()
    yield tmp_path / "root"
    assert (sorted(os.listdir(tmp_path)), (tmp_path / "outside").read_text()) == (["outside", "root"], "old")


def unpack(root, data, **listed):
    wanted = {name: incoming.child(root, "", name, entry(kind)) for name, kind in listed.items()}
    unpacker = incoming.Unpacker(root, wanted, [], bool)
    try:
        unpacker.write(data)
        unpacker.finish()
    finally:
        unpacker.close()


def test_nothing_is_written_through_a_link_or_unasked(root):
    members = [symlink("up", ".."), member("up/outside", b"new"), member("up", b"new"), member("extra")]
    unpack(root, tar(*members, member("tool", b"new", mode=0o4755)), up="symlink", tool="file")

    assert (sorted(os.listdir(root)), os.readlink(root / "up")) == (["tool", "up"], "..")
    assert (root / "tool").stat().st_mode & 0o7777 == 0o755


@pytest.mark.parametrize(
    "data",
    [
        tar(member("../outside", b"new")),
        tar(symlink("up", ".."), hardlink("kept", "up/outside")),
        tar(member("kept", b"new" * 900))[:2000],
    ],
    ids=["dots", "hard link", "cut"],
)
def test_a_bad_archive_leaves_the_old_file(root, data):
    (root / "kept").write_text("old")

    with pytest.raises(UnexpectedReplyError):
        unpack(root, data, kept="file", up="symlink")

    assert [(path.name, path.read_text()) for path in root.iterdir() if path.is_file()] == [("kept", "old")]


@pytest.mark.parametrize("name", ["..", ".", "", "a/b", "a\0", "link"])
def test_a_listed_name_that_leads_elsewhere_is_left_out(root, name):
    (root / "link").symlink_to("..")

    assert incoming.child(root, "", name, entry("folder")).member.kind == "other"


def test_a_draft_replaces_only_an_ordinary_file_and_only_when_whole(root):
    (root / "kept").write_text("old")
    os.mkfifo(root / "pipe")

    with pytest.raises(UnexpectedReplyError), disk.Draft(root / "kept", entry()) as draft:
        draft.write(b"n")
    with pytest.raises(LocalFileError):
        disk.Draft(root / "pipe", entry())
    (root / disk.partial_name("kept", "e")).symlink_to("../outside")
    with pytest.raises(OSError, match="symbolic links"):
        disk.Draft(root / "kept", entry())

    assert (root / "kept").read_text() == "old"


def test_a_tilde_is_home_unless_it_is_a_name(root, monkeypatch):
    monkeypatch.chdir(root)
    monkeypatch.setenv("HOME", "/home/me")

    assert [disk.local_path(each) for each in ("~", Path("~/a"), "./~/a", "~$lock.docx", "~root")] == [
        *map(Path, ("/home/me", "/home/me/a")),
        *(root / name for name in ("~/a", "~$lock.docx", "~root")),
    ]
    (root / "~").mkdir()
    assert disk.local_path(Path("./~/a")) == root / "~/a"


def test_large_files_go_alone_and_hard_links_together():
    def file(name, size, identity, is_unchanged=False):
        return Item(Member(name, "file", 0o644, 0, size), None, identity, is_unchanged)

    huge = 20 * LARGE_BYTES
    plan = Plan(
        [
            file("a", huge, 1, True),
            file("b", huge, 2),
            file("c", 1, 3),
            file("d", huge, 1),
            file("e", 1, 4, True),
        ]
    )

    assert [[item.member.name for item in batch] for batch in batches(plan.small)] == [["a", "d"], ["c"]]
    assert ([item.member.name for item in plan.large], plan.size, plan.unchanged) == (["b"], 2 * huge + 1, 1)
