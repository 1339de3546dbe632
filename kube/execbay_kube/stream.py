"""Channels to a container's supervisor, over one Kubernetes exec stream."""

import asyncio
import contextlib
import time
from typing import Any, Self

import aiohttp

from execbay_executor.protocol.capabilities import Capability
from execbay_executor.protocol.channels import Channel, Message, Multiplexer
from execbay_executor.protocol.errors import ProtocolError, StreamError
from execbay_executor.protocol.frames import VERSION
from execbay_executor.protocol.limits import MESSAGE_BYTES
from execbay_executor.protocol.requests import Call, encode
from execbay_kube.cluster import Cluster, KubeError
from execbay_kube.pods import FILES_CONTAINER, SHELL, Pod, runtime_command

# The API server passes this one on as it is. Version 5, which only adds a way to close stdin, it translates
# to SPDY, and that makes the relays a half dearer.
_PROTOCOL = "v4.channel.k8s.io"
# The first byte of each WebSocket message.
_STDIN, _STDOUT, _STDERR, _STATUS = range(4)

# An exec that is given up still runs, and holds up the next. On a starved node, haste would let none succeed.
_CONNECT_SECONDS = 30
# On a busy node a caller may give up before the stream opens. Its next try must find it still there.
_FIRST_USE_SECONDS = 30
# Only data keeps Kubernetes from closing an idle stream, so the pings are our own.
_PING_SECONDS = 5
_SILENCE_SECONDS = 30


class Stream:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse[Any]) -> None:
        self.started_ms = 0
        self.capabilities: frozenset[Capability] = frozenset()
        self.used_at = time.monotonic() + _FIRST_USE_SECONDS
        self._socket = socket
        self._multiplexer = Multiplexer()
        self._heard_at = time.monotonic()
        self._greeted_or_over = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    @classmethod
    async def connect(cls, cluster: Cluster, pod: Pod, container: str = SHELL) -> Self:
        argv = runtime_command("execbay_executor.attach", pod.files_only)
        container = FILES_CONTAINER if pod.files_only else container
        try:
            async with asyncio.timeout(_CONNECT_SECONDS), contextlib.AsyncExitStack() as on_failure:
                where = pod.metadata.namespace, pod.metadata.name, container
                stream = cls(await cluster.exec(*where, argv, [_PROTOCOL]))
                on_failure.push_async_callback(stream.close)
                await stream._await_greeting()
                on_failure.pop_all()
                return stream
        except KubeError as error:
            raise StreamError(error.message) from error
        except TimeoutError as error:
            raise StreamError(f"the supervisor did not answer in {_CONNECT_SECONDS} seconds") from error

    @property
    def broken(self) -> bool:
        return self._multiplexer.failure is not None

    @property
    def busy(self) -> bool:
        return self._multiplexer.open_channels > 0

    async def open(self, call: Call, *blocks: bytes) -> Channel:
        """The channel on which `call` and the blocks have been sent, for a `with` block."""
        message = encode(call, self.capabilities)
        self.used_at = time.monotonic()
        channel = self._multiplexer.open(call.kind)
        try:
            await channel.send_message(message, *blocks)
        except BaseException:
            with channel:
                raise
        return channel

    async def call(self, call: Call) -> Message:
        with await self.open(call) as channel:
            channel.close()
            return await channel.receive_reply(MESSAGE_BYTES)

    async def close(self) -> None:
        self._multiplexer.fail(StreamError("the stream was closed"))
        self._task.cancel()
        await asyncio.wait([self._task])
        await self._socket.close()

    async def _await_greeting(self) -> None:
        await self._greeted_or_over.wait()
        if self._multiplexer.failure:
            raise self._multiplexer.failure
        match hello := self._multiplexer.hello or {}:
            case {"version": int(version), "started_ms": int(started_ms)} if 0 <= started_ms < 2**44:
                if version > VERSION:
                    raise ProtocolError(f"the supervisor speaks protocol {version}, newer than {VERSION}")
                self.started_ms = started_ms
                self.capabilities = _known(hello.get("capabilities"))
            case _:
                raise ProtocolError("the supervisor's greeting is malformed")

    async def _run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for part in (self._read, self._write, self._keep_alive):
                    group.create_task(part())
        except* (StreamError, aiohttp.ClientError, OSError) as errors:
            first = errors.exceptions[0]
            self._multiplexer.fail(first if isinstance(first, StreamError) else StreamError(str(first)))
        finally:
            self._multiplexer.fail(StreamError("the stream ended"))
            self._greeted_or_over.set()
        await self._socket.close()

    async def _read(self) -> None:
        """Never waits on a consumer: behind some proxies, one unread stream stalls the others."""
        complaint = b""
        async for message in self._socket:
            if message.type is not aiohttp.WSMsgType.BINARY or len(message.data) < 2:
                continue
            if message.data[0] == _STDOUT:
                self._heard_at = time.monotonic()
                self._multiplexer.feed(memoryview(message.data)[1:])
                if not self.started_ms and self._multiplexer.hello is not None:
                    self._greeted_or_over.set()
            elif message.data[0] == _STDERR:
                complaint = message.data[1:200]
            elif message.data[0] == _STATUS:
                break
        raise StreamError(complaint.decode(errors="replace").strip() or "the stream ended")

    async def _write(self) -> None:
        while True:
            await self._socket.send_bytes(bytes([_STDIN]) + await self._multiplexer.outgoing())

    async def _keep_alive(self) -> None:
        while time.monotonic() - self._heard_at < _SILENCE_SECONDS:
            await asyncio.sleep(_PING_SECONDS)
            self._multiplexer.ping()
        raise StreamError(f"the supervisor has been silent for {_SILENCE_SECONDS} seconds")


def _known(listed: object) -> frozenset[Capability]:
    return frozenset(each for each in Capability if isinstance(listed, list) and each in listed)
