"""The records of ended commands on the volume, where they outlive their container. Every call blocks.

A record is one file: a line of JSON, the command's text, the output, and with `split` the origin of each
byte. A file that was cut short, by a crash or to make room, still gives the result without the rest.
"""

import contextlib
import json
import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import UnionType
from typing import BinaryIO, NamedTuple

from execbay_executor.commands.output import Excerpt, Output, excerpts_of
from execbay_executor.protocol.channels import Message
from execbay_executor.protocol.limits import KEPT_BYTES, KIB, PAGE_BYTES, RECORDS, TAIL_BYTES, TEXT_BYTES

FOLDER = Path("/var/lib/execbay/commands")

_NAME = re.compile("[0-9a-f-]{1,64}")
_HEAD_BYTES = 16 * KIB
_UNREADABLE = (OSError, ValueError, RecursionError)
_RELIED_ON: dict[str, type | UnionType] = {
    "id": str,
    "owner": str,
    "token": str,
    "fingerprint": str,
    "error": str | None,
    "available_offset": int,
}


class Page(NamedTuple):
    summary: Message
    offset: int
    excerpts: list[Excerpt]


class Ended(NamedTuple):
    summary: Message
    output: Output
    text: bytes = b""


class Peek(NamedTuple):
    summary: Message
    # Empty where only the summary's title is known.
    text: bytes
    tail: bytes


class _Head(NamedTuple):
    summary: Message
    held_bytes: int
    split: bool
    text_bytes: int


class _Span(NamedTuple):
    """A ring as it lies in a file."""

    file: BinaryIO
    position: int
    start: int
    end: int

    def read(self, start: int, end: int) -> bytes:
        start = max(start, self.start)
        count = min(end, self.end) - start
        return os.pread(self.file.fileno(), count, self.position + start - self.start) if count > 0 else b""


class KeptRecords:
    def __init__(self, folder: Path = FOLDER, most_bytes: int = KEPT_BYTES) -> None:
        self._folder = folder
        self._most_bytes = most_bytes

    def keep(self, records: Sequence[Ended]) -> list[str]:
        """Returns the ids of those that were written whole. A full or broken disk is no error."""
        whole = []
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
        for summary, output, text in records:
            with contextlib.suppress(OSError):
                if self._write(summary, output, text):
                    whole.append(summary["id"])
        with contextlib.suppress(OSError):
            self._prune()
        return whole

    def summaries(self) -> list[Message]:
        """The oldest first."""
        found = []
        with contextlib.suppress(OSError):
            for name, _ in self._newest_first()[:RECORDS]:
                with contextlib.suppress(*_UNREADABLE), self._open(name) as file:
                    found.append(_read_head(file).summary)
        return found[::-1]

    def page(self, id: str, wanted_offset: int, size: int = PAGE_BYTES) -> Page | None:
        with contextlib.suppress(*_UNREADABLE), self._open(id) as file:
            ring = _ring_in(file, head := _read_head(file))
            origins = ring._replace(position=ring.position + ring.end - ring.start) if head.split else None
            offset = max(wanted_offset, ring.start)
            return Page(head.summary, offset, excerpts_of(ring, origins, offset, size))
        return None

    def peek(self, id: str) -> Peek | None:
        with contextlib.suppress(*_UNREADABLE), self._open(id) as file:
            ring = _ring_in(file, head := _read_head(file))
            text = file.read(head.text_bytes)
            tail = ring.read(ring.end - TAIL_BYTES, ring.end)
            return Peek(head.summary, text if len(text) == head.text_bytes else b"", tail)
        return None

    def _write(self, summary: Message, output: Output, text: bytes) -> bool:
        volume = os.statvfs(self._folder)
        # The last of the disk is for the user's files.
        has_room = 2 * output.held_bytes <= volume.f_bavail * volume.f_frsize
        held = output.ring.end - output.ring.start
        is_split = output.origins is not None
        head = {"summary": summary, "held_bytes": held, "split": is_split, "text_bytes": len(text)}
        with self._open(summary["id"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC) as file:
            file.write(json.dumps(head).encode() + b"\n")
            file.flush()
            file.write(text)
            for ring in (output.ring, output.origins):
                if ring and has_room:
                    file.writelines(ring.pieces())
        _date(self._folder / summary["id"], summary["ended_at"])
        return has_room

    def _prune(self) -> None:
        total = 0
        for rank, (name, status) in enumerate(self._newest_first()):
            total += status.st_size
            with contextlib.suppress(OSError):
                if rank >= RECORDS:
                    os.unlink(self._folder / name)
                elif total > self._most_bytes and status.st_size > _HEAD_BYTES:
                    with self._open(name) as file:
                        os.truncate(self._folder / name, len(file.readline(_HEAD_BYTES)))
                    _date(self._folder / name, status.st_mtime)

    def _newest_first(self) -> list[tuple[str, os.stat_result]]:
        with os.scandir(self._folder) as entries:
            files = [(each.name, each.stat(follow_symlinks=False)) for each in entries]
        return sorted(files, key=lambda file: file[1].st_mtime_ns, reverse=True)

    @contextlib.contextmanager
    def _open(self, id: str, flags: int = os.O_RDONLY) -> Iterator[BinaryIO]:
        """Commands can reach the folder, so what has a record's name may be a link or a pipe."""
        if not _NAME.fullmatch(id):
            raise FileNotFoundError(id)

        def opener(path: str, _: int) -> int:
            return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)

        with open(self._folder / id, "wb" if flags & os.O_WRONLY else "rb", opener=opener) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise FileNotFoundError(id)
            yield file


def _read_head(file: BinaryIO) -> _Head:
    match json.loads(file.readline(_HEAD_BYTES)):
        case {"summary": dict(summary), "held_bytes": int(held_bytes), "split": bool(split), **rest}:
            is_sound = all(isinstance(summary.get(name, ...), kind) for name, kind in _RELIED_ON.items())
            text_bytes = rest.get("text_bytes", 0)
            if is_sound and isinstance(text_bytes, int) and 0 <= text_bytes <= TEXT_BYTES + 1:
                return _Head(summary, held_bytes, split, text_bytes)
    raise ValueError("not a record")


def _ring_in(file: BinaryIO, head: _Head) -> _Span:
    """`file` stands just past the head."""
    position, end = file.tell() + head.text_bytes, head.summary["available_offset"]
    is_whole = os.fstat(file.fileno()).st_size == position + head.held_bytes * (1 + head.split)
    return _Span(file, position, end - (head.held_bytes if is_whole else 0), end)


def _date(path: Path, ended_at: float) -> None:
    """A file's time is its command's end, so a listing puts the records in order."""
    os.utime(path, (ended_at, ended_at), follow_symlinks=False)
