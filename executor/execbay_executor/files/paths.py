"""Reaching a path without leaving /workspace.

Each step opens one name relative to the folder before it, and never follows a link. What was opened is what
is used, so nothing can be swapped in between a check and its use.
"""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator, Mapping

from execbay_executor.files import owners
from execbay_executor.protocol.calls.launch import WORKSPACE
from execbay_executor.protocol.errors import Refusal, RefusalError

Path = list[str]


def from_wire(encoded: str) -> Path:
    path = os.fsdecode(bytes.fromhex(encoded)).split("/") if encoded else []
    if any(name in ("", ".", "..") or "\0" in name for name in path):
        raise RefusalError(Refusal.INVALID_PATH, "A path must stay inside /workspace.")
    return path


def shown(path: Path) -> str:
    return repr(os.fsencode("/".join(path) or WORKSPACE).decode(errors="replace"))


@contextlib.contextmanager
def closing(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def open_folder(name: str, above: int | None = None) -> int:
    """A link is not a folder. gVisor follows one in spite of O_NOFOLLOW if O_DIRECTORY is given too."""
    with closing(os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=above)) as handle:
        if not stat.S_ISDIR(os.fstat(handle).st_mode):
            raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), name)
        return os.open(".", os.O_RDONLY | os.O_DIRECTORY, dir_fd=handle)


@contextlib.contextmanager
def folder(path: Path, create: bool = False) -> Iterator[int]:
    descriptor, missing = _descend(path, create)
    with closing(descriptor):
        if missing:
            raise not_found(path[: len(path) - missing + 1])
        yield descriptor


def nearest_folder(path: Path) -> contextlib.AbstractContextManager[int]:
    """The deepest folder of the path that exists."""
    return closing(_descend(path, create=False)[0])


def parent(path: Path, create: bool = False) -> contextlib.AbstractContextManager[int]:
    if not path:
        raise RefusalError(Refusal.INVALID_PATH, "/workspace itself can't be replaced, moved or deleted.")
    return folder(path[:-1], create)


def peek(folder_descriptor: int, name: str) -> os.stat_result | None:
    """Whatever has that name, also a link."""
    try:
        return os.stat(name, dir_fd=folder_descriptor, follow_symlinks=False)
    except FileNotFoundError:
        return None


def look(folder_descriptor: int, path: Path) -> os.stat_result | None:
    """The file or folder at the path's last name, if there is one. Anything else there is refused."""
    status = peek(folder_descriptor, path[-1])
    return _ordinary(status, path) if status else None


def find(path: Path) -> os.stat_result | None:
    try:
        with opened(path) as descriptor:
            return os.fstat(descriptor)
    except RefusalError as refusal:
        if refusal.code != Refusal.FILE_NOT_FOUND:
            raise
        return None


def opened(path: Path) -> contextlib.AbstractContextManager[int]:
    """A file or a folder, for reading."""
    if not path:
        return folder(path)
    with parent(path) as above:
        return open_in(above, path)


def open_in(folder_descriptor: int, path: Path) -> contextlib.AbstractContextManager[int]:
    # Merely opening a FIFO or a device can block or have effects, and O_PATH does neither.
    try:
        handle = os.open(path[-1], os.O_PATH | os.O_NOFOLLOW, dir_fd=folder_descriptor)
    except FileNotFoundError:
        raise not_found(path) from None
    with closing(handle):
        _ordinary(os.fstat(handle), path)
        return closing(os.open(f"/proc/self/fd/{handle}", os.O_RDONLY))


def not_found(path: Path) -> RefusalError:
    return RefusalError(Refusal.FILE_NOT_FOUND, f"{shown(path)} does not exist.")


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise RefusalError(Refusal.FILE_ERROR, "The folders are nested too deeply. Use a command.") from None
    except OSError as error:
        if is_full(error):
            raise disk_full() from error
        if error.errno == errno.ENAMETOOLONG:
            raise RefusalError(Refusal.INVALID_PATH, "A name is too long for the volume.") from error
        raise RefusalError(Refusal.FILE_ERROR, f"The volume refused: {error.strerror or error}.") from error


@contextlib.contextmanager
def explained_by(codes: Mapping[int, Refusal], path: str) -> Iterator[None]:
    """As `explained`, but an error with one of these numbers gets its own code, and names the path."""
    with explained():
        try:
            yield
        except OSError as error:
            if error.errno is None or error.errno not in codes:
                raise
            raise RefusalError(codes[error.errno], f"{path!r}: {os.strerror(error.errno)}.") from None


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def require_room(descriptor: int, size: int) -> None:
    volume = os.fstatvfs(descriptor)
    if volume.f_blocks and size > volume.f_bfree * volume.f_frsize:
        raise disk_full()


def disk_full() -> RefusalError:
    return RefusalError(
        Refusal.DISK_FULL, "The workspace's volume has no room for this. Nothing was replaced."
    )


def _descend(path: Path, create: bool) -> tuple[int, int]:
    """The deepest folder that could be opened, and how many names are left."""
    descriptor = open_folder(WORKSPACE)
    for depth, name in enumerate(path):
        with closing(descriptor) as above:
            try:
                if create and look(above, path[: depth + 1]) is None:
                    with contextlib.suppress(FileExistsError):
                        os.mkdir(name, dir_fd=above)
                        owners.inherit(name, above)
                    os.fsync(above)
                descriptor = open_folder(name, above)
            except FileNotFoundError:
                return os.dup(above), len(path) - depth
            except NotADirectoryError:
                look(above, path[: depth + 1])
                raise RefusalError(Refusal.NOT_A_FOLDER, f"{shown(path[: depth + 1])} is a file.") from None
    return descriptor, 0


def _ordinary(status: os.stat_result, path: Path) -> os.stat_result:
    if stat.S_ISLNK(status.st_mode):
        raise RefusalError(
            Refusal.SYMLINK_REFUSED, f"{shown(path)} is a symbolic link. Use a command for those."
        )
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        raise RefusalError(Refusal.SPECIAL_FILE, f"{shown(path)} is a FIFO, a socket or a device.")
    return status
