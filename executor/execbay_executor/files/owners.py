"""What is new belongs to the owner of its folder, so that the user who works there can change it.

That needs no list of users, which a files-only pod does not have.
"""

import errno
import os


def give(target: int | str, model: os.stat_result, folder: int | None = None) -> None:
    """To the owner of `model`. A name is in `folder`, and is not followed."""
    try:
        os.chown(target, model.st_uid, model.st_gid, dir_fd=folder, follow_symlinks=isinstance(target, int))
    except OSError as error:
        # Some volumes let not even root give a file away, or have owners that this container can't name.
        if error.errno not in (errno.EPERM, errno.EACCES, errno.EINVAL, errno.EOPNOTSUPP):
            raise


def inherit(target: int | str, folder: int) -> None:
    if (status := os.fstat(folder)).st_uid or status.st_gid:
        give(target, status, None if isinstance(target, int) else folder)
