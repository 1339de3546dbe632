"""A folder as a stream of tar.gz. Links are stored as links; FIFOs, sockets and devices are left out."""

import contextlib
import os
import stat
import tarfile
import zlib
from collections.abc import Generator, Iterator

from execbay_executor.files import paths
from execbay_executor.protocol.errors import RefusalError
from execbay_executor.protocol.limits import FRAME_BYTES

_GZIP = 16 + zlib.MAX_WBITS


def pieces(folder: int, name: str) -> Generator[bytes, None, None]:
    compressor, pending = zlib.compressobj(1, wbits=_GZIP), bytearray()
    for data in _members(folder, name):
        pending += compressor.compress(data)
        if len(pending) >= FRAME_BYTES:
            yield bytes(pending)
            pending.clear()
    yield bytes(pending) + compressor.compress(bytes(2 * tarfile.BLOCKSIZE)) + compressor.flush()


def _members(descriptor: int, name: str) -> Iterator[bytes]:
    status = os.fstat(descriptor)
    if stat.S_ISREG(status.st_mode):
        yield _header(name, status, tarfile.REGTYPE)
        yield from _content(descriptor, name, status.st_size)
        return
    yield _header(name, status, tarfile.DIRTYPE)
    with os.scandir(descriptor) as found:
        for entry in found:
            member = f"{name}/{entry.name}"
            with contextlib.ExitStack() as cleanup:
                try:
                    if entry.is_symlink():
                        target = os.readlink(entry.name, dir_fd=descriptor)
                        yield _header(member, entry.stat(follow_symlinks=False), tarfile.SYMTYPE, target)
                        continue
                    child = cleanup.enter_context(paths.open_in(descriptor, [entry.name]))
                except (FileNotFoundError, RefusalError):
                    continue  # It is special, or has just gone.
                yield from _members(child, member)


def _content(descriptor: int, name: str, size: int) -> Iterator[bytes]:
    left = size
    while left:
        if not (data := os.read(descriptor, min(left, FRAME_BYTES))):
            raise RefusalError("file_changed", f"{paths.shown([name])} shrank while it was read.")
        left -= len(data)
        yield data
    yield bytes(-size % tarfile.BLOCKSIZE)


def _header(name: str, status: os.stat_result, kind: bytes, link: str = "") -> bytes:
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, link
    member.size = status.st_size if kind == tarfile.REGTYPE else 0
    member.mode, member.mtime = stat.S_IMODE(status.st_mode), int(status.st_mtime)
    member.uid, member.gid = status.st_uid, status.st_gid
    return member.tobuf(tarfile.GNU_FORMAT, "utf-8", "surrogateescape")
