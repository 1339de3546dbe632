"""A folder as a stream of tar. Links are stored as links; FIFOs, sockets and devices are left out."""

import contextlib
import os
import stat
import zlib
from collections.abc import Generator, Iterable, Iterator

from execbay_executor.files import paths
from execbay_executor.files.paths import Path
from execbay_executor.protocol import tar
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import FRAME_BYTES, MIB

Pieces = Generator[bytes, None, None]

_GZIP = 16 + zlib.MAX_WBITS
# For the names of files whose other hard links may still come. Past it, those are sent as copies.
_REMEMBERED_BYTES = 16 * MIB
_BYTES_TO_REMEMBER_ONE = 300


def named_and_gzipped(folder: int, name: str) -> Pieces:
    """For a person's download: it unpacks into one folder, and needs no support for hard links."""

    def members() -> Iterator[bytes]:
        yield _header(name, "folder", os.fstat(folder))
        yield from _Packer(exact=False).inside(folder, f"{name}/")

    return _gathered(_gzipped(_ended(members())))


def contents(folder: int) -> Pieces:
    return _gathered(_ended(_Packer(exact=True).inside(folder, "")))


def selection(path: Path, members: list[Path]) -> Pieces:
    """Only these, and a folder without what is in it. One that is not there is left out."""

    def chosen() -> Iterator[bytes]:
        packer = _Packer(exact=True)
        for member in members:
            with contextlib.ExitStack() as cleanup:
                try:
                    folder = cleanup.enter_context(paths.folder([*path, *member[:-1]]))
                except RefusalError:
                    continue
                yield from packer.entry(folder, "/".join(member), recursive=False)

    return _gathered(_ended(chosen()))


class _Packer:
    """An `exact` one keeps hard links, and gives up at a file that is rewritten while it is read."""

    def __init__(self, exact: bool) -> None:
        self._exact = exact
        self._first_names: dict[tuple[int, int, int], str] = {}
        self._room = _REMEMBERED_BYTES if exact else 0

    def inside(self, folder: int, prefix: str) -> Iterator[bytes]:
        with os.scandir(folder) as found:
            for entry in found:
                yield from self.entry(folder, prefix + entry.name, recursive=True)

    def entry(self, folder: int, name: str, recursive: bool) -> Iterator[bytes]:
        last = name.rpartition("/")[2]
        with contextlib.ExitStack() as cleanup:
            try:
                status = os.stat(last, dir_fd=folder, follow_symlinks=False)
                if stat.S_ISLNK(status.st_mode):
                    yield _header(name, "symlink", status, os.readlink(last, dir_fd=folder))
                    return
                descriptor = cleanup.enter_context(paths.open_in(folder, [last]))
            except (FileNotFoundError, RefusalError):
                return  # It is special, or has just gone.
            if stat.S_ISDIR((status := os.fstat(descriptor)).st_mode):
                yield _header(name, "folder", status)
                yield from self.inside(descriptor, f"{name}/") if recursive else ()
            elif (first := self._first_name(name, status)) != name:
                yield _header(name, "hardlink", status, first)
            else:
                yield _header(name, "file", status)
                yield from self._content(descriptor, name, status)

    def _first_name(self, name: str, status: os.stat_result) -> str:
        # The time tells a file from a deleted one whose number it has been given.
        identity = (status.st_dev, status.st_ino, status.st_mtime_ns)
        if status.st_nlink > 1 and self._room > 0 and identity not in self._first_names:
            self._first_names[identity] = name
            self._room -= _BYTES_TO_REMEMBER_ONE + len(name)
        return self._first_names.get(identity, name)

    def _content(self, descriptor: int, name: str, status: os.stat_result) -> Iterator[bytes]:
        left = status.st_size
        while left:
            data = os.read(descriptor, min(left, FRAME_BYTES))
            left -= len(data)
            if not data or (self._exact and not left and _was_rewritten(descriptor, status)):
                raise RefusalError(Refusal.FILE_CHANGED, f"{paths.shown([name])} changed while it was read.")
            yield data
        yield tar.padding(status.st_size)


def _was_rewritten(descriptor: int, before: os.stat_result) -> bool:
    now = os.fstat(descriptor)
    return now.st_mtime_ns != before.st_mtime_ns and now.st_size <= before.st_size


def _header(name: str, kind: tar.Kind, status: os.stat_result, link: str = "") -> bytes:
    size = status.st_size if kind == "file" else 0
    member = tar.Member(name, kind, stat.S_IMODE(status.st_mode), status.st_mtime, size, link)
    return tar.header(member, status.st_uid, status.st_gid)


def _ended(members: Iterable[bytes]) -> Iterator[bytes]:
    yield from members
    yield tar.END


def _gzipped(plain: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(1, wbits=_GZIP)
    yield from map(compressor.compress, plain)
    yield compressor.flush()


def _gathered(scraps: Iterable[bytes]) -> Pieces:
    pending = bytearray()
    for data in scraps:
        pending += data
        if len(pending) >= FRAME_BYTES:
            yield bytes(pending)
            pending.clear()
    yield bytes(pending)
