"""Numbered two-way byte channels over one stream.

A side sends only as much as the other has granted, so a slow reader holds up its own channel alone.
A channel's end carries its byte count: the exec stream can lose its tail and still report success.
"""

import asyncio
import json
from collections.abc import Callable
from typing import Any, NoReturn, Self

from execbay_executor.protocol.errors import ProtocolError, Refusal, RefusalError, StreamError
from execbay_executor.protocol.frames import Decoder, Frame, FrameType, encode
from execbay_executor.protocol.limits import CHANNELS, FRAME_BYTES, MESSAGE_BYTES, WINDOW_BYTES

Message = dict[str, Any]

_LENGTH_BYTES = 4
_COUNT_BYTES = 8

_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


class Channel:
    """Use it in a `with` block: leaving early tells the peer to give up."""

    def __init__(self, multiplexer: "Multiplexer", number: int) -> None:
        self._multiplexer = multiplexer
        self._number = number
        self._changed = asyncio.Event()
        self._failure: StreamError | None = None
        self._sent = 0
        self._may_send = WINDOW_BYTES
        self._closed = False
        self._unread = bytearray()
        self._received = 0
        self._may_receive = WINDOW_BYTES
        self._window = WINDOW_BYTES
        self._ended = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not (self._failure or (self._closed and self._ended)):
            self._post(FrameType.RESET)
        self._multiplexer.forget(self._number)

    @property
    def is_quiet(self) -> bool:
        """Whether it still works, and nothing waits to be read."""
        return not (self._failure or self._ended or self._unread)

    def narrow(self, window: int) -> None:
        """Both ends must do so, before anything but the call has been sent."""
        self._may_send -= self._window - window
        self._may_receive -= self._window - window
        self._window = window

    def widen(self) -> None:
        """Grants the peer a full window again, from the next read on."""
        self._window = WINDOW_BYTES

    async def send(self, data: bytes) -> None:
        position = 0
        while position < len(data):
            if self._multiplexer.queued_bytes >= WINDOW_BYTES:
                await self._multiplexer.uncongested()
            while not (self._may_send or self._failure):
                await self._change()
            if self._failure:
                raise self._failure
            piece = data[position : position + min(self._may_send, FRAME_BYTES)]
            self._post(FrameType.DATA, piece)
            self._may_send -= len(piece)
            self._sent += len(piece)
            position += len(piece)

    async def send_block(self, data: bytes) -> None:
        await self.send(len(data).to_bytes(_LENGTH_BYTES) + data)

    async def send_message(self, message: Message, *blocks: bytes) -> None:
        """With the blocks that follow it, so that all of a small call or reply is one frame."""
        pieces: list[bytes] = []
        for block in (_to_json(message).encode(errors="replace"), *blocks):
            pieces += len(block).to_bytes(_LENGTH_BYTES), block
        await self.send(b"".join(pieces))

    def close(self) -> None:
        """Says that every byte has been sent. Receiving goes on."""
        if not (self._closed or self._failure):
            self._closed = True
            self._post(FrameType.CLOSE, self._sent.to_bytes(_COUNT_BYTES))

    async def receive(self, most: int = WINDOW_BYTES) -> bytes:
        """The next bytes; none means that the peer closed the channel and all that it sent has arrived."""
        while not (self._unread or self._ended):
            if self._failure:
                raise self._failure
            await self._change()
        return self._take(most)

    async def receive_block(self, most: int) -> bytes:
        if not (self._unread or self._ended or self._failure):
            await self._change()
        length = int.from_bytes(self._unread[:_LENGTH_BYTES])
        if length <= most and _LENGTH_BYTES + length <= len(self._unread):
            return self._take(_LENGTH_BYTES + length, _LENGTH_BYTES)
        length = int.from_bytes(await self._receive_exactly(_LENGTH_BYTES))
        if length > most:
            raise ProtocolError(f"a block of {length} bytes is over the limit of {most}")
        return await self._receive_exactly(length)

    async def receive_message(self, most: int = MESSAGE_BYTES) -> Message:
        return _parse_message(await self.receive_block(most))

    async def refuse(self, refusal: RefusalError) -> None:
        await self.send_message({"refused": refusal.code, "message": refusal.message})

    async def receive_reply(self, most: int = WINDOW_BYTES) -> Message:
        reply = await self.receive_message(most)
        if "refused" in reply:
            raise RefusalError(_known(reply["refused"]), str(reply.get("message")))
        return reply

    async def failure(self) -> NoReturn:
        """Waits until the peer has given the channel up, or the stream has broken."""
        while not self._failure:
            await self._change()
        raise self._failure

    def accept(self, frame: Frame) -> None:
        match frame.type:
            case FrameType.DATA:
                if self._ended or len(frame.payload) > self._may_receive:
                    raise ProtocolError("the peer sent more than it was granted")
                self._may_receive -= len(frame.payload)
                self._received += len(frame.payload)
                self._unread += frame.payload
            case FrameType.CREDIT:
                self._may_send += int.from_bytes(frame.payload)
                if self._may_send > WINDOW_BYTES:
                    raise ProtocolError("the peer granted more than a window")
            case FrameType.CLOSE:
                if frame.payload != self._received.to_bytes(_COUNT_BYTES):
                    raise ProtocolError("the peer's byte count differs from what arrived")
                self._ended = True
            case _:
                self.fail(StreamError("the peer gave the channel up"))
        self._changed.set()

    def fail(self, failure: StreamError) -> None:
        self._failure = self._failure or failure
        self._changed.set()

    def _take(self, most: int, skipped: int = 0) -> bytes:
        with memoryview(self._unread) as view:
            data = bytes(view[skipped:most])
        del self._unread[:most]
        room = self._window - len(self._unread) - self._may_receive
        if room >= self._window // 4 and not self._ended:
            self._may_receive += room
            self._post(FrameType.CREDIT, room.to_bytes(_COUNT_BYTES))
        return data

    async def _receive_exactly(self, count: int) -> bytes:
        data = bytearray()
        while len(data) < count:
            if not (piece := await self.receive(count - len(data))):
                raise ProtocolError("the channel ended inside a block")
            data += piece
        return bytes(data)

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _post(self, frame_type: FrameType, payload: bytes = b"") -> None:
        self._multiplexer.post(frame_type, self._number, payload)


