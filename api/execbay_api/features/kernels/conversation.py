"""One connection to the kernels' server. The agent could have replaced that, so all it says is bounded."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.kernels.models import (
    RESULT_BYTES,
    Context,
    Count,
    Event,
    Failure,
    Printed,
    ResultPiece,
)
from execbay_executor.protocol.limits import KIB

LINE_BYTES = 128 * KIB
# The server stops at 64 MiB, and then says so.
OUTPUT_BYTES = 65 * KIB * KIB

_REFUSALS = {
    "invalid": Code.INVALID_REQUEST,
    "not_found": Code.NOT_FOUND,
    "too_many": Code.TOO_MANY_COMMANDS,
    "failed": Code.KERNELS_UNAVAILABLE,
}
# A flood of short lines would otherwise keep the event loop from every other call.
_LINES_IN_A_TURN = 32


class _Mark(BaseModel):
    type: Literal["welcome", "end"]


class _Refusal(BaseModel):
    type: Literal["refusal"]
    kind: str
    message: Annotated[str, Field(max_length=1000)]


class _Contexts(BaseModel):
    type: Literal["contexts"]
    contexts: Annotated[list[Context], Field(max_length=64)]


class _Result(BaseModel):
    type: Literal["result"]
    size: Annotated[int, Field(gt=0, le=RESULT_BYTES)]


_Line = _Mark | _Refusal | _Contexts | _Result | Printed | Failure | Count
_LINE: TypeAdapter[_Line] = TypeAdapter(Annotated[_Line, Field(discriminator="type")])


class Conversation:
    def __init__(
        self, send: Callable[[bytes], Awaitable[object]], receive: Callable[[], Awaitable[bytes]]
    ) -> None:
        self._send, self._receive = send, receive
        self._unread = bytearray()
        self._room = OUTPUT_BYTES
        self._lines = 0

    async def is_welcome(self, token: str) -> bool:
        await self._send(f"{token}\n".encode())
        return await self._answer() == _Mark(type="welcome")

    async def ask(self, call: str, **arguments: object) -> list[Context]:
        await self._send(json.dumps({"call": call, **arguments}).encode() + b"\n")
        match await self._answer():
            case _Contexts(contexts=contexts):
                return contexts
            case _Refusal(kind=kind, message=message) if kind in _REFUSALS:
                raise ApiError(_REFUSALS[kind], message)
        raise broken("its answer is out of place")

    async def events(self) -> AsyncIterator[Event]:
        while True:
            match await self._line():
                case _Mark(type="end"):
                    return
                case _Result(size=left):
                    while left:
                        if not self._unread:
                            await self._fill()
                        piece = self._take(left)
                        left -= len(piece)
                        yield ResultPiece(piece.replace(b"\n", b" ").replace(b"\r", b" "), is_last=not left)
                case Printed() | Failure() | Count() | None as event:
                    yield event
                case _:
                    raise broken("a line is out of place")

    async def _answer(self) -> _Line:
        while (line := await self._line()) is None:
            pass
        return line

    async def _line(self) -> _Line | None:
        self._lines += 1
        if not self._lines % _LINES_IN_A_TURN:
            await asyncio.sleep(0)
        searched = 0
        while (end := self._unread.find(b"\n", searched, LINE_BYTES)) < 0:
            if (searched := len(self._unread)) >= LINE_BYTES:
                raise broken("a line is too long")
            await self._fill()
        if not end:
            self._take(len(self._unread) - len(self._unread.lstrip(b"\n")))
            return None
        try:
            return _LINE.validate_json(self._take(end + 1))
        except ValidationError:
            raise broken("a line is malformed") from None

    def _take(self, size: int) -> bytes:
        taken = bytes(self._unread[:size])
        del self._unread[:size]
        self._room -= len(taken)
        if self._room < 0:
            raise broken("its output has no end")
        return taken

    async def _fill(self) -> None:
        if not (data := await self._receive()):
            raise ApiError(Code.NOT_RUNNING, "The kernels' server has ended, and every context with it.")
        self._unread += data


def broken(cause: str) -> ApiError:
    # Not a 502, which E2B's SDKs take for a sandbox that has timed out.
    message = f"What listens on the kernels' port does not answer as their server does: {cause}."
    return ApiError(Code.KERNELS_UNAVAILABLE, message)
