"""A file that is written out of sight, and then takes its place whole or not at all."""

import contextlib
import errno
import os
import stat
import threading
import time
from typing import Self

from execbay_executor.files import entries, owners, paths
from execbay_executor.files.paths import Path
from execbay_executor.protocol.calls.files import Writing
from execbay_executor.protocol.channels import Message
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import MIB

# Held from checking a name to changing it, so that of two callers with the same ETag only one wins.
NAMES = threading.Lock()

_WRITE_BACK_BYTES = 16 * MIB


def temporary_name() -> str:
    return f".execbay-{os.urandom(8).hex()}"


def create_hidden(folder: int, mode: int) -> tuple[int, str | None]:
    """A new file, and its name if it needs one."""
    try:
        return os.open(".", os.O_TMPFILE | os.O_RDWR, mode, dir_fd=folder), None
    except OSError as error:
        if error.errno not in (errno.EOPNOTSUPP, errno.EISDIR):
            raise
    # NFS and gVisor have no nameless files.
    name = temporary_name()
    return os.open(name, os.O_CREAT | os.O_EXCL | os.O_RDWR, mode, dir_fd=folder), name


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


class Draft:
    """It has no name until it is complete, so even a container that is killed leaves no litter."""

    def __init__(self, path: Path, request: Writing, size: int | None = None) -> None:
        self._path = path
        self._request = request
        self._written = self._flushed = 0
        self._check(paths.find(path))
        # Missing folders are made only at the end: they would be litter too.
        with contextlib.ExitStack() as cleanup:
            self._folder = cleanup.enter_context(paths.nearest_folder(path[:-1]))
            paths.require_room(self._folder, size or 0)
            self._file, self._name = create_hidden(self._folder, 0o666)
            cleanup.callback(os.close, self._file)
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup, contextlib.suppress(FileNotFoundError):
            if self._name:
                os.unlink(self._name, dir_fd=self._folder)

    def write(self, data: bytes) -> None:
        write_all(self._file, data)
        self._written += len(data)
        if self._written - self._flushed >= _WRITE_BACK_BYTES:
            # Starts the disk on it now, so that the last fsync has little left to wait for.
            os.posix_fadvise(self._file, self._flushed, self._written - self._flushed, os.POSIX_FADV_DONTNEED)
            self._flushed = self._written

    def commit(self, model: int | None = None) -> Message:
        """It takes the mode, owner and properties of `model`, or else of the file that it replaces."""
        # The kernel's own timestamps are coarse enough to give two versions one ETag.
        now = time.time_ns()
        modified = self._request.modified
        os.utime(self._file, ns=(now, now if modified is None else modified * 10**9 + now % 10**9))
        if model is not None:
            copy_attributes(model, self._file)
        elif paths.find(self._path):
            with paths.opened(self._path) as replaced:
                copy_attributes(replaced, self._file)
        else:
            owners.inherit(self._file, self._folder)
        if (mode := self._request.mode) is not None:
            os.fchmod(self._file, mode)
        os.fsync(self._file)
        with contextlib.ExitStack() as cleanup:
            with NAMES:
                self._check(old := paths.find(self._path))
                folder = cleanup.enter_context(paths.parent(self._path, create=True))
                self._take_name(folder)
            os.fsync(folder)
        return {**entries.describe(self._path[-1], os.fstat(self._file)), "created": old is None}

    def _check(self, old: os.stat_result | None) -> None:
        if old and stat.S_ISDIR(old.st_mode):
            raise RefusalError(Refusal.IS_A_FOLDER, f"{paths.shown(self._path)} is a folder.")
        entries.check_conditions(self._request, self._path, old)

    def _take_name(self, folder: int) -> None:
        if self._name is None:
            self._name = temporary_name()
            os.link(f"/proc/self/fd/{self._file}", self._name, dst_dir_fd=self._folder)
        os.rename(self._name, self._path[-1], src_dir_fd=self._folder, dst_dir_fd=folder)
        self._name = None


def copy_attributes(source: int, target: int) -> None:
    status = os.fstat(source)
    owners.give(target, status)
    os.fchmod(target, stat.S_IMODE(status.st_mode))
    if properties := entries.properties_of(source):
        os.setxattr(target, entries.PROPERTIES, properties)
