"""Copies the image's home folder into the volume's.

Each name at its top is given once, so what the user deletes stays deleted, and a later image still brings
what is new in it. A copy is made aside and then moved in, so an interrupted one leaves no half of a file.
"""

import contextlib
import errno
import os
import shutil
import stat
from pathlib import Path

# Up to here, syncing each file is quicker than waiting for all that the node has to write.
_FEW_FILES = 200
_STAGING = ".execbay-staging"


def copy_once(source: Path, home: Path, state: Path) -> None:
    # Within the home folder, since nothing can be moved from one mount to another.
    given, staging = state / "given", home / _STAGING
    shutil.rmtree(staging, ignore_errors=True)
    names = os.listdir(source) if source.is_dir() else []
    if not (names := sorted(name for name in names if not (given / name).exists())):
        return
    for folder in (home, given):
        folder.mkdir(parents=True, exist_ok=True)
    if not any(home.iterdir()):
        with contextlib.suppress(OSError):
            home.chmod(0o700)
    staging.mkdir()
    left_out = []
    try:
        for name in names:
            if _size(source / name) > shutil.disk_usage(home).free // 2:
                left_out.append(name)
                continue
            copied: dict[tuple[int, int], Path] = {}
            _copy(source / name, staging / name, copied)
            _sync(list(copied.values()))
            _move_in(staging / name, home / name)
            (given / name).touch()
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    if left_out:
        raise OSError(errno.ENOSPC, f"{', '.join(left_out)} would take over half of the volume's free space")


def _size(path: Path) -> int:
    status = path.lstat()
    if stat.S_ISDIR(status.st_mode):
        return sum(map(_size, path.iterdir()))
    return status.st_size // max(status.st_nlink, 1)


def _copy(source: Path, target: Path, copied: dict[tuple[int, int], Path]) -> None:
    """`copied` has the files so far, by inode: conda's and pnpm's folders are mostly hard links."""
    status = source.lstat()
    inode = (status.st_dev, status.st_ino)
    if stat.S_ISDIR(status.st_mode):
        target.mkdir()
        for child in source.iterdir():
            _copy(child, target / child.name, copied)
    elif stat.S_ISLNK(status.st_mode):
        target.symlink_to(os.readlink(source))
    elif not stat.S_ISREG(status.st_mode):
        return
    elif status.st_nlink > 1 and inode in copied:
        os.link(copied[inode], target)
    else:
        copied[inode] = Path(shutil.copyfile(source, target))
    # Some network volumes have no owners, and some no modes.
    with contextlib.suppress(OSError):
        os.lchown(target, status.st_uid, status.st_gid)
    with contextlib.suppress(OSError):
        shutil.copystat(source, target, follow_symlinks=False)


def _sync(files: list[Path]) -> None:
    if len(files) > _FEW_FILES:
        os.sync()
        return
    for path in files:
        with path.open("rb") as file:
            os.fsync(file.fileno())


def _move_in(copy: Path, target: Path) -> None:
    """Replaces nothing, and follows none of the user's links."""
    if os.path.lexists(copy) and not os.path.lexists(target):
        copy.rename(target)
    elif all(path.is_dir() and not path.is_symlink() for path in (copy, target)):
        for child in copy.iterdir():
            _move_in(child, target / child.name)
