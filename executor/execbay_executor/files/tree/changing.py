"""Making, moving and removing. These block, so they are for a thread."""

import contextlib
import errno
import os
import secrets
import shutil
import stat

from execbay_executor.commands.accounts import Account
from execbay_executor.protocol.errors import Refusal, RefusalError


def make_folders(path: str, owner: Account) -> None:
    missing = []
    while not os.path.isdir(path):
        missing.append(path)
        path = os.path.dirname(path)
    for each in reversed(missing):
        try:
            os.mkdir(each, 0o755)
        except FileExistsError:
            if not os.path.isdir(each):
                raise NotADirectoryError(errno.ENOTDIR, "") from None
        else:
            give(each, owner.uid, owner.gid)


def give(path: str, uid: int, gid: int) -> None:
    # Some network volumes have no owners.
    with contextlib.suppress(PermissionError):
        os.lchown(path, uid, gid)


def remove(path: str) -> None:
    """What is not there is no error."""
    _refuse_mount(path)
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        shutil.rmtree(path) if stat.S_ISDIR(os.lstat(path).st_mode) else os.unlink(path)


def move(source: str, target: str, owner: Account) -> None:
    _refuse_mount(source)
    if target.startswith(f"{source}/"):
        raise RefusalError(Refusal.INVALID_PATH, f"{source!r} can't be moved into itself.")
    make_folders(os.path.dirname(target), owner)
    try:
        os.rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _move_by_copy(source, target)


def _move_by_copy(source: str, target: str) -> None:
    """Between volumes. Neither end is touched until a whole copy is on the disk."""
    draft = os.path.join(os.path.dirname(target), f".execbay-{secrets.token_hex(8)}")
    try:
        _copy(source, draft)
        os.rename(draft, target)
    except BaseException:
        with contextlib.suppress(OSError):
            remove(draft)
        raise
    remove(source)


def _copy(source: str, target: str) -> None:
    status = os.lstat(source)
    if stat.S_ISDIR(status.st_mode):
        _refuse_mount(source)
        os.mkdir(target, 0o700)
        for name in os.listdir(source):
            _copy(os.path.join(source, name), os.path.join(target, name))
    elif stat.S_ISLNK(status.st_mode):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISREG(status.st_mode):
        shutil.copyfile(source, target)
        with open(target, "rb") as copy:
            os.fsync(copy.fileno())
    else:
        os.mknod(target, status.st_mode, status.st_rdev)
    give(target, status.st_uid, status.st_gid)
    shutil.copystat(source, target, follow_symlinks=False)


def _refuse_mount(path: str) -> None:
    # On overlayfs an ordinary file may have another device number than its folder.
    if os.path.isdir(path) and os.path.ismount(path):
        message = f"{path!r} is where a volume is mounted. Only what it holds can be moved or removed."
        raise RefusalError(Refusal.INVALID_PATH, message)
