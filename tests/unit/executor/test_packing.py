"""What is packed and applied is what was there, as GNU tar sees it."""

import contextlib
import mmap
import os
import random
import shutil
import stat
import struct
import time

import pytest

from execbay_executor.archives import entries, packing
from execbay_executor.archives.changes import ImageChanges
from execbay_executor.archives.entries import Reader
from execbay_executor.archives.packing import Packer
from execbay_executor.archives.trees import Tree, remove
from execbay_executor.protocol.errors import RefusalError
from tests.archives import Pieces, as_tar_sees
from tests.linux import needs_linux

pytestmark = needs_linux

NAMES = [b"a", b"a.b", b"a b", b"a-", b"B", b"-rf", b"\n", b"\xff\xfe", b'"\\', b".wh.a", b"x" * 255]
NAMES += ["é".encode(), "e\u0301".encode(), "🙂".encode()]
SIZES = [0, 1, 4096, 70_000, 768 * 1024, 768 * 1024 + 1]
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
NET_BIND_SERVICE = struct.pack("<5I", 0x02000001, 1 << 10, 0, 0, 0)


def change(root, draw, count):
    """Any of the things that commands do to a tree."""
    for _ in range(count):
        found = sorted(
            os.path.join(folder, name)
            for folder, folders, files in os.walk(os.fsencode(root))
            for name in folders + files
        )
        folders = [os.fsencode(root), *(each for each in found if stat.S_ISDIR(os.lstat(each).st_mode))]
        files = [each for each in found if stat.S_ISREG(os.lstat(each).st_mode)]
        new = os.path.join(draw.choice(folders), draw.choice(NAMES))
        step = draw.choice([_create] * 3 + [_edit, _link, _describe, _move, _delete])
        with contextlib.suppress(IndexError):
            step(draw, new, found, files)


def _create(draw, new, found, files):
    remove(os.fsdecode(new))
    kind = draw.choice(["folder"] * 3 + ["file"] * 3 + ["sparse", "symlink", "fifo"])
    if kind == "folder":
        os.mkdir(new)
    elif kind == "symlink":
        os.symlink(draw.choice([b"..", b"../nowhere", *NAMES]), new)
    elif kind == "fifo":
        os.mkfifo(new)
    else:
        with open(new, "wb") as file:
            file.seek(1_000_000 if kind == "sparse" else 0)
            file.write(draw.randbytes(draw.choice(SIZES)))
            file.truncate(file.tell() + (500_000 if kind == "sparse" else 0))


def _edit(draw, new, found, files):
    """It keeps the size and the time, as `cp -p` may."""
    before = os.stat(path := draw.choice(files))
    with open(path, "r+b") as file:
        file.write(draw.randbytes(min(before.st_size, 8)))
    os.utime(path, ns=(0, before.st_mtime_ns))


def _link(draw, new, found, files):
    with contextlib.suppress(FileExistsError):
        os.link(draw.choice(files), new)


def _describe(draw, new, found, files):
    path = draw.choice(found)
    if IS_ROOT:
        os.lchown(path, draw.choice([0, 1000, 65534]), draw.choice([0, 42]))
    if not os.path.islink(path):
        os.chmod(path, draw.choice([0o700, 0o755, 0o4755, 0o2770, 0o1777]))
    if path in files:
        os.setxattr(path, "user.note", draw.randbytes(3))
        if IS_ROOT:
            os.setxattr(path, "security.capability", NET_BIND_SERVICE)
    os.utime(path, ns=(0, draw.randrange(-(10**17), 2 * 10**18)), follow_symlinks=False)


def _move(draw, new, found, files):
    with contextlib.suppress(OSError):
        os.rename(draw.choice(found), new)


def _delete(draw, new, found, files):
    remove(os.fsdecode(draw.choice(found)))


def folders(tmp_path, *names):
    for name in names:
        (tmp_path / name).mkdir()
    return [tmp_path / name for name in names]


def await_next_tick():
    """A file counts as settled only once its clock has moved on."""
    time.sleep(0.025)


@pytest.mark.parametrize("seed", range(20))
def test_any_tree_replaces_any_other(tmp_path, seed):
    (source, target), draw, pieces = folders(tmp_path, "source", "target"), random.Random(seed), Pieces()
    change(source, draw, 50)
    change(target, draw, 30)

    pieces.apply(pieces.pack(source), target)

    assert as_tar_sees(target) == as_tar_sees(source)


@pytest.mark.parametrize("seed", range(15))
def test_changes_to_an_image_outlast_one_container_after_another(tmp_path, seed):
    (image,), draw, pieces, part = folders(tmp_path, "image"), random.Random(seed), Pieces(), None
    change(image, draw, 40)
    pristine, before = pieces.pack(image), None
    for root in folders(tmp_path, "first", "second", "third"):
        pieces.apply(pristine, root)
        await_next_tick()
        changes, recipes = ImageChanges(str(root), []), {}
        if part:
            pieces.apply(part, changes)
            assert as_tar_sees(root) == before
        for _ in range(2):
            change(root, draw, 8)
            await_next_tick()
            packer = Packer(changes, pieces, recipes, lambda _: False)
            part, recipes = packer.pack(), packer.recipes
        before = as_tar_sees(root)


