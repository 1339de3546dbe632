"""Makes a tree equal to a part of an archive. It works in place, so the tree must be one that nobody uses."""

import errno
import os
import stat
from typing import NamedTuple

from execbay_executor.archives import entries
from execbay_executor.archives.entries import Entry, Reader
from execbay_executor.archives.packing import Recipes, Span, recipe, xattr_names
from execbay_executor.archives.trees import Tree, remove
from execbay_executor.protocol.archive import Piece

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW


class _Folder(NamedTuple):
    entry: Entry
    # What it held before, and the archive has not named so far.
    unnamed: set[str]


class Applier:
    def __init__(self, tree: Tree, reader: Reader) -> None:
        # So that the next packing need not read what has just been written.
        self.recipes: Recipes = {}
        self.top: Entry = {}
        self._tree = tree
        self._foreign_prefixes = tuple(f"{path}/" for path in tree.foreign)
        self._reader = reader
        self._open: list[_Folder] = []
        self._piece = Piece("", 0)
        self._spans: list[Span] = []

    def apply(self) -> None:
        for entry in self._reader.entries():
            path, kind = entry["path"], entry["type"]
            parent, _, name = path.rpartition("/")
            if self._is_foreign(path, kind):
                for _ in self._reader.contents(entry) if kind == entries.FILE else ():
                    pass
                continue
            exists = True
            if path:
                while self._open[-1].entry["path"] != parent:
                    self._close(self._open.pop())
                exists = name in self._open[-1].unnamed
                self._open[-1].unnamed.discard(name)
            else:
                self.top = entry
            if kind != entries.SAME:
                self._make(entry, exists)
        while self._open:
            self._close(self._open.pop())
        self._note_recipe()

    def _is_foreign(self, path: str, kind: str) -> bool:
        tree = self._tree
        is_in_the_way = kind != entries.FOLDER and path in tree.above_foreign
        return is_in_the_way or f"{path}/".startswith(self._foreign_prefixes)

    def _make(self, entry: Entry, exists: bool) -> None:
        place, kind = self._tree.at(entry["path"]), entry["type"]
        if exists and kind == entries.FOLDER and stat.S_ISDIR(os.lstat(place).st_mode):
            # What is made in it would inherit them.
            _drop_xattrs(place)
            self._open.append(_Folder(entry, set(os.listdir(place))))
            return
        if exists:
            remove(place)
        if kind == entries.FOLDER:
            os.mkdir(place, 0o700)
            self._open.append(_Folder(entry, set()))
        elif kind == entries.FILE:
            self._write(place, entry)
        elif kind == entries.LINK:
            if self._is_foreign(entry["target"], kind):
                raise OSError(errno.EXDEV, "It is a link to a file on another mount", place)
            os.link(self._tree.at(entry["target"]), place, follow_symlinks=False)
        elif kind == entries.SYMLINK:
            os.symlink(entry["target"], place)
            os.lchown(place, entry["uid"], entry["gid"])
            os.utime(place, ns=(entry["mtime"], entry["mtime"]), follow_symlinks=False)
        else:
            os.mknod(place, entries.SPECIAL_MODES[kind] | 0o600, os.makedev(*entry["device"]))
            _set_attributes(place, entry)

    def _write(self, place: str, file: Entry) -> None:
        written, descriptor = [], os.open(place, _NEW_FILE, 0o600)
        try:
            for offset, data in self._reader.contents(file):
                written.append((self._reader.piece, offset, len(data)))
                while data:
                    count = os.pwrite(descriptor, data, offset)
                    offset, data = offset + count, data[count:]
            if "extents" in file:
                os.ftruncate(descriptor, file["size"])
            _set_attributes(descriptor, file)
            status = os.fstat(descriptor)
        except OSError as error:
            raise OSError(error.errno, error.strerror, place) from None
        finally:
            os.close(descriptor)
        for piece, offset, length in written:
            # Equal pieces may follow each other, and are told apart by identity.
            if piece is not self._piece:
                self._note_recipe()
                self._piece = piece
            self._spans.append(Span(file, status, offset, length))

    def _note_recipe(self) -> None:
        if self._spans:
            self.recipes[recipe(self._spans)] = self._piece
        self._spans = []

    def _close(self, folder: _Folder) -> None:
        for name in folder.unnamed:
            path = f"{folder.entry['path']}/{name}".lstrip("/")
            if path not in self._tree.foreign and path not in self._tree.above_foreign:
                remove(self._tree.at(path))
        _set_attributes(self._tree.at(folder.entry["path"]), folder.entry)


def set_folder_attributes(place: str, folder: Entry) -> None:
    _drop_xattrs(place)
    _set_attributes(place, folder)


def _drop_xattrs(place: str) -> None:
    for name in xattr_names(place):
        os.removexattr(place, name)


def _set_attributes(target: str | int, entry: Entry) -> None:
    """In this order, since a change of owner clears the set-user-ID bit and the capabilities."""
    status = os.stat(target)
    # Some network volumes refuse any change of owner.
    if (status.st_uid, status.st_gid) != (entry["uid"], entry["gid"]):
        os.chown(target, entry["uid"], entry["gid"])
    for name, value in entry.get("xattrs", {}).items():
        os.setxattr(target, name, bytes.fromhex(value))
    if stat.S_IMODE(status.st_mode) != entry["mode"] or "xattrs" in entry:
        os.chmod(target, entry["mode"])
    os.utime(target, ns=(entry["mtime"], entry["mtime"]))
