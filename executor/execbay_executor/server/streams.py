"""Takes over exec streams from `attach`, and serves the channels that are opened on them."""

import array
import asyncio
import contextlib
import fcntl
import gc
import os
import socket
import time
from collections.abc import Iterable, Mapping

from execbay_executor import attach
from execbay_executor.protocol.channels import Channel, Message, Multiplexer
from execbay_executor.protocol.errors import RefusalError, StreamError, too_old
from execbay_executor.protocol.limits import FRAME_BYTES, MIB
from execbay_executor.protocol.requests import decode
from execbay_executor.server.routes import Route
from execbay_executor.system import processes
from execbay_executor.system.descriptors import readable, write_all
from execbay_executor.system.tasks import in_background

# Callers ping far more often than this, so a stream this silent has lost its other end.
_SILENCE_SECONDS = 120
_HANDOVER_SECONDS = 10
_CALLS_END_SECONDS = 1
# The runtime empties a pipe 32 KiB at a time, and waking for each would cost more than the copying.
_FULL_PIPE_SECONDS = 0.003


async def serve(routes: Iterable[Route], hello: Message) -> None:
    by_kind = {route.call.kind: route for route in routes}
    with socket.socket(socket.AF_UNIX) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        listener.setblocking(False)
        listener.bind(attach.address())
        listener.listen()
        while True:
            connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            in_background(_take_over(connection, by_kind, hello))


async def _take_over(connection: socket.socket, routes: Mapping[str, Route], hello: Message) -> None:
    with connection, contextlib.ExitStack() as received, contextlib.suppress(OSError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        connection.send(b".")
        async with asyncio.timeout(_HANDOVER_SECONDS):
            await readable(connection.fileno())
        _, ancillary, _, _ = connection.recvmsg(1, 256, socket.MSG_CMSG_CLOEXEC)
        descriptors = array.array("i")
        for _, kind, data in ancillary:
            if kind == socket.SCM_RIGHTS:
                descriptors.frombytes(data)
        for descriptor in descriptors:
            received.callback(os.close, descriptor)
        if len(descriptors) == 2 and _came_from_outside(*attach.sender_of(ancillary)):
            await _Stream(routes, descriptors[0], descriptors[1]).run(hello, connection)
    # A broken stream's errors and buffers refer to each other, and Python collects too seldom to free them.
    asyncio.get_running_loop().call_later(_CALLS_END_SECONDS, gc.collect)


def _came_from_outside(pid: int, uid: int) -> bool:
    """Only a process that the container runtime started has no parent here; no command can pose as one."""
    sender = processes.read(pid)
    return uid == os.getuid() and sender is not None and sender.parent == 0


class _Stream:
    def __init__(self, routes: Mapping[str, Route], source: int, sink: int) -> None:
        self._routes = routes
        self._source = source
        self._sink = sink
        self._multiplexer = Multiplexer(self._dispatch)
        self._over = asyncio.Event()
        self._heard_at = time.monotonic()
        self._rest_seconds = 0.0

    async def run(self, hello: Message, connection: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        for descriptor in (self._source, self._sink):
            os.set_blocking(descriptor, False)
            # A larger pipe only saves wake-ups, and not every runtime gives us a pipe.
            with contextlib.suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, MIB)
                self._rest_seconds = _FULL_PIPE_SECONDS
        self._multiplexer.greet(hello)
        loop.add_reader(self._source, self._read)
        loop.add_reader(connection, self._over.set)
        writer = asyncio.create_task(self._write())
        try:
            while not self._over.is_set() and time.monotonic() - self._heard_at < _SILENCE_SECONDS:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._over.wait(), _SILENCE_SECONDS)
        finally:
            loop.remove_reader(self._source)
            loop.remove_reader(connection)
            self._multiplexer.fail(StreamError("the stream ended"))
            writer.cancel()
            await asyncio.wait([writer])

    def _read(self) -> None:
        try:
            if not (data := os.read(self._source, FRAME_BYTES)):
                self._over.set()
            self._heard_at = time.monotonic()
            self._multiplexer.feed(data)
        except BlockingIOError:
            pass
        except (OSError, StreamError):
            self._over.set()

    async def _write(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                await write_all(self._sink, await self._multiplexer.outgoing(), self._rest_seconds)
        self._over.set()

    def _dispatch(self, kind: str, channel: Channel) -> None:
        in_background(self._answer(kind, channel))

    async def _answer(self, kind: str, channel: Channel) -> None:
        with channel, contextlib.suppress(StreamError):
            try:
                if (route := self._routes.get(kind)) is None:
                    raise too_old()
                await route.handler(decode(route.call, await channel.receive_message()), channel)
            except RefusalError as refusal:
                await channel.refuse(refusal)
            channel.close()
