"""What is inside an archive's pieces. docs/snapshot-format.md describes it."""

import itertools
import json
import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from backports import zstd

from execbay_executor.protocol.archive import PIECE_BYTES, Part, Piece, invalid

Entry = dict[str, Any]

FOLDER, FILE, SYMLINK, LINK, SAME = "folder", "file", "symlink", "link", "same"
SPECIAL_MODES = {"fifo": stat.S_IFIFO, "character": stat.S_IFCHR, "block": stat.S_IFBLK}
# Leaves room for the folder in which a restore is staged, within the kernel's 4,096.
PATH_BYTES = 4000
NAME_BYTES = 255
# The others are the node's business, such as SELinux's labels.
KEPT_XATTRS = re.compile(r"user\.[^\0]+|security\.capability|system\.posix_acl_(access|default)")

_RANGES = {"mode": (0, 0o7777), "uid": (0, 2**32 - 2), "gid": (0, 2**32 - 2), "mtime": (-(2**92), 2**92)}
_LARGEST = 2**63 - 1
# The next pieces are checked and unpacked while files are written.
_UNPACKER, _PIECES_AHEAD = ThreadPoolExecutor(1), 4


def compress(content: bytes) -> bytes:
    return zstd.compress(content, level=1)


def extents_of(file: Entry) -> list[list[int]]:
    """The offset and length of each stretch that is no hole."""
    whole = [[0, file["size"]]] if file["size"] else []
    extents: list[list[int]] = file.get("extents", whole)
    return extents


class Reader:
    """Gives a part's entries, each after the checks that make it safe to apply below one folder."""

    def __init__(self, part: Part, stored: Iterator[bytes]) -> None:
        # Where the bytes that `contents` last gave came from.
        self.piece = Piece("", 0)
        self._pieces = iter(part.pieces)
        self._stored = stored
        self._ahead = deque[tuple[Piece, Future[bytes]]]()
        self._unread = memoryview(b"")
        self._entries_left = part.entries
        self._bytes_left = part.unpacked_bytes
        # The folders above the next entry, each with the last name in it.
        self._open: list[list[str]] = []
        self._linked: set[str] = set()

    def entries(self) -> Iterator[Entry]:
        """A file's `contents` must be read before the next entry."""
        while (content := self._next_piece()) is not None:
            for entry in _parse(content):
                try:
                    self._check(entry)
                except (KeyError, TypeError, ValueError, AttributeError):
                    raise invalid("an entry is malformed") from None
                yield entry
            if self._unread:
                raise invalid("it has contents that belong to no file")
        if self._entries_left or self._bytes_left:
            raise invalid("it holds less than its listing says")

    def contents(self, file: Entry) -> Iterator[tuple[int, memoryview]]:
        for offset, length in extents_of(file):
            end = offset + length
            while offset < end:
                if not self._unread:
                    if not (content := self._next_piece()):
                        raise invalid("it ends inside a file")
                    self._unread = memoryview(content)
                data, self._unread = self._unread[: end - offset], self._unread[end - offset :]
                yield offset, data
                offset += len(data)

    def without_contents(self) -> Iterator[Entry]:
        for entry in self.entries():
            yield entry
            if entry["type"] == FILE:
                for _ in self.contents(entry):
                    pass

    def check_all(self) -> None:
        for _ in self.without_contents():
            pass

    def _next_piece(self) -> bytes | None:
        for piece in itertools.islice(self._pieces, _PIECES_AHEAD - len(self._ahead)):
            self._ahead.append((piece, _UNPACKER.submit(_unpack, piece, next(self._stored))))
        if not self._ahead:
            return None
        self.piece, content = self._ahead.popleft()
        return content.result()

    def _check(self, entry: Entry) -> None:
        self._entries_left -= 1
        kind = entry["type"]
        self._place(entry["path"], kind)
        if kind == LINK:
            _require(entry["target"] in self._linked)
        elif kind != SAME:
            check_attributes(entry)
            if kind == FILE:
                self._bytes_left -= _checked_length(entry)
            elif kind == SYMLINK:
                _require(0 < len(os.fsencode(entry["target"])) < 4096 and "\0" not in entry["target"])
            elif kind != FOLDER:
                major, minor = entry["device"]
                _require(kind in SPECIAL_MODES and _within(major, 0, 2**12) and _within(minor, 0, 2**20))
            if entry.get("linked") and kind != FOLDER:
                self._linked.add(entry["path"])
        if self._entries_left < 0 or self._bytes_left < 0:
            raise invalid("it holds more than its listing says")

    def _place(self, path: str, kind: str) -> None:
        """No path comes twice and each lies in a folder of the archive, so none leads through a link."""
        if not self._open:
            _require(path == "" and kind == FOLDER)
        else:
            parent, _, name = path.rpartition("/")
            while len(self._open) > 1 and self._open[-1][0] != parent:
                self._open.pop()
            is_next = self._open[-1][0] == parent and self._open[-1][1] < name
            encoded = os.fsencode(path)
            # Two spellings of the same bytes would be one path twice.
            is_plain = os.fsdecode(encoded) == path and b"\0" not in encoded and not path.startswith("/")
            fits = len(encoded) <= PATH_BYTES and len(encoded.rpartition(b"/")[2]) <= NAME_BYTES
            if not (is_next and is_plain and fits) or name in (".", ".."):
                raise invalid(f"the path {path[:200]!a} is out of place")
            self._open[-1][1] = name
        if kind == FOLDER:
            self._open.append([path, ""])


def _unpack(piece: Piece, data: bytes) -> bytes:
    frame = zstd.ZstdDecompressor()
    try:
        content = frame.decompress(piece.check(data), PIECE_BYTES + 1)
    except zstd.ZstdError:
        raise invalid("a piece is not in Zstandard's format") from None
    if len(content) > PIECE_BYTES or not frame.eof or frame.unused_data:
        raise invalid(f"a piece is not one frame of at most {PIECE_BYTES} bytes")
    return content


def _parse(content: bytes) -> list[Entry]:
    try:
        entries = json.loads(content)
    except (ValueError, RecursionError):
        entries = None
    if not (isinstance(entries, list) and entries):
        raise invalid("a piece should hold entries, and does not")
    return entries


def check_attributes(entry: Entry) -> None:
    for name, (least, most) in _RANGES.items():
        _require(_within(entry[name], least, most))
    for name, value in entry.get("xattrs", {}).items():
        _require(KEPT_XATTRS.fullmatch(name) is not None and len(os.fsencode(name)) <= NAME_BYTES)
        bytes.fromhex(value)


def _checked_length(file: Entry) -> int:
    _require(_within(file["size"], 0, _LARGEST))
    end = total = 0
    for offset, length in extents_of(file):
        _require(_within(offset, end, _LARGEST) and _within(length, 1, file["size"] - offset))
        end, total = offset + length, total + length
    return total


def _within(value: object, least: int, most: int) -> bool:
    return type(value) is int and least <= value <= most


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError
