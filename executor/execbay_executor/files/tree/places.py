"""From a call to the path that it means, and from an OSError to a refusal that names that path."""

import contextlib
import errno
import os

from execbay_executor.commands import accounts
from execbay_executor.commands.accounts import Account
from execbay_executor.files import paths
from execbay_executor.protocol.calls.tree import TreeCall
from execbay_executor.protocol.errors import Refusal

_CODES = {
    **dict.fromkeys((errno.ENOENT, errno.ELOOP), Refusal.FILE_NOT_FOUND),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), Refusal.PERMISSION_DENIED),
    **dict.fromkeys((errno.ENOTDIR, errno.EEXIST), Refusal.NOT_A_FOLDER),
    errno.EISDIR: Refusal.IS_A_FOLDER,
    errno.ENOTEMPTY: Refusal.FOLDER_NOT_EMPTY,
    errno.ENXIO: Refusal.SPECIAL_FILE,
    errno.EINVAL: Refusal.INVALID_PATH,
}


def place(request: TreeCall) -> tuple[Account, str]:
    account = accounts.choose(request.user, request.preferred_user)
    return account, resolve(request.path, account)


def resolve(path: str, account: Account) -> str:
    return "/" + os.path.normpath(accounts.from_home(path, account)).lstrip("/")


def explained(path: str) -> contextlib.AbstractContextManager[None]:
    return paths.explained_by(_CODES, path)


def require(path: str) -> None:
    """What would lie below a file is as missing as anything."""
    try:
        os.lstat(path)
    except NotADirectoryError:
        raise FileNotFoundError(errno.ENOENT, "") from None
