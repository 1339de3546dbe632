"""The local ends of a transfer."""

import hashlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal, Self
from urllib.parse import unquote_to_bytes

from execbay.errors import LocalFileError, UnexpectedReplyError
from execbay.models import Entry

PARTIAL_PREFIX = ".execbay-part-"

_PIECE_BYTES = 1024 * 1024


def partial_name(name: str, version: str) -> str:
    """For what has arrived of one version of one file."""
    return PARTIAL_PREFIX + hashlib.sha256(os.fsencode(f"{name}/{version}")).hexdigest()[:16]


def is_partial(name: str) -> bool:
    return name.casefold().startswith(PARTIAL_PREFIX)


def local_path(path: str | os.PathLike[str]) -> Path:
    """As in a shell, `~/` and `~user/` are home folders, unless something here has that very name."""
    first, *rest = Path(text := os.fspath(path)).parts or [""]
    if text.startswith("~") and (first == "~" or rest) and not os.path.lexists(first):
        text = os.path.expanduser(text)
    return Path(text).absolute()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_same(status: os.stat_result, entry: Entry) -> bool:
    """By size and time, as rsync has it. That misses an edit within the same second."""
    if not (entry.type == "file" and stat.S_ISREG(status.st_mode)):
        return False
    return (status.st_size, int(status.st_mtime)) == (entry.size, entry.modified_at.timestamp())


def modes_differ(status: os.stat_result, entry: Entry) -> bool:
    return (
        os.name == "posix" and entry.mode is not None and bool((int(entry.mode, 8) ^ status.st_mode) & 0o777)
    )


def open_private(path: Path, how: Literal["ab", "xb"], mode: int = 0o600) -> BinaryIO:
    def opener(name: str, flags: int) -> int:
        return os.open(name, flags | getattr(os, "O_NOFOLLOW", 0), mode)

    return open(path, how, opener=opener)


def exact_path(entry: Entry) -> str:
    """Also where the name is not UTF-8."""
    return os.fsdecode(unquote_to_bytes(entry.href.removeprefix("files/"))).rstrip("/")


@dataclass(frozen=True)
class Source:
    path: Path
    size: int
    mode: int
    modified: int
    version: str

    @classmethod
    def of(cls, path: Path) -> Self:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise LocalFileError(f"{path} is not an ordinary file.")
        version = f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"
        return cls(path, status.st_size, status.st_mode & 0o777, max(0, int(status.st_mtime)), version)

    def pieces(self, part: range) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            file.seek(part.start)
            for start in range(part.start, part.stop, _PIECE_BYTES):
                piece = file.read(min(_PIECE_BYTES, part.stop - start))
                if start + _PIECE_BYTES >= part.stop:
                    self.require_unchanged()
                yield piece

    def require_unchanged(self) -> None:
        if Source.of(self.path).version != self.version:
            raise self.changed()

    def changed(self) -> LocalFileError:
        return LocalFileError(f"{self.path} changed while it was sent. Nothing was replaced.")


class Draft:
    """Takes the target's place only once it is whole, and otherwise stays for the next try."""

    def __init__(self, target: Path, entry: Entry) -> None:
        if target.is_dir():
            raise LocalFileError(f"{target} is a folder. Name the file to write.")
        if target.exists() and not target.is_file():
            raise LocalFileError(f"{target} is not an ordinary file.")
        self._target = target
        self._entry = entry
        self._path = target.with_name(partial_name(target.name, entry.etag))
        target.parent.mkdir(parents=True, exist_ok=True)
        self._file = open_private(self._path, "ab", 0o600 if entry.mode else 0o666)
        self.size = self._file.tell()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._file.close()
        if failure is None and (size := self._path.stat().st_size) != self._entry.size:
            self._path.unlink()
            message = (
                f"{self._entry.path!r} has {self._entry.size} bytes, but {size} came. Nothing was replaced."
            )
            raise UnexpectedReplyError(200, "http_error", message)
        if failure is None:
            if self._entry.mode:
                self._path.chmod(int(self._entry.mode, 8) & 0o777)
            os.utime(self._path, (self._entry.modified_at.timestamp(),) * 2)
            self._path.replace(self._target)
        elif not self._path.stat().st_size:
            self._path.unlink()

    def write(self, piece: bytes) -> int:
        return self._file.write(piece)
