"""Streamable HTTP as clients really speak it, put right before the SDK sees it."""

import contextlib

import pydantic_core
from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.routing import Match, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.mcp.oauth.admission import Admission
from execbay_api.mcp.origins import Origins
from execbay_api.web.bodies import JSONRequest
from execbay_api.web.guard import set_caller

_JSON = "application/json"
_EVENTS = "text/event-stream"


class MCPRoute(Route):
    """Every method, with or without a slash at the end."""

    def __init__(self, admission: Admission, origins: Origins, app: ASGIApp) -> None:
        super().__init__("/mcp", _Lenient(admission, origins, app), include_in_schema=False)

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return super().matches({**scope, "path": "/mcp"} if scope["path"] == "/mcp/" else scope)


class _Lenient:
    def __init__(self, admission: Admission, origins: Origins, app: ASGIApp) -> None:
        self._admission = admission
        self._origins = origins
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        self._origins.require(request.headers.getlist("origin"))
        if request.method != "POST":
            message = "MCP takes only POST: it has no stream to open, and no session to end."
            raise ApiError(Code.METHOD_NOT_ALLOWED, message, {"Allow": "POST"})
        set_caller(request, await self._admission.admit(request))
        unread = [await _body_of(request)]

        async def replay() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        accepted = ",".join(request.headers.getlist("accept")).lower()
        only_events = _EVENTS in accepted and _JSON not in accepted and "*/*" not in accepted
        headers = MutableHeaders(scope=scope)
        headers.update({"accept": f"{_JSON}, {_EVENTS}", "content-type": _JSON})
        await self._app(scope, replay, _as_an_event(send) if only_events else send)


async def _body_of(request: Request) -> bytes:
    try:
        read = await JSONRequest.read(request)
    except ApiError as error:
        if error.code != Code.INVALID_JSON:
            raise
        return b""  # The SDK answers with JSON-RPC's own parse error.
    match message := await read.json():
        # Some clients pass a model's arguments on as JSON text, or write none as "" or [].
        case {"params": {"arguments": str() | [] as arguments}}:
            with contextlib.suppress(ValueError):
                message["params"]["arguments"] = pydantic_core.from_json(str(arguments or "{}"))
    return pydantic_core.to_json(message)


def _as_an_event(send: Send) -> Send:
    """The SDK sends a JSON reply in one piece."""
    is_wrapped = False

    async def wrapping(message: Message) -> None:
        nonlocal is_wrapped
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            if is_wrapped := message["status"] == 200 and headers.get("content-type", "").startswith(_JSON):
                headers["content-type"] = _EVENTS
                del headers["content-length"]
        elif is_wrapped:
            message = {**message, "body": b"event: message\ndata: %b\n\n" % message["body"]}
        await send(message)

    return wrapping
