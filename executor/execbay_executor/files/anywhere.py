"""Reading and writing any file in the container, as a command of that user could."""

import asyncio
import contextlib
import errno
import os
import socket
import stat
import weakref
from collections.abc import Callable

from execbay_executor.commands import accounts
from execbay_executor.files import paths
from execbay_executor.files.rewriting import Spool, rewrite
from execbay_executor.protocol.calls.files import AnywhereCall, ReadAnywhere, WriteAnywhere
from execbay_executor.protocol.calls.launch import WORKSPACE
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import Refusal, RefusalError, StreamError
from execbay_executor.protocol.limits import MIB
from execbay_executor.system.descriptors import readable

_CODES = {
    **dict.fromkeys((errno.ENOENT, errno.ENOTDIR, errno.ELOOP), Refusal.FILE_NOT_FOUND),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), Refusal.PERMISSION_DENIED),
    errno.EISDIR: Refusal.IS_A_FOLDER,
    errno.EEXIST: Refusal.NOT_A_FOLDER,
    errno.ENXIO: Refusal.SPECIAL_FILE,
}

_WRITING = os.O_WRONLY | os.O_CREAT

# Two writers of one file would leave a mix of both.
_writers: weakref.WeakValueDictionary[tuple[int, int], asyncio.Lock] = weakref.WeakValueDictionary()


async def read(request: ReadAnywhere, channel: Channel) -> None:
    with (
        paths.explained_by(_CODES, request.path),
        paths.closing(await _open(*_place(request), os.O_RDONLY)) as descriptor,
    ):
        data = await asyncio.to_thread(os.read, descriptor, MIB)
        await channel.send_message({})
        try:
            while data:
                await channel.send(data)
                data = await asyncio.to_thread(os.read, descriptor, MIB)
        except OSError as error:
            # Once bytes are on their way a refusal would pass for content.
            raise StreamError(str(error)) from error


async def write(request: WriteAnywhere, channel: Channel) -> None:
    """The file is not touched until the whole of its new content has come."""
    with paths.explained_by(_CODES, request.path):
        account, path = _place(request)
        with contextlib.closing(Spool(path)) as spool:
            await take_content(channel, account, path, spool)
            await replace_content(account, path, spool)
    await channel.send_message({"size": spool.size})


async def take_content(channel: Channel, account: accounts.Account, path: str, spool: Spool) -> None:
    while data := await channel.receive():
        if spool.fits_in_memory(data):
            spool.add(data)
            continue
        if spool.fits_in_memory(b""):
            # A refusal should not wait for the rest of a large upload.
            with contextlib.suppress(FileNotFoundError):
                os.close(await _open(account, path, os.O_WRONLY))
        await asyncio.to_thread(spool.add, data)


async def replace_content(
    account: accounts.Account,
    path: str,
    spool: Spool,
    around: Callable[[int], contextlib.AbstractContextManager[object]] = contextlib.nullcontext,
) -> None:
    def work(descriptor: int, status: os.stat_result) -> None:
        # The kernel does this when a user writes, but it is root who writes here.
        if account.uid and status.st_mode & (stat.S_ISUID | stat.S_ISGID):
            os.fchmod(descriptor, status.st_mode & 0o1777)
        try:
            with around(descriptor):
                rewrite(descriptor, spool)
        except (OSError, RefusalError):
            if is_new and not os.fstat(descriptor).st_size:
                _remove_if_same(path, status)
            raise

    is_new = not await asyncio.to_thread(os.path.exists, path)
    with paths.closing(await _open(account, path, _WRITING)) as descriptor:
        status = os.fstat(descriptor)
        async with _writers.setdefault((status.st_dev, status.st_ino), asyncio.Lock()):
            await asyncio.to_thread(work, descriptor, status)


def _remove_if_same(path: str, status: os.stat_result) -> None:
    above, name = os.path.split(os.path.realpath(path))
    with contextlib.suppress(OSError), paths.closing(paths.open_folder(above)) as folder:
        if os.path.samestat(os.lstat(name, dir_fd=folder), status):
            os.unlink(name, dir_fd=folder)


def _place(request: AnywhereCall) -> tuple[accounts.Account, str]:
    """As in a shell, `~/` is the user's home, and `~name/` that of a user who exists."""
    account = accounts.find(request.user) if request.user else accounts.ROOT
    first, slash, rest = request.path.partition("/")
    if first == "~":
        first = account.home
    elif first.startswith("~") and slash and not first[1:].isdecimal():
        with contextlib.suppress(RefusalError):
            first = accounts.find(first[1:]).home
    return account, os.path.join(WORKSPACE, first + slash + rest)


async def _open(account: accounts.Account, path: str, flags: int) -> int:
    if account.uid == 0:
        return await asyncio.to_thread(_open_ordinary, path, flags)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        # Only the kernel can say what another user may open, and only to a process that is that user.
        if os.fork() == 0:
            _open_as(account, path, flags, theirs)
        theirs.close()
        await readable(ours.fileno())
        number, descriptors, _, _ = socket.recv_fds(ours, 1, 1, socket.MSG_CMSG_CLOEXEC)
    if not descriptors:
        code = number[0] if number else errno.EIO
        raise OSError(code, os.strerror(code))
    return descriptors[0]


def _open_as(account: accounts.Account, path: str, flags: int, parent: socket.socket) -> None:
    try:
        os.setgroups(account.groups)
        os.setgid(account.gid)
        os.setuid(account.uid)
        socket.send_fds(parent, [b"\0"], [_open_ordinary(path, flags)])
    except OSError as error:
        parent.send(bytes([error.errno or errno.EIO]))
    finally:
        os._exit(0)


def _open_ordinary(path: str, flags: int) -> int:
    if flags & os.O_CREAT:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    # A FIFO must not hold the call up.
    descriptor = os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY, 0o666)
    if not stat.S_ISREG(mode := os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EISDIR if stat.S_ISDIR(mode) else errno.ENXIO, "")
    return descriptor
