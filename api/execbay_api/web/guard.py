"""Routes that need a credential. It is checked before a byte of the body is read."""

from collections.abc import Callable, Coroutine
from typing import Any

import pydantic_core
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from execbay_api import audit
from execbay_api.auth.caller import Caller
from execbay_api.errors import ApiError, ErrorReply
from execbay_api.web.sign_in import authenticate, authenticate_owner
from execbay_executor.protocol.limits import MIB

BODY_BYTES = 4 * MIB

_CALLER = "execbay.caller"


class GuardedRoute(APIRoute):
    async def sign_in(self, request: Request) -> Caller:
        return await authenticate(request)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            caller = await self.sign_in(request)
            if self.body_field and (has_body(request) or self.body_field.field_info.is_required()):
                request = await JSONRequest.read(request)
                # The body may have taken a long time to arrive.
                caller = caller.current()
            request.scope[_CALLER] = caller
            return await handle(request)

        return guarded


class CookieRoute(GuardedRoute):
    """The file browser's cookie opens only these."""

    async def sign_in(self, request: Request) -> Caller:
        return await authenticate(request, with_cookie=True)


class OwnerRoute(GuardedRoute):
    async def sign_in(self, request: Request) -> Caller:
        return await authenticate_owner(request)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def recorded(request: Request) -> Response:
            with audit.recording(await self.sign_in(request), "owner.action", route=self.name) as what:
                what.update(request.path_params)
                return await handle(request)

        return recorded


def guarded_router(tag: str, route_class: type[GuardedRoute] = GuardedRoute) -> APIRouter:
    error = {"model": ErrorReply, "description": "An error"}
    return APIRouter(route_class=route_class, tags=[tag], responses={"4XX": error, "5XX": error})


async def admit(request: Request) -> None:
    """For a route that is not FastAPI's."""
    request.scope[_CALLER] = await authenticate(request)


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope[_CALLER]
    return caller


def has_body(request: Request) -> bool:
    return request.headers.get("content-length", "0") != "0" or "transfer-encoding" in request.headers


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
