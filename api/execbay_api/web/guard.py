"""Routes that need a credential. It is checked before a byte of the body is read."""

from collections.abc import Callable, Coroutine
from typing import Any

import pydantic_core
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.core.errors import ApiError, ErrorReply
from execbay_api.core.limits import BODY_BYTES
from execbay_api.web.sign_in import authenticate, authenticate_owner
from execbay_executor.protocol.limits import MIB

_CALLER = "execbay.caller"
_JSON = "application/json"
# A browser sends at least one of these with every POST, and `curl -d` none.
_BROWSERS_HEADERS = ("origin", "sec-fetch-site", "referer")

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class GuardedRoute(APIRoute):
    async def sign_in(self, request: Request) -> Caller:
        return await authenticate(request)

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            return await self.serve(request, await self.sign_in(request), handle)

        return guarded

    async def serve(self, request: Request, caller: Caller, handle: Handler) -> Response:
        if self.body_field and (has_body(request) or self.body_field.field_info.is_required()):
            request = await JSONRequest.read(request)
            # The body may have taken a long time to arrive.
            caller = caller.current()
        request.scope[_CALLER] = caller
        return await handle(request)


class CookieRoute(GuardedRoute):
    """The file browser's cookie opens only these."""

    async def sign_in(self, request: Request) -> Caller:
        return await authenticate(request, with_cookie=True)


class OwnerRoute(GuardedRoute):
    async def sign_in(self, request: Request) -> Caller:
        return await authenticate_owner(request)

    async def serve(self, request: Request, caller: Caller, handle: Handler) -> Response:
        with audit.recording(caller, "owner.action", route=self.name) as what:
            what.update(request.path_params)
            return await super().serve(request, caller, handle)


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
        untyped = ApiError(
            "unsupported_media_type", "Send a JSON body with `Content-Type: application/json`."
        )
        is_typed = original.headers.get("content-type", "").partition(";")[0].strip().lower() == _JSON
        if not is_typed:
            # A page on another site can make a browser post a form, but never this type.
            if any(name in original.headers for name in _BROWSERS_HEADERS):
                raise untyped
            MutableHeaders(scope=original.scope)["content-type"] = _JSON
        request = cls(original.scope, original.receive)
        request._content = await read_body(original, BODY_BYTES)
        try:
            # Unlike `json`, this refuses half a surrogate pair, which no file or process could be given.
            request._parsed = pydantic_core.from_json(
                request._content.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False
            )
        except ValueError as error:
            invalid = ApiError("invalid_json", f"The body is not valid JSON: {error}.")
            raise (invalid if is_typed else untyped) from None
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
