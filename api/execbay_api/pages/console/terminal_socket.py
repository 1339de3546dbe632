"""A terminal inside a WebSocket. Binary messages are its bytes, and text messages are JSON.

To the page: `offset`, where the next bytes start, with `live_from`, before which they are a replay; `ended`,
which is the last; and an empty object as a sign of life. From the page: `cols` and `rows`; and `shown`, the
offset up to which it has drawn.
"""

import asyncio
import contextlib
import json
import math
from typing import Annotated

from fastapi import Request, Response
from pydantic import BaseModel, Field, ValidationError
from starlette.types import Receive, Scope, Send
from websockets.exceptions import WebSocketException
from websockets.frames import CloseCode, Frame, Opcode
from websockets.protocol import Protocol, Side

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.shutdown import shutting_down
from execbay_api.features.commands.models import Size
from execbay_api.features.processes.following import Following
from execbay_api.features.processes.models import Piece, Process
from execbay_api.features.terminals import Terminals, await_sign_out
from execbay_api.web.websocket import accepting_head
from execbay_api.web.wire import wire_of
from execbay_executor.protocol.limits import KIB
from execbay_executor.system.tasks import first_of

_MESSAGE_BYTES = 64 * KIB
# A flood is held back at this, so that Ctrl-C shows its effect soon.
_UNSHOWN_BYTES = 256 * KIB
# Well under the minute after which proxies drop a quiet connection.
_PULSE_SECONDS = 15
_SILENCE_SECONDS = 120
_INPUT_SECONDS = 5
_FAREWELL_SECONDS = 2
# The page tries again after these.
_PASSING = (Code.EXECUTOR_UNREACHABLE, Code.EXECUTOR_NOT_READY, Code.CLUSTER_UNREACHABLE)
_SIGNED_OUT = "You were signed out, which ends the terminal."


class _Note(BaseModel):
    cols: Size | None = None
    rows: Size | None = None
    shown: Annotated[int, Field(ge=0)] = 0


class TerminalSocket(Response):
    """A page can't read why a handshake failed, so what becomes of the terminal is told after it."""

    def __init__(self, terminals: Terminals, request: Request, owner: Caller, id: str, offset: int | None):
        super().__init__()
        self._head = accepting_head(request, "The console's terminal opens one.")
        self._terminals, self._owner, self._id, self._offset = terminals, owner, id, offset
        self._protocol = Protocol(Side.SERVER, max_size=_MESSAGE_BYTES)
        self._shown, self._has_shown_more = 0, asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (wire := wire_of(scope)).is_lost:
            return
        self._reader, self._writer = wire.take_over(self._head)
        try:
            with contextlib.suppress(OSError, WebSocketException):
                ending = await self._serve()
                async with asyncio.timeout(_FAREWELL_SECONDS):
                    if ending:
                        await self._say(ended=ending)
                    self._protocol.send_close(CloseCode.NORMAL_CLOSURE)
                    await self._flush()
                    # Closing with input unread would reset the connection, and lose what was just sent.
                    while not self._protocol.close_rcvd and (data := await self._reader.read(_MESSAGE_BYTES)):
                        self._protocol.receive_data(data)
        finally:
            self._writer.transport.abort()

    async def _serve(self) -> str | None:
        """Returns why the terminal is over, or None where only this connection is."""
        endings: list[str] = []

        async def relay(following: Following) -> None:
            ended = await self._to_page(following)
            endings.append(ended.message or f"The shell has ended, with exit code {ended.exit_code}.")

        async def watch() -> None:
            await await_sign_out(self._owner, math.inf)
            endings.append(_SIGNED_OUT)

        try:
            with await self._terminals.attach(self._owner, self._id, self._offset) as following:
                await first_of(relay(following), self._from_page(), watch(), shutting_down.wait())
        except ApiError as error:
            return None if error.code in _PASSING else _SIGNED_OUT if error.status == 401 else error.message
        return endings[0] if endings else None

    async def _to_page(self, following: Following) -> Process:
        self._shown = following.offset
        await self._say(offset=following.offset, live_from=following.process.available_offset)
        while not isinstance(event := await following.next(_PULSE_SECONDS), Process):
            if isinstance(event, Piece):
                if event.missed:
                    self._shown += event.missed
                    await self._say(offset=event.offset)
                self._protocol.send_binary(event.data)
                await self._flush()
            else:
                await self._say()
            while following.offset - self._shown > _UNSHOWN_BYTES:
                self._has_shown_more.clear()
                await self._has_shown_more.wait()
        return event

    async def _from_page(self) -> None:
        message, is_text = b"", False
        while not self._protocol.close_expected():
            if not (data := await asyncio.wait_for(self._reader.read(_MESSAGE_BYTES), _SILENCE_SECONDS)):
                return
            self._protocol.receive_data(data)
            typed = b""
            for frame in self._protocol.events_received():
                if isinstance(frame, Frame) and frame.opcode in (Opcode.TEXT, Opcode.BINARY, Opcode.CONT):
                    is_text = is_text if frame.opcode is Opcode.CONT else frame.opcode is Opcode.TEXT
                    message += frame.data
                    if frame.fin and is_text:
                        await self._heed(message)
                    elif frame.fin:
                        typed += message
                    message = b"" if frame.fin else message
            await self._flush()
            if typed:
                await self._steer(typed)

    async def _heed(self, message: bytes) -> None:
        try:
            note = _Note.model_validate_json(message)
        except ValidationError:
            self._protocol.fail(CloseCode.INVALID_DATA, "a text message has cols, rows and shown")
            return
        self._shown = max(self._shown, note.shown)
        self._has_shown_more.set()
        if note.cols or note.rows:
            await self._steer(cols=note.cols, rows=note.rows)

    async def _steer(self, data: bytes = b"", cols: int | None = None, rows: int | None = None) -> None:
        owner = self._owner.current()
        owner.require_owner()
        try:
            await self._terminals.processes.steer(
                owner, self._id, data=data, cols=cols, rows=rows, wait=_INPUT_SECONDS
            )
        except ApiError as error:
            # The output tells of an end. And a terminal, too, drops what nobody reads.
            if error.code not in (Code.NOT_RUNNING, Code.INPUT_FULL):
                raise

    async def _say(self, **fields: object) -> None:
        self._protocol.send_text(json.dumps(fields).encode())
        await self._flush()

    async def _flush(self) -> None:
        if self._writer.is_closing():
            raise ConnectionResetError
        self._writer.write(b"".join(self._protocol.data_to_send()))
        await self._writer.drain()
