"""Reading and writing any file in the container, as a command of that user could."""

import asyncio
import contextlib
import errno
import os
import socket
import stat
from collections.abc import Iterator

from execbay_executor.commands import accounts
from execbay_executor.commands.launch import WORKSPACE
from execbay_executor.descriptors import readable
from execbay_executor.files import paths
from execbay_executor.protocol.channels import Channel, Message
from execbay_executor.protocol.errors import RefusalError, StreamError
from execbay_executor.protocol.limits import MIB

_CODES = {
    **dict.fromkeys((errno.ENOENT, errno.ENOTDIR, errno.ELOOP), "file_not_found"),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "permission_denied"),
    errno.EISDIR: "is_a_folder",
    errno.EEXIST: "not_a_folder",
    errno.ENXIO: "special_file",
}


async def read(request: Message, channel: Channel) -> None:
    with _explained(request), paths.closing(await _open(request, for_writing=False)) as descriptor:
        data = await asyncio.to_thread(os.read, descriptor, MIB)
        await channel.send_message({})
        try:
            while data:
                await channel.send(data)
                data = await asyncio.to_thread(os.read, descriptor, MIB)
        except OSError as error:
            # Once bytes are on their way a refusal would pass for content.
            raise StreamError(str(error)) from error


async def write(request: Message, channel: Channel) -> None:
    size = 0
    with _explained(request), open(await _open(request, for_writing=True), "wb") as file:  # noqa: ASYNC230
        while data := await channel.receive():
            size += await asyncio.to_thread(file.write, data)
        await asyncio.to_thread(file.flush)
        with contextlib.suppress(OSError):  # The files of /proc can't be synced.
            await asyncio.to_thread(os.fsync, file.fileno())
    await channel.send_message({"size": size})


@contextlib.contextmanager
def _explained(request: Message) -> Iterator[None]:
    with paths.explained():
        try:
            yield
        except OSError as error:
            if error.errno not in _CODES:
                raise
            raise RefusalError(
                _CODES[error.errno], f"{request['path']!r}: {os.strerror(error.errno)}."
            ) from None


async def _open(request: Message, for_writing: bool) -> int:
    path = os.path.join(WORKSPACE, request["path"])
    account = accounts.find(request["user"]) if request["user"] else accounts.ROOT
    if account.uid == 0:
        return await asyncio.to_thread(_open_ordinary, path, for_writing)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        # Only the kernel can say what another user may open, and only to a process that is that user.
        if os.fork() == 0:
            _open_as(account, path, for_writing, theirs)
        theirs.close()
        await readable(ours.fileno())
        number, descriptors, _, _ = socket.recv_fds(ours, 1, 1, socket.MSG_CMSG_CLOEXEC)
    if not descriptors:
        code = number[0] if number else errno.EIO
        raise OSError(code, os.strerror(code))
    return descriptors[0]


def _open_as(account: accounts.Account, path: str, for_writing: bool, parent: socket.socket) -> None:
    try:
        os.setgroups(account.groups)
        os.setgid(account.gid)
        os.setuid(account.uid)
        socket.send_fds(parent, [b"\0"], [_open_ordinary(path, for_writing)])
    except OSError as error:
        parent.send(bytes([error.errno or errno.EIO]))
    finally:
        os._exit(0)


def _open_ordinary(path: str, for_writing: bool) -> int:
    if for_writing:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    # A FIFO must not hold the call up.
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC if for_writing else os.O_RDONLY
    descriptor = os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY, 0o666)
    if not stat.S_ISREG(mode := os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EISDIR if stat.S_ISDIR(mode) else errno.ENXIO, "")
    return descriptor
