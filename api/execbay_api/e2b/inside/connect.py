"""The server's side of the Connect protocol, with JSON: envelopes, deadlines and error codes."""

import asyncio
import contextlib
import json
import re
import struct
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.limits import BODY_BYTES
from execbay_api.e2b.entry import Entry
from execbay_api.web import failures
from execbay_api.web.bodies import read_body
from execbay_api.web.streaming import Streamed
from execbay_api.web.wire import wire_of
from execbay_executor.protocol.limits import MIB

M = TypeVar("M", bound=BaseModel)
Json = dict[str, Any]

# A stream says None this often while it is quiet, so that a caller who has left is noticed.
TICK_SECONDS = 1

_UNARY, _STREAMING = "application/json", "application/connect+json"
_STREAM_HEADERS = {"Content-Type": _STREAMING, "X-Accel-Buffering": "no"}
_HEAD = struct.Struct(">BI")
_LAST = 2
# Under the time after which most proxies close a quiet connection.
_KEEP_ALIVE_SECONDS = 25

_BY_CODE = {
    **dict.fromkeys((Code.IS_A_FOLDER, Code.NOT_A_FOLDER, Code.FOLDER_NOT_EMPTY), "invalid_argument"),
    Code.ALREADY_EXISTS: "already_exists",
    Code.NOT_RUNNING: "unavailable",
    Code.USER_NOT_FOUND: "unauthenticated",
    Code.TRANSFER_STALLED: "deadline_exceeded",
}
_BY_STATUS = {
    **dict.fromkeys((400, 413, 415, 422), "invalid_argument"),
    **dict.fromkeys((409, 507), "failed_precondition"),
    **dict.fromkeys((502, 503), "unavailable"),
    401: "unauthenticated",
    403: "permission_denied",
    404: "not_found",
    429: "resource_exhausted",
    501: "unimplemented",
}
_STATUSES = {
    **dict.fromkeys(("invalid_argument", "failed_precondition"), 400),
    "unauthenticated": 401,
    "unavailable": 503,
    "deadline_exceeded": 504,
}


