"""New content for a file that must stay the same file: its hard links, owner, mode and mounts all hold."""

import contextlib
import os
import pathlib

from execbay_executor.files import paths
from execbay_executor.files.draft import create_hidden, write_all
from execbay_executor.protocol.calls.launch import WORKSPACE
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import MIB


class Spool:
    """Holds the content until all of it has come: in memory, or past a MiB in a file with no name."""

    def __init__(self, target: str) -> None:
        self.size = 0
        self._target = target
        self._held = bytearray()
        self._file: int | None = None

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)

    def fits_in_memory(self, data: bytes) -> bool:
        return self.size + len(data) <= MIB

    def add(self, data: bytes) -> None:
        if self.fits_in_memory(data):
            self._held += data
        else:
            if self._file is None:
                self._file = _nameless_file_near(self._target)
                write_all(self._file, bytes(self._held))
                self._held.clear()
            write_all(self._file, data)
        self.size += len(data)

    def read(self, start: int) -> bytes:
        return (
            bytes(self._held[start : start + MIB]) if self._file is None else os.pread(self._file, MIB, start)
        )

    def take_from(self, start: int) -> bytes:
        """The last piece, whose room on the disk is free again."""
        data = self.read(start)
        if self._file is None:
            del self._held[start:]
        else:
            os.ftruncate(self._file, start)
        return data


def rewrite(descriptor: int, spool: Spool) -> None:
    """No old byte is touched before there is room for all the new ones."""
    if not os.fstatvfs(descriptor).f_blocks:
        _write_to_kernel(descriptor, spool)
        return
    old = os.fstat(descriptor)
    try:
        _make_room(descriptor, spool, old)
    except OSError:
        os.ftruncate(descriptor, old.st_size)
        os.utime(descriptor, ns=(old.st_atime_ns, old.st_mtime_ns))
        raise
    try:
        os.lseek(descriptor, 0, os.SEEK_SET)
        for start in range(0, min(old.st_size, spool.size), MIB):
            write_all(descriptor, spool.read(start))
        os.ftruncate(descriptor, spool.size)
        os.fsync(descriptor)
    except OSError as error:
        # A volume that copies on write can run out of room even here.
        message = f"The file is only partly written: {error.strerror}. Write it again."
        raise RefusalError(
            Refusal.DISK_FULL if paths.is_full(error) else Refusal.FILE_ERROR, message
        ) from error


def _make_room(descriptor: int, spool: Spool, old: os.stat_result) -> None:
    if old.st_blocks * 512 < (shared := min(old.st_size, spool.size)):
        try:
            os.posix_fallocate(descriptor, 0, shared)
        except OSError as error:
            if paths.is_full(error):
                raise
    # What lies past the old end goes first, and from the back, so that the spool shrinks as the file grows.
    for start in reversed(range(old.st_size, spool.size, MIB)):
        os.lseek(descriptor, start, os.SEEK_SET)
        write_all(descriptor, spool.take_from(start))
    if old.st_size and spool.size > old.st_blocks * 512:
        os.fsync(descriptor)  # A network volume tells only now that it is full.


def _write_to_kernel(descriptor: int, spool: Spool) -> None:
    """The files of /proc and /sys have no true size, and take a value in one write."""
    with contextlib.suppress(OSError):
        os.ftruncate(descriptor, 0)
    for start in range(0, spool.size, MIB):
        write_all(descriptor, spool.read(start))


def _nameless_file_near(target: str) -> int:
    nearest = next(each for each in pathlib.Path(os.path.realpath(target), "_").parents if each.is_dir())
    try:
        return _nameless_file_in(str(nearest))
    except OSError as error:
        if paths.is_full(error):
            raise
        return _nameless_file_in(WORKSPACE)


def _nameless_file_in(path: str) -> int:
    with paths.closing(paths.open_folder(path)) as folder:
        descriptor, name = create_hidden(folder, 0o600)
        if name:
            os.unlink(name, dir_fd=folder)
        return descriptor