def test_only_what_differs_from_the_image_is_stored_and_no_mount_is_touched(tmp_path):
    (root,) = folders(tmp_path, "root")
    for name in ("usr/big", "etc/gone", "etc/edited", "mnt/data/theirs"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(os.urandom(1000))
    other = shutil.copytree(root, tmp_path / "other")
    await_next_tick()
    changes, pieces = ImageChanges(str(root), ["mnt/data"]), Pieces()
    (root / "etc/gone").unlink()
    (root / "etc/edited").write_text("new")
    (root / "mnt/data/theirs").unlink()

    pieces.apply(part := pieces.pack(changes), Tree(str(other), ["mnt/data"]))

    assert part.unpacked_bytes == 3
    left = sorted(str(each.relative_to(other)) for each in other.rglob("*") if each.is_file())
    assert left == ["etc/edited", "mnt/data/theirs", "usr/big"]
    assert changes.still_has(["usr/big", "mnt/data/theirs"])
    assert not changes.still_has(["etc/gone"])
    assert not changes.still_has(["etc/edited"])


def test_a_change_after_the_clock_stepped_back_is_found(tmp_path, monkeypatch):
    (tmp_path / "older than the start").write_text("1")
    await_next_tick()
    changes, now = ImageChanges(str(tmp_path), []), time.time_ns
    assert Pieces().pack(changes).unpacked_bytes == 0

    with monkeypatch.context() as stepped:
        stepped.setattr(time, "time_ns", lambda: now() - 60 * 10**9)
        changes.watch_clock()

    assert Pieces().pack(changes).unpacked_bytes == 1


def test_holes_take_no_room_in_the_archive_or_after_it(tmp_path):
    (source, target), pieces = folders(tmp_path, "source", "target"), Pieces()
    with open(source / "disk", "wb") as file:
        file.seek(2**33)
        file.write(b"middle")
        file.truncate(2**34)

    pieces.apply(part := pieces.pack(source), target)

    status = (target / "disk").stat()
    assert (status.st_size, status.st_blocks < 1000, part.unpacked_bytes < 100_000) == (2**34, True, True)


@pytest.mark.parametrize("edit", ["append", "insert", "delete"])
def test_a_small_edit_reads_and_stores_little(tmp_path, monkeypatch, edit):
    draw, pieces, read = random.Random(0), Pieces(), []
    for number in range(600):
        (tmp_path / f"{number:03}").write_bytes(draw.randbytes(20_000))
    await_next_tick()
    first = Packer(Tree(str(tmp_path)), pieces, {}, lambda _: False)
    first.pack()
    stored, pread = sum(map(len, pieces.values())), os.pread
    if edit == "delete":
        (tmp_path / "100").unlink()
    else:
        with open(tmp_path / ("100" if edit == "append" else "100a"), "ab") as file:
            file.write(b"edit")
    monkeypatch.setattr(os, "pread", lambda *where: read.append(where[1]) or pread(*where))

    Packer(Tree(str(tmp_path)), pieces, first.recipes, lambda _: False).pack()

    assert 0 < sum(read) < stored / 5
    assert 0 < sum(map(len, pieces.values())) - stored < stored / 5


def test_a_write_through_shared_memory_is_found(tmp_path):
    (source, target), pieces = folders(tmp_path, "source", "target"), Pieces()
    (source / "shared").write_bytes(b"0")
    with open(source / "shared", "r+b") as file, mmap.mmap(file.fileno(), 1) as memory:
        memory[0:1] = b"1"
        await_next_tick()
        first = Packer(Tree(str(source)), pieces, {}, lambda _: True)
        first.pack()
        memory[0:1] = b"2"

    pieces.apply(Packer(Tree(str(source)), pieces, first.recipes, lambda _: False).pack(), target)

    assert (target / "shared").read_bytes() == b"2"


@pytest.mark.parametrize("upset", ["delete", "shorten", "folder", "fifo"])
def test_a_file_that_changes_while_it_is_packed_leaves_a_valid_archive(tmp_path, upset):
    class Upsetting(Tree):
        def walk(self):
            for path, status in super().walk():
                if path == "b":
                    os.truncate(self.at(path), 5) if upset == "shorten" else os.unlink(self.at(path))
                    {"folder": os.mkdir, "fifo": os.mkfifo}.get(upset, str)(self.at(path))
                yield path, status

    (source, target), pieces = folders(tmp_path, "source", "target"), Pieces()
    for name in "abd":
        (source / name).write_text(name * 1_000_000)
    os.link(source / "b", source / "c")
    packer = Packer(Upsetting(str(source)), pieces, {}, lambda _: False)

    pieces.apply(packer.pack(), target)

    assert packer.is_torn
    assert [(target / name).read_text() for name in "ad"] == ["a" * 1_000_000, "d" * 1_000_000]


def test_many_entries_span_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "_ENTRIES_IN_A_PIECE", 3)
    (source, target), pieces = folders(tmp_path, "source", "target"), Pieces()
    change(source, random.Random(1), 120)

    pieces.apply(part := pieces.pack(source), target)

    assert as_tar_sees(target) == as_tar_sees(source)
    assert len(list(Reader(part, pieces.of(part)).without_contents())) == part.entries


@pytest.mark.parametrize("limit", ["bytes", "entries", "path"])
def test_a_tree_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    (tmp_path / "eleven-long").write_text("0123456789")
    if limit == "entries":
        monkeypatch.setattr(packing, "ENTRIES", 1)
    if limit == "path":
        monkeypatch.setattr(entries, "PATH_BYTES", 10)

    with pytest.raises(RefusalError, match="too large"):
        Packer(Tree(str(tmp_path)), Pieces(), {}, lambda _: False, 9 if limit == "bytes" else None).pack()
