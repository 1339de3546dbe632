"""Moving a hidden tree into a folder. All that can be refused is refused before the first name changes."""

import contextlib
import os
import stat

from execbay_executor.files import owners, paths
from execbay_executor.files.draft import NAMES
from execbay_executor.files.paths import Path
from execbay_executor.protocol.errors import Refusal, RefusalError

# Marks a folder that is only there for what is in it. On a folder Linux gives this bit no meaning.
_IMPLIED = stat.S_ISUID


def mark_as_implied(folder: int) -> None:
    """It will leave the mode and time of a folder of its name as they are."""
    os.fchmod(folder, 0o755 | _IMPLIED)


def merge(tree: int, path: Path) -> None:
    """The folder at `path` takes the mode and time of `tree` only if it is new."""
    is_new = paths.find(path) is None
    with paths.nearest_folder(path) as nearest:
        _prepare(tree, None if is_new else nearest, os.fstat(nearest), path)
    status = os.fstat(tree)
    try:
        with paths.folder(path, create=True) as folder:
            if is_new:
                os.fchmod(folder, stat.S_IMODE(status.st_mode))
            _move_contents(tree, folder)
            if is_new:
                os.utime(folder, ns=(status.st_atime_ns, status.st_mtime_ns))
    except OSError as error:
        message = f"Only a part of the archive is in place, each file whole: {error.strerror}. Send it again."
        raise RefusalError(
            Refusal.DISK_FULL if paths.is_full(error) else Refusal.FILE_ERROR, message
        ) from error


def _prepare(tree: int, existing: int | None, owner: os.stat_result, path: Path) -> None:
    """Looks for clashes, gives everything its owner, and waits until it is on the disk."""
    with os.scandir(tree) as found:
        for entry in found:
            here = [*path, entry.name]
            old = None if existing is None else paths.peek(existing, entry.name)
            is_folder = entry.is_dir(follow_symlinks=False)
            if old:
                _refuse_clash(old, is_folder, here)
            owners.give(entry.name, old or owner, tree)
            if is_folder:
                with (
                    _opened(tree, entry.name) as child,
                    _opened(existing, entry.name) if old else contextlib.nullcontext() as counterpart,
                ):
                    _prepare(child, counterpart, old or owner, here)
            elif not entry.is_symlink():
                with paths.open_in(tree, here) as file:
                    os.fsync(file)
    if existing is None and (mode := stat.S_IMODE(os.fstat(tree).st_mode)) & _IMPLIED:
        os.fchmod(tree, mode & ~_IMPLIED)


def _refuse_clash(old: os.stat_result, with_folder: bool, path: Path) -> None:
    if with_folder == stat.S_ISDIR(old.st_mode):
        return
    if not with_folder:
        code, there = Refusal.IS_A_FOLDER, "a folder, and in the archive it is not"
    elif stat.S_ISLNK(old.st_mode):
        code, there = Refusal.SYMLINK_REFUSED, "a symbolic link, and in the archive it is a folder"
    else:
        code, there = Refusal.NOT_A_FOLDER, "a file, and in the archive it is a folder"
    raise RefusalError(code, f"{paths.shown(path)} is {there}. Nothing was replaced.")


def _move_contents(tree: int, folder: int) -> None:
    # A folder that shrinks while it is read may hide names, so it is read until it is empty.
    while _move_some(tree, folder):
        pass
    os.fsync(folder)


def _move_some(tree: int, folder: int) -> bool:
    moved = False
    with os.scandir(tree) as found:
        for entry in found:
            moved = True
            old = paths.peek(folder, entry.name)
            if not (old and entry.is_dir(follow_symlinks=False)):
                with NAMES:
                    os.rename(entry.name, entry.name, src_dir_fd=tree, dst_dir_fd=folder)
                continue
            with _opened(tree, entry.name) as child, _opened(folder, entry.name) as counterpart:
                status = os.fstat(child)
                _move_contents(child, counterpart)
                if not status.st_mode & _IMPLIED:
                    os.fchmod(counterpart, stat.S_IMODE(status.st_mode) | old.st_mode & stat.S_ISGID)
                    os.utime(counterpart, ns=(status.st_atime_ns, status.st_mtime_ns))
            os.rmdir(entry.name, dir_fd=tree)
    return moved


def _opened(folder: int | None, name: str) -> contextlib.AbstractContextManager[int]:
    return paths.closing(paths.open_folder(name, folder))
