"""A save or a restore that is cut at any step leaves either all of the old or all of the new."""

import contextlib
import itertools
import os

import pytest

from execbay_executor.archives.packing import Packer
from execbay_executor.archives.restoring import Volume
from execbay_executor.archives.saved import Record, SavedSystem
from execbay_executor.archives.trees import Tree
from execbay_executor.protocol.archive import Listing
from execbay_executor.protocol.errors import RefusalError
from tests.archives import Pieces, as_tar_sees, entry
from tests.linux import needs_linux

pytestmark = needs_linux

_WRITES = ("rename", "replace", "mkdir", "unlink", "rmdir", "fsync", "pwrite")


class Killed(BaseException):
    pass


@pytest.fixture
def killed_at(monkeypatch):
    # It would wait for the whole machine's disks, and no process's death undoes a write.
    monkeypatch.setattr(os, "sync", lambda: None)

    @contextlib.contextmanager
    def cut(step):
        def counted(call):
            def write(*arguments, **options):
                if next(steps) >= step:
                    raise Killed
                return call(*arguments, **options)

            return write

        steps = itertools.count()
        with monkeypatch.context() as patched, contextlib.suppress(Killed):
            for name in _WRITES:
                patched.setattr(os, name, counted(getattr(os, name)))
            yield

    return cut


def filled(folder, text):
    (folder / "both").mkdir(parents=True)
    for name in (text, f"both/{text}"):
        (folder / name).write_text(text)
    return folder


def save(saved, folder):
    saved.commit(Record(Packer(Tree(str(folder)), saved, {}, lambda _: False).pack(), "image"))
    saved.sweep()


def opened(saved, folder):
    part = saved.load().system
    folder.mkdir()
    Pieces({piece.digest: saved.read(piece) for piece in part.pieces}).apply(part, folder)
    return as_tar_sees(folder)


def volume_in(home):
    saved, folders = SavedSystem(str(home / "system")), {name: home / name for name in ("workspace", "root")}
    save(saved, filled(home / "changes", "old"))
    return saved, Volume(saved, {name: str(filled(folder, "old")) for name, folder in folders.items()})


def test_a_save_that_is_cut_leaves_the_one_before_it(tmp_path, killed_at):
    old, new, outcomes = filled(tmp_path / "old", "old"), filled(tmp_path / "new", "new"), []
    for step in range(25):
        save(saved := SavedSystem(str(tmp_path / f"saved-{step}")), old)
        with killed_at(step):
            save(saved, new)
        saved.sweep()
        outcomes.append([as_tar_sees(old), as_tar_sees(new)].index(opened(saved, tmp_path / str(step))))
        assert len(os.listdir(tmp_path / f"saved-{step}/pieces")) == len(saved.load().system.pieces)

    assert (outcomes[0], outcomes[-1], outcomes) == (0, 1, sorted(outcomes))


def test_a_restore_that_is_cut_is_all_or_nothing(tmp_path, killed_at):
    pieces, new, outcomes = Pieces(), filled(tmp_path / "new", "new"), []
    listing = Listing(*[pieces.pack(new)] * 3)
    for step in itertools.count():
        saved, volume = volume_in(home := tmp_path / str(step))
        before, is_done = [as_tar_sees(home / name) for name in ("changes", "workspace", "root")], False
        with killed_at(step):
            saved.commit(volume.stage("id", "image", listing, pieces.of(*listing)))
            volume.settle()
            is_done = True
        volume.settle()
        after = [opened(saved, home / "opened"), *(as_tar_sees(home / name) for name in volume.trees)]
        outcomes.append([before, [as_tar_sees(new)] * 3].index(after))
        assert saved.load().restored == [None, "id"][outcomes[-1]]
        if is_done:
            break

    assert (outcomes[0], outcomes[-1], outcomes) == (0, 1, sorted(outcomes))


@pytest.mark.parametrize("part", Listing._fields)
def test_a_bad_part_restores_nothing(tmp_path, part):
    (saved, volume), pieces = volume_in(tmp_path), Pieces()
    good, bad = pieces.pack(filled(tmp_path / "new", "new")), pieces.by_hand([entry("a")])
    listing = Listing(good, good, good)._replace(**{part: bad})
    before = saved.load(), [as_tar_sees(tree.root) for tree in volume.trees.values()]

    with pytest.raises(RefusalError):
        volume.stage("id", "image", listing, pieces.of(*listing))
    volume.settle()

    assert (saved.load(), [as_tar_sees(tree.root) for tree in volume.trees.values()]) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:50],
        lambda text: "[]",
        lambda text: text.replace('"image": "image"', '"image": 7'),
        lambda text: text.replace('"unfinished": null', '"unfinished": {"workspace": 1}'),
    ],
)
def test_a_damaged_record_is_named_and_can_be_discarded(tmp_path, damage):
    saved, _ = volume_in(tmp_path)
    (record := tmp_path / "system/record.json").write_text(damage(record.read_text()))

    with pytest.raises(RefusalError, match="damaged"):
        saved.load()
    saved.discard(None)

    assert saved.load() == Record()
