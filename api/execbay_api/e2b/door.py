"""Hands each of this door's requests to the part that it is for, and all others on."""

from collections.abc import Mapping
from dataclasses import dataclass

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.e2b import failures
from execbay_api.e2b.addresses import Addresses
from execbay_api.e2b.entry import TARGET
from execbay_api.e2b.inside import connect
from execbay_crds.keys import E2B_PATH


@dataclass(frozen=True)
class Door:
    others: ASGIApp
    addresses: Addresses
    # By the port in whose place each answers; None for the control routes.
    parts: Mapping[int | None, ASGIApp]
    preview: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.others(scope, receive, send)
        # Of a header that comes twice the first counts, as it does behind this door.
        fields = dict(reversed(scope["headers"]))
        if (target := self.addresses.target(scope["raw_path"], scope["query_string"], fields)) is None:
            app = _misdirected if self.addresses.lacks_prefix(scope["raw_path"], fields) else self.others
            return await app(scope, receive, send)
        scope[TARGET] = target
        scope["path"] = scope["path"].removeprefix(target.prefix)
        return await self.parts.get(target.port, self.preview)(scope, receive, send)


async def _misdirected(scope: Scope, receive: Receive, send: Send) -> None:
    """Not a 404, which `kill` would take to mean that the sandbox is gone."""
    message = f"E2B's SDKs are served under {E2B_PATH}. End both E2B_API_URL and E2B_SANDBOX_URL with that."
    request = Request(scope)
    render = connect.failure if "connect-protocol-version" in request.headers else failures.reply
    await render(request, ApiError(Code.INVALID_REQUEST, message))(scope, receive, send)
