"""The connection under a request, for what ASGI has no words for: cutting it, and taking it over."""

import asyncio
import contextlib
import fcntl
import struct
import termios
from collections.abc import Callable, Iterator
from typing import Any

from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from execbay_executor.protocol.limits import MIB

_WIRE = "execbay.wire"
# The parser would hold a head of any size.
_HEAD_BYTES = MIB
_LOOK_SECONDS = 0.25


class _HeadHolder(asyncio.Transport):
    def __init__(self, cycle: RequestResponseCycle) -> None:
        self._cycle = cycle
        self._transport = cycle.transport
        self._head = b""

    def write(self, data: bytes | bytearray | memoryview) -> None:
        if self._head:
            self._cycle.transport = self._transport
            self._transport.write(self._head + data)
        self._head = bytes(data)

    def close(self) -> None:
        self._transport.close()


class Wire:
    def __init__(self, protocol: "WiredProtocol", cycle: RequestResponseCycle, is_upgrade: bool) -> None:
        self._protocol = protocol
        self._cycle = cycle
        # Whether the request asks for a WebSocket.
        self.is_upgrade = is_upgrade

    @property
    def is_lost(self) -> bool:
        return self._protocol.transport.is_closing()

    @contextlib.contextmanager
    def when_lost(self, callback: Callable[[], None]) -> Iterator[None]:
        self._protocol.on_lost.add(callback)
        try:
            yield
        finally:
            self._protocol.on_lost.discard(callback)

    @contextlib.contextmanager
    def when_stalled(self, seconds: float, callback: Callable[[], None]) -> Iterator[None]:
        """Calls back once if, during the block, the other side takes no byte for so long.

        How long a write waits would not tell: Linux takes no more until a third of its buffer is free.
        """
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def look(before: int | None, since: float) -> None:
            nonlocal timer
            if self.is_lost:
                return
            if (untaken := self._untaken_bytes()) != before:
                since = loop.time()
            if loop.time() - since >= seconds:
                callback()
            else:
                timer = loop.call_later(_LOOK_SECONDS, look, untaken, since)

        timer = loop.call_later(_LOOK_SECONDS, look, None, loop.time())
        try:
            yield
        finally:
            timer.cancel()

    def _untaken_bytes(self) -> int:
        transport = self._protocol.transport
        queued = fcntl.ioctl(transport.get_extra_info("socket").fileno(), termios.TIOCOUTQ, bytes(4))
        return transport.get_write_buffer_size() + int(struct.unpack("i", queued)[0])

    def hold_head(self) -> None:
        """For a reply whose body follows at once: one packet then carries both, and wakes the caller once."""
        self._cycle.transport = _HeadHolder(self._cycle)

    def abort(self) -> None:
        """Drops what is unsent too, so that a reader who has stalled holds nothing."""
        self._cycle.disconnected = True
        self._protocol.transport.abort()

    def take_over(self, head: bytes) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """Sends `head` as the reply, and hands over the bare connection, which the caller must close."""
        transport, reader = self._protocol.transport, asyncio.StreamReader()
        self._cycle.response_started = self._cycle.response_complete = True
        self._protocol.connections.discard(self._protocol)
        transport.set_protocol(bare := asyncio.StreamReaderProtocol(reader))
        bare.connection_made(transport)
        self._protocol.flow.resume_reading()
        transport.write(head)
        return reader, asyncio.StreamWriter(transport, bare, reader, asyncio.get_running_loop())


class WiredProtocol(HttpToolsProtocol):
    """An upgrade reaches the application as any request does, so that it can be refused as any is."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.on_lost: set[Callable[[], None]] = set()
        self._head_bytes: int | None = None

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._head_bytes = 0

    def on_url(self, url: bytes) -> None:
        # A client that forgets to encode the # in `notes/#1` must not have its DELETE applied to `notes/`.
        super().on_url(url.replace(b"#", b"%23"))

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()
        is_upgrade = self.parser.should_upgrade() and self._get_upgrade() == b"websocket"
        self.scope[_WIRE] = Wire(self, self.cycle, is_upgrade)  # type: ignore[literal-required]

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > _HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response("The request's headers are too large.")

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        for callback in self.on_lost:
            callback()

    def _unsupported_upgrade_warning(self) -> None:
        pass


def wire_of(scope: Scope) -> Wire:
    wire: Wire = scope[_WIRE]
    return wire
