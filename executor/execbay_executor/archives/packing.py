"""Turns a tree into pieces. Where they are cut depends on the paths, so a change alters few of them."""

import errno
import hashlib
import json
import os
import stat
import time
import zlib
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from execbay_executor.archives import entries
from execbay_executor.archives.entries import Entry
from execbay_executor.archives.trees import VANISHED, Tree
from execbay_executor.protocol.archive import ENTRIES, PIECE_BYTES, Part, Piece, too_large
from execbay_executor.protocol.limits import KIB

_CONTENT_BYTES = 768 * KIB
_ENTRIES_IN_A_PIECE = 1024
_ENTRY_BYTES = 512 * KIB
# Further holes in one file are stored as zeros.
_EXTENTS = 20_000
# A file may change again within the tick of its `ctime`, and some volumes count whole seconds.
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000
_SPECIAL_KINDS = {mode: kind for kind, mode in entries.SPECIAL_MODES.items()}

# The pieces that were last made of a tree, by `recipe`.
Recipes = dict[bytes, Piece]


class Sink(Protocol):
    def has(self, piece: Piece) -> bool: ...

    def put(self, piece: Piece, data: bytes) -> None: ...


class Span(NamedTuple):
    file: Entry
    status: os.stat_result
    offset: int
    length: int


def recipe(spans: Iterable[Span]) -> bytes:
    """The same for as long as reading them again would give the same bytes."""
    facts = [(s.st_dev, s.st_ino, s.st_ctime_ns, s.st_mtime_ns, s.st_size, at, n) for _, s, at, n in spans]
    return hashlib.blake2b(repr(facts).encode(), digest_size=16).digest()


