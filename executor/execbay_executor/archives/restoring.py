"""Takes the volume back to a snapshot, all or nothing.

The new files are staged beside the old, since nothing can be renamed from one mount to another. The record's
commit decides: before it the stages are rubbish, and after it any supervisor finishes the move.
"""

import contextlib
import errno
import os
import time
from collections.abc import Iterator, Mapping

from execbay_executor.archives.applying import Applier, set_folder_attributes
from execbay_executor.archives.entries import Entry, Reader
from execbay_executor.archives.saved import Record, SavedSystem
from execbay_executor.archives.trees import Tree, remove
from execbay_executor.protocol.archive import ROOT, WORKSPACE, Listing, Part, invalid

STAGE = ".execbay-restore"
FOLDERS = {WORKSPACE: "/workspace", ROOT: "/root"}


class Volume:
    def __init__(self, saved: SavedSystem, folders: Mapping[str, str] = FOLDERS) -> None:
        self.trees = {name: Tree(folder, [STAGE]) for name, folder in folders.items()}
        self._saved = saved

    def has_files(self) -> bool:
        return bool(set(os.listdir(self.trees[WORKSPACE].root)) - {STAGE})

    def stage(self, id: str, image: str, listing: Listing, stored: Iterator[bytes]) -> Record:
        """Returns the record whose commit makes it happen. `settle` must follow either way."""
        for tree in self.trees.values():
            remove(tree.at(STAGE))
        self._require_room(listing)
        Reader(listing.system, self._keeping(listing.system, stored)).check_all()
        tops = {name: _stage(tree, getattr(listing, name), stored) for name, tree in self.trees.items()}
        # For thousands of files, far quicker than syncing each.
        os.sync()
        has_system = bool(listing.system.pieces)
        return Record(
            listing.system, image if has_system else None, time.time() if has_system else None, id, tops
        )

    def settle(self) -> None:
        """Finishes a restore that was committed, and clears away one that was not. Safe to cut and repeat."""
        record = self._saved.load()
        for name, tree in self.trees.items():
            if record.unfinished:
                _move_in(tree)
            if os.path.lexists(tree.at(STAGE)):
                before = os.stat(tree.root)
                remove(tree.at(STAGE))
                os.utime(tree.root, ns=(before.st_atime_ns, before.st_mtime_ns))
            if record.unfinished:
                set_folder_attributes(tree.root, record.unfinished[name])
        self._saved.sweep()
        if record.unfinished:
            os.sync()
            self._saved.commit(record._replace(unfinished=None))

    def _require_room(self, listing: Listing) -> None:
        new = sum(piece.size for piece in set(listing.system.pieces) if not self._saved.has(piece))
        needed = new + listing.workspace.unpacked_bytes + listing.root.unpacked_bytes
        volume = os.statvfs(self.trees[WORKSPACE].root)
        if volume.f_blocks and needed > volume.f_bfree * volume.f_frsize:
            raise OSError(errno.ENOSPC, f"It needs {needed} bytes beside the present files")

    def _keeping(self, part: Part, stored: Iterator[bytes]) -> Iterator[bytes]:
        for piece in part.pieces:
            data = next(stored)
            if not (self._saved.has(piece) and self._saved.read(piece) == data):
                self._saved.put(piece, piece.check(data))
            yield data


def _stage(tree: Tree, part: Part, stored: Iterator[bytes]) -> Entry:
    if not part.entries:
        raise invalid(f"it lacks {tree.root}")
    before = os.stat(tree.root)
    os.mkdir(tree.at(STAGE), 0o700)
    os.utime(tree.root, ns=(before.st_atime_ns, before.st_mtime_ns))
    for name in ("new", "old"):
        os.mkdir(tree.at(f"{STAGE}/{name}"), 0o700)
    applier = Applier(Tree(tree.at(f"{STAGE}/new"), [STAGE]), Reader(part, stored))
    applier.apply()
    return applier.top


def _move_in(tree: Tree) -> None:
    new, ready, old = (tree.at(f"{STAGE}/{name}") for name in ("new", "ready", "old"))
    if os.path.isdir(new):
        for name in set(os.listdir(tree.root)) - {STAGE}:
            os.rename(tree.at(name), f"{old}/{name}")
        os.rename(new, ready)
    with contextlib.suppress(FileNotFoundError):
        for name in os.listdir(ready):
            os.rename(f"{ready}/{name}", tree.at(name))
