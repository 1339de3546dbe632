"""Registration, tokens and revocation. The SDK's handlers speak the protocol."""

from collections.abc import Awaitable, Callable
from typing import Any, cast

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.provider import OAuthAuthorizationServerProvider
from mcp.server.auth.routes import cors_middleware
from mcp.server.auth.settings import ClientRegistrationOptions
from starlette.routing import Route
from starlette.types import Message

from execbay_api.features.oauth.errors import OAuthError
from execbay_api.features.oauth.exchange import Exchange
from execbay_api.mcp.oauth.provider import Provider
from execbay_api.web.bodies import read_body
from execbay_executor.protocol.limits import KIB

REGISTER_PATH = "/api/oauth/register"
TOKEN_PATH = "/api/oauth/token"
REVOKE_PATH = "/api/oauth/revoke"

_BODY_BYTES = 16 * KIB
_FORM = "application/x-www-form-urlencoded"
_METHODS = ["POST", "OPTIONS"]

_Handler = Callable[[Request], Awaitable[Response]]
_SDKProvider = OAuthAuthorizationServerProvider[Any, Any, Any]


def routes(exchange: Exchange) -> list[Route]:
    async def register(request: Request) -> Response:
        provider = cast(_SDKProvider, Provider(exchange, {}))
        return await RegistrationHandler(provider, ClientRegistrationOptions(enabled=True)).handle(request)

    def with_a_form(kind: type[TokenHandler | RevocationHandler]) -> _Handler:
        async def handle(request: Request) -> Response:
            if not request.headers.get("content-type", "").lower().startswith(_FORM):
                raise OAuthError("invalid_request", f"Send the fields as {_FORM}.")
            form = {name: str(value) for name, value in (await request.form()).items()}
            provider = Provider(exchange, form)
            response: Response = await kind(cast(_SDKProvider, provider), provider).handle(request)
            return response

        return handle

    handlers = {
        REGISTER_PATH: register,
        TOKEN_PATH: with_a_form(TokenHandler),
        REVOKE_PATH: with_a_form(RevocationHandler),
    }
    return [
        Route(path, cors_middleware(_bounded(handler), _METHODS), methods=_METHODS, include_in_schema=False)
        for path, handler in handlers.items()
    ]


def _bounded(handler: _Handler) -> _Handler:
    async def handle(request: Request) -> Response:
        body = await read_body(request, _BODY_BYTES)

        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        try:
            response = await handler(Request(request.scope, replay))
        except OAuthError as error:
            response = JSONResponse({"error": error.name, "error_description": error.message}, error.status)
        response.headers["Cache-Control"] = "no-store"
        return response

    return handle
