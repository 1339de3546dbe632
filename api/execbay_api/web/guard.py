"""Routes that need a credential. It is checked before a byte of the body is read."""

from collections.abc import Callable, Coroutine
from typing import Any

import pydantic_core
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from execbay_api.auth.caller import Caller
from execbay_api.errors import ApiError, ErrorReply
from execbay_api.web.sign_in import authenticate
from execbay_executor.protocol.limits import MIB

BODY_BYTES = 4 * MIB

_CALLER = "execbay.caller"


def guarded_router(tag: str, with_cookie: bool = False) -> APIRouter:
    """The file browser's cookie opens only routes that ask for it."""
    error = {"model": ErrorReply, "description": "An error"}
    return APIRouter(
        route_class=CookieRoute if with_cookie else GuardedRoute,
        tags=[tag],
        responses={"4XX": error, "5XX": error},
    )


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope[_CALLER]
    return caller


class GuardedRoute(APIRoute):
    with_cookie = False

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            caller = await authenticate(request, self.with_cookie)
            if self.body_field:
                request = await JSONRequest.read(request)
                # The body may have taken a long time to arrive.
                caller = caller.current()
            request.scope[_CALLER] = caller
            return await handle(request)

        return guarded


class CookieRoute(GuardedRoute):
    with_cookie = True


class JSONRequest(Request):
    """A request whose body has been read within the limit, and parsed."""

    _content = b""
    _parsed: Any = None

    @classmethod
    async def read(cls, original: Request) -> "JSONRequest":
        request = cls(original.scope, original.receive)
        # A page on another site can make a browser post a form, but never this type.
        if original.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise ApiError(
                "unsupported_media_type", "Send a JSON body with `Content-Type: application/json`."
            )
        request._content = await read_body(original, BODY_BYTES)
        try:
            # Unlike `json`, this refuses half a surrogate pair, which no file or process could be given.
            request._parsed = pydantic_core.from_json(
                request._content.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False
            )
        except ValueError as error:
            raise ApiError("invalid_json", f"The body is not valid JSON: {error}.") from None
        return request

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        return self._parsed


async def read_body(request: Request, most: int) -> bytes:
    size = f"{most // MIB} MiB" if most >= MIB else f"{most} bytes"
    too_large = ApiError("body_too_large", f"The body is over the limit of {size}.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise too_large
    return bytes(body)
