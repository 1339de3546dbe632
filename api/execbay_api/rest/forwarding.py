"""One TCP connection inside a WebSocket, which any proxy in front of the API lets through.

Binary messages are its bytes. An empty one says that this side has sent everything.
"""

import asyncio
import contextlib

from fastapi import Request, Response
from starlette.types import Receive, Scope, Send
from websockets.exceptions import WebSocketException
from websockets.frames import CloseCode, Frame, Opcode
from websockets.protocol import Protocol, Side

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.core.errors import ApiError
from execbay_api.core.shutdown import shutting_down
from execbay_api.features.ports.tunnels import Tunnel, Tunnels
from execbay_api.web.websocket import accepting_head
from execbay_api.web.wire import wire_of
from execbay_executor.protocol.errors import StreamError
from execbay_executor.protocol.limits import FRAME_BYTES, KIB
from execbay_executor.system.tasks import first_of

# Other calls wait while one read is parsed, and it may be all tiny messages.
_READ_BYTES = 32 * KIB


class Forwarded(Response):
    """Dials before it sends the status, so what is refused is an ordinary error."""

    def __init__(self, tunnels: Tunnels, request: Request, caller: Caller, port: int) -> None:
        caller.require("ports")
        super().__init__()
        self._head = accepting_head(request, "`execbay forward` opens one.")
        self._tunnels, self._caller, self._port = tunnels, caller, port

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        tunnels, caller, wire = self._tunnels, self._caller, wire_of(scope)
        with contextlib.ExitStack() as held:
            with audit.recording(caller, "port.forward", port=self._port):
                held.enter_context(tunnels.place(caller, self._port))
                tunnel = await tunnels.open(caller, self._port, may_wake=True, is_activity=True)
            held.enter_context(tunnel)
            if wire.is_lost:
                return
            reader, writer = wire.take_over(self._head)
            held.callback(writer.close)
            revoked = asyncio.Event()

            def cut(_: ApiError) -> None:
                revoked.set()
                wire.abort()

            with (
                tunnels.watching(caller, lambda: caller.current().require("ports"), cut),
                contextlib.suppress(OSError, StreamError, WebSocketException),
            ):
                await first_of(_carry(tunnel, reader, writer), revoked.wait(), shutting_down.wait())


async def _carry(tunnel: Tunnel, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    protocol = Protocol(Side.SERVER, max_size=FRAME_BYTES)

    async def flush() -> None:
        if data := b"".join(protocol.data_to_send()):
            if writer.is_closing():
                raise ConnectionResetError
            writer.write(data)
            await writer.drain()

    async def to_server() -> None:
        has_ended = False
        while not protocol.close_expected() and (data := await reader.read(_READ_BYTES)):
            protocol.receive_data(data)
            for frame in protocol.events_received():
                if has_ended or not isinstance(frame, Frame):
                    continue
                if frame.opcode is Opcode.BINARY and frame.fin and not frame.data:
                    has_ended = True
                    tunnel.end_sending()
                elif frame.opcode in (Opcode.BINARY, Opcode.CONT):
                    await tunnel.send(bytes(frame.data))
                elif frame.opcode is Opcode.TEXT:
                    protocol.fail(CloseCode.UNSUPPORTED_DATA, "only binary messages are carried")
            await flush()
            await asyncio.sleep(0)

    async def from_server() -> None:
        data = None
        while data != b"":
            protocol.send_binary(data := await tunnel.receive())
            await flush()
        # The client may still be sending, and it is the one who closes.
        await asyncio.Future()

    await first_of(to_server(), from_server())