class Packer:
    """Packs once. Files whose pieces the sink has, by `earlier`, are not read."""

    def __init__(
        self,
        tree: Tree,
        sink: Sink,
        earlier: Recipes,
        changes_unseen: Callable[[os.stat_result], bool],
        max_bytes: int | None = None,
    ) -> None:
        self.recipes: Recipes = {}
        # Whether a file was replaced or cut short between the walk and its reading.
        self.is_torn = False
        self._tree = tree
        self._sink = sink
        self._earlier = earlier
        self._changes_unseen = changes_unseen
        self._max_bytes = max_bytes
        self._began = time.time_ns()
        self._pieces: list[Piece] = []
        self._count = self._unpacked = 0
        self._first_names: dict[tuple[int, int], str] = {}
        self._vanished: set[str] = set()
        # What waits for the next piece of entries, and for the next piece of contents.
        self._entries: list[Entry] = []
        self._entry_bytes = 0
        self._contents: list[Piece] = []
        self._spans: list[Span] = []
        self._span_bytes = 0

    def pack(self) -> Part:
        for path, status in self._tree.walk():
            encoded = os.fsencode(path)
            if len(encoded) > entries.PATH_BYTES:
                raise too_large(f"the path {path[:200]!a}... has over {entries.PATH_BYTES} bytes")
            entry = self._describe(path, status) if status else {"path": path, "type": entries.SAME}
            if entry is None:
                continue
            self._entries.append(entry)
            chance = zlib.crc32(encoded)
            if status and entry["type"] == entries.FILE:
                self._add_contents(entry, status, chance)
            is_plain = entry.keys().isdisjoint(("xattrs", "extents", "target")) and path.isascii()
            self._entry_bytes += 100 + (len(path) if is_plain else len(json.dumps(entry)))
            if chance % _ENTRIES_IN_A_PIECE == 0 or self._entry_bytes > _ENTRY_BYTES:
                self._cut_entries()
        self._cut_entries()
        return Part(tuple(self._pieces), self._count, self._unpacked)

    def _describe(self, path: str, status: os.stat_result) -> Entry | None:
        kind, inode = stat.S_IFMT(status.st_mode), (status.st_dev, status.st_ino)
        if kind == stat.S_IFSOCK:
            return None
        is_linked = status.st_nlink > 1 and kind != stat.S_IFDIR
        if is_linked and inode in self._first_names:
            return {"path": path, "type": entries.LINK, "target": self._first_names[inode]}
        entry: Entry = {
            "path": path,
            "type": entries.FOLDER,
            "mode": stat.S_IMODE(status.st_mode),
            "uid": status.st_uid,
            "gid": status.st_gid,
            "mtime": status.st_mtime_ns,
        }
        place = self._tree.at(path)
        try:
            if kind == stat.S_IFREG:
                entry["type"], entry["size"] = entries.FILE, status.st_size
                if status.st_blocks * 512 < status.st_size:
                    entry["extents"] = _extents(place, status.st_size)
            elif kind == stat.S_IFLNK:
                entry["type"], entry["target"] = entries.SYMLINK, os.readlink(place)
            elif kind != stat.S_IFDIR:
                entry["type"] = _SPECIAL_KINDS[kind]
                entry["device"] = [os.major(status.st_rdev), os.minor(status.st_rdev)]
            if names := xattr_names(place):
                entry["xattrs"] = {n: os.getxattr(place, n, follow_symlinks=False).hex() for n in names}
        except OSError as error:
            if error.errno not in (*VANISHED, errno.ENODATA):
                raise
            self.is_torn = True
            # The walk goes on into a folder, whose names must not be left without it.
            if kind != stat.S_IFDIR:
                return None
        if is_linked:
            entry["linked"], self._first_names[inode] = True, path
        return entry

    def _add_contents(self, file: Entry, status: os.stat_result, chance: int) -> None:
        for start, length in entries.extents_of(file):
            if self._max_bytes is not None and self._unpacked + length > self._max_bytes:
                raise too_large(
                    f"the system's changes pass {self._max_bytes} bytes, near the limit of its disk"
                )
            for offset in range(start, start + length, _CONTENT_BYTES):
                size = min(_CONTENT_BYTES, start + length - offset)
                if self._span_bytes + size > _CONTENT_BYTES:
                    self._cut_contents()
                self._spans.append(Span(file, status, offset, size))
                self._span_bytes += size
        if chance // _ENTRIES_IN_A_PIECE % _CONTENT_BYTES < status.st_size:
            self._cut_contents()

    def _cut_contents(self) -> None:
        spans, size = self._spans, self._span_bytes
        self._spans, self._span_bytes = [], 0
        if not spans:
            return
        key = recipe(spans)
        # An earlier piece of the same file may have found it shorter.
        is_steady = all(self._is_settled(s.status) and s.file["size"] == s.status.st_size for s in spans)
        piece = self._earlier.get(key) if is_steady else None
        if not (piece and self._sink.has(piece)):
            content = b"".join(map(self._read, spans))
            is_steady, size = is_steady and len(content) == size, len(content)
            if not content:
                return
            piece = self._store(content)
        if is_steady:
            self.recipes[key] = piece
        self._contents.append(piece)
        self._unpacked += size

    def _is_settled(self, status: os.stat_result) -> bool:
        tick = _TICK_NS if status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NS
        return status.st_ctime_ns < self._began - tick and not self._changes_unseen(status)

    def _read(self, span: Span) -> bytes:
        file, status, offset, length = span
        if offset >= file["size"]:
            return b""
        data, is_same = b"", False
        try:
            descriptor = os.open(self._tree.at(file["path"]), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                is_same = os.path.samestat(opened := os.fstat(descriptor), status)
                if stat.S_ISREG(opened.st_mode):
                    data = os.pread(descriptor, length, offset)
            finally:
                os.close(descriptor)
        except OSError as error:
            if error.errno not in VANISHED:
                raise
            if offset == 0:
                self._vanished.add(file["path"])
        self.is_torn |= not is_same or len(data) < length
        if len(data) < length:
            _shorten(file, offset + len(data))
        return data

    def _cut_entries(self) -> None:
        self._cut_contents()
        kept = self._entries
        if self._vanished:
            kept = [
                e for e in kept if e["target" if e["type"] == entries.LINK else "path"] not in self._vanished
            ]
        if kept:
            content = json.dumps(kept, separators=(",", ":")).encode()
            self._count += len(kept)
            if self._count > ENTRIES or len(content) > PIECE_BYTES - 64 * KIB:
                raise too_large(f"it has over {ENTRIES} entries, or one with megabytes of attributes")
            self._pieces += [self._store(content), *self._contents]
        self._entries, self._entry_bytes, self._contents = [], 0, []

    def _store(self, content: bytes) -> Piece:
        data = entries.compress(content)
        if not self._sink.has(piece := Piece.of(data)):
            self._sink.put(piece, data)
        return piece


def xattr_names(place: str) -> list[str]:
    try:
        names = os.listxattr(place, follow_symlinks=False)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return []
    return sorted(filter(entries.KEPT_XATTRS.fullmatch, names)) if names else names


def _extents(place: str, size: int) -> list[list[int]]:
    extents: list[list[int]] = []
    descriptor, end = os.open(place, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), 0
    with open(descriptor, "rb", buffering=0):
        try:
            while end < size and (start := os.lseek(descriptor, end, os.SEEK_DATA)) < size:
                is_last = len(extents) == _EXTENTS - 1
                end = size if is_last else min(size, os.lseek(descriptor, start, os.SEEK_HOLE))
                extents.append([start, end - start])
        except OSError as error:
            # The first says that only a hole is left, the second that the volume can't tell.
            if error.errno == errno.EINVAL:
                return [[0, size]]
            if error.errno != errno.ENXIO:
                raise
    return extents


def _shorten(file: Entry, size: int) -> None:
    file["size"] = size
    if "extents" in file:
        file["extents"] = [[at, min(length, size - at)] for at, length in file["extents"] if at < size]