class Multiplexer:
    """One end of a stream: `feed` takes what arrived, `outgoing` gives what to send.

    The supervisor's end is the one with `on_open`. It alone greets and answers pings; it opens nothing.
    """

    def __init__(self, on_open: Callable[[str, Channel], None] | None = None) -> None:
        self.failure: StreamError | None = None
        self.hello: Message | None = None
        self.queued_bytes = 0
        self._on_open = on_open
        self._decoder = Decoder()
        self._channels: dict[int, Channel] = {}
        self._last_number = 0
        self._queued: list[bytes] = []
        self._filled = asyncio.Event()
        self._emptied = asyncio.Event()

    @property
    def open_channels(self) -> int:
        return len(self._channels)

    def greet(self, hello: Message) -> None:
        self.post(FrameType.HELLO, payload=json.dumps(hello).encode())

    def ping(self) -> None:
        self.post(FrameType.PING)

    def open(self, kind: str) -> Channel:
        if self.failure:
            raise StreamError(str(self.failure))
        if len(self._channels) >= CHANNELS:
            raise RefusalError(
                Refusal.TOO_MANY_REQUESTS, f"{CHANNELS} calls to this workspace are already open."
            )
        self._last_number = self._last_number % 0xFFFFFFFF + 1
        channel = self._channels[self._last_number] = Channel(self, self._last_number)
        self.post(FrameType.OPEN, self._last_number, kind.encode())
        return channel

    def feed(self, data: bytes | memoryview) -> None:
        for frame in self._decoder.feed(data):
            match frame.type:
                case FrameType.DATA | FrameType.CREDIT | FrameType.CLOSE | FrameType.RESET:
                    # Frames for a channel that this end has left may still be on their way.
                    if channel := self._channels.get(frame.channel):
                        channel.accept(frame)
                case FrameType.OPEN if self._on_open and frame.channel not in self._channels:
                    channel = self._channels[frame.channel] = Channel(self, frame.channel)
                    self._on_open(frame.payload.decode(errors="replace"), channel)
                case FrameType.PING if self._on_open:
                    self.post(FrameType.PONG)
                case FrameType.HELLO if not self._on_open and self.hello is None:
                    self.hello = _parse_message(frame.payload)
                case FrameType.PONG:
                    pass
                case _:
                    raise ProtocolError(f"a {frame.type.name} frame is out of place")

    async def outgoing(self) -> bytes:
        """Everything posted since the last call, so that a small request is one write."""
        await self._filled.wait()
        data = b"".join(self._queued)
        self._empty_queue()
        return data

    def fail(self, failure: StreamError) -> None:
        self.failure = self.failure or failure
        self._empty_queue()
        for channel in self._channels.values():
            channel.fail(type(failure)(str(failure)))

    def post(self, frame_type: FrameType, channel: int = 0, payload: bytes = b"") -> None:
        if not self.failure:
            if not self._queued:
                self._filled.set()
            self._queued.append(encode((frame_type, channel, payload)))
            self.queued_bytes += len(self._queued[-1])

    async def uncongested(self) -> None:
        """Credit alone would let a peer that grants without reading fill this end's memory."""
        while self.queued_bytes >= WINDOW_BYTES:
            self._emptied.clear()
            await self._emptied.wait()

    def forget(self, number: int) -> None:
        del self._channels[number]

    def _empty_queue(self) -> None:
        self._queued.clear()
        self.queued_bytes = 0
        self._filled.clear()
        self._emptied.set()


def _known(code: object) -> Refusal:
    try:
        return Refusal(str(code))
    except ValueError:
        raise ProtocolError("its refusal has an unknown code") from None


def _parse_message(data: bytes) -> Message:
    try:
        message = json.loads(data.decode())
    except (ValueError, RecursionError) as error:
        raise ProtocolError("a message is not JSON") from error
    if not isinstance(message, dict):
        raise ProtocolError("a message is not an object")
    return message