class Message(BaseModel):
    """Protobuf's JSON takes either spelling of a name, and leaves out what has its default."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, val_json_bytes="base64")


class Call:
    def __init__(self, request: Request, caller: Caller) -> None:
        self.request, self.caller = request, caller
        # How long the caller waits for all of it.
        self.seconds = _number(request, "connect-timeout-ms") / 1000 or None
        self._deadline = self.seconds and time.monotonic() + self.seconds

    @property
    def seconds_left(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.monotonic()

    async def is_over(self) -> bool:
        return wire_of(self.request.scope).is_lost

    @contextlib.asynccontextmanager
    async def in_time(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self.seconds_left):
                yield
        except TimeoutError:
            raise overdue() from None

    async def messages(self, shape: type[M]) -> AsyncGenerator[M, None]:
        """Those of a streaming call, as they come."""
        _require_type(self.request, _STREAMING)
        unread = bytearray()
        async for chunk in self.request.stream():
            unread += chunk
            while len(unread) >= _HEAD.size:
                flags, length = _HEAD.unpack_from(unread)
                if flags:
                    raise ApiError(
                        Code.INVALID_REQUEST, "An envelope may have no flags: send it uncompressed."
                    )
                if length > BODY_BYTES:
                    raise ApiError(Code.BODY_TOO_LARGE, f"A message may have {BODY_BYTES // MIB} MiB.")
                if len(unread) < (end := _HEAD.size + length):
                    break
                message = _parse(shape, unread[_HEAD.size : end])
                del unread[:end]
                # It may have taken a long time to arrive.
                self.caller = self.caller.current()
                yield message
        if unread:
            raise ApiError(Code.INVALID_REQUEST, "The body ends inside an envelope.")

    async def only_message(self, shape: type[M]) -> M:
        found: list[M] = []
        async with contextlib.aclosing(self.messages(shape)) as messages:
            async for message in messages:
                found.append(message)
                if len(found) > 1:
                    break
        if len(found) != 1:
            raise ApiError(Code.INVALID_REQUEST, "This call takes exactly one message.")
        return found[0]

    def stream(
        self, source: contextlib.AbstractAsyncContextManager[AsyncIterator[Json | None]], keep_alive: Json
    ) -> Response:
        @contextlib.asynccontextmanager
        async def body() -> AsyncIterator[AsyncIterator[bytes]]:
            async with source as events, contextlib.aclosing(self._envelopes(events, keep_alive)) as chunks:
                yield chunks

        return Streamed(body(), 200, _STREAM_HEADERS)

    def tick(self) -> float:
        """How long a stream may now wait for its next event."""
        left = self.seconds_left
        return TICK_SECONDS if left is None else max(0, min(TICK_SECONDS, left))

    async def _envelopes(
        self, events: AsyncIterator[Json | None], keep_alive: Json
    ) -> AsyncGenerator[bytes, None]:
        quiet_seconds = min(_number(self.request, "keepalive-ping-interval") or 60, _KEEP_ALIVE_SECONDS)
        sent_at = time.monotonic()
        try:
            async for event in events:
                if event is None and time.monotonic() - sent_at < quiet_seconds:
                    yield b""
                else:
                    yield _envelope(event or keep_alive)
                    sent_at = time.monotonic()
        except ApiError as error:
            yield _envelope({"error": _described(error)}, _LAST)
        else:
            yield _envelope({}, _LAST)


class Service:
    def __init__(self, name: str, entry: Entry) -> None:
        self.router = APIRouter(prefix=f"/{name}")
        self._entry = entry

    def unary(self, name: str, shape: type[M], handle: Callable[[Call, M], Awaitable[Json]]) -> None:
        async def serve(call: Call) -> Response:
            _require_type(call.request, _UNARY)
            message = _parse(shape, await read_body(call.request, BODY_BYTES))
            call.caller = call.caller.current()
            return JSONResponse(await handle(call, message))

        self.add(name, serve)

    def streaming(self, name: str, shape: type[M], handle: Callable[[Call, M], Awaitable[Response]]) -> None:
        async def serve(call: Call) -> Response:
            return await handle(call, await call.only_message(shape))

        self.add(name, serve)

    def add(self, name: str, serve: Callable[[Call], Awaitable[Response]]) -> None:
        async def endpoint(request: Request) -> Response:
            call = Call(request, await self._entry.admit(request))
            async with call.in_time():
                return await serve(call)

        self.router.add_api_route(f"/{name}", endpoint, methods=["POST"])


def whole_stream(events: list[Json]) -> Response:
    return Response(b"".join(map(_envelope, events)) + _envelope({}, _LAST), headers=_STREAM_HEADERS)


def validated(shape: type[M], fields: Json) -> M:
    try:
        return shape.model_validate(fields)
    except ValidationError as error:
        raise _invalid(error) from None


def overdue() -> ApiError:
    return ApiError(Code.TRANSFER_STALLED, "The call's deadline has passed")


def failure(request: Request, error: ApiError) -> Response:
    described = _described(error)
    # A client of a stream reads no more than the status of a refusal. These few say enough.
    if _type_of(request) == _STREAMING and error.status not in (401, 403, 502):
        return Response(_envelope({"error": described}, _LAST), headers=_STREAM_HEADERS)
    status = error.status if error.status == 502 else _STATUSES.get(described["code"], error.status)
    return JSONResponse(described, status, error.headers)


def _described(error: ApiError) -> dict[str, str]:
    code = _BY_CODE.get(error.code) or _BY_STATUS.get(error.status, "internal")
    return {"code": code, "message": error.message}


def _envelope(message: Json, flags: int = 0) -> bytes:
    data = json.dumps(message, separators=(",", ":")).encode()
    return _HEAD.pack(flags, len(data)) + data


def _parse(shape: type[M], data: bytes | bytearray) -> M:
    try:
        return shape.model_validate_json(data or b"{}")
    except ValidationError as error:
        raise _invalid(error) from None


def _invalid(error: ValidationError) -> ApiError:
    return failures.invalid([{**each, "loc": ("body", *each["loc"])} for each in error.errors()])


def _type_of(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _require_type(request: Request, wanted: str) -> None:
    if _type_of(request) != wanted or request.headers.get("content-encoding", "identity") != "identity":
        raise ApiError(Code.UNSUPPORTED_MEDIA_TYPE, f"This call takes {wanted}, uncompressed.")


def _number(request: Request, header: str) -> int:
    if not re.fullmatch("[0-9]{1,12}", text := request.headers.get(header, "0")):
        raise ApiError(Code.INVALID_HEADER, f"{header}: this must be a whole number.")
    return int(text)
