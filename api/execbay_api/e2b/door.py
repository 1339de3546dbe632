"""Hands each of this door's requests to the part that it is for, and all others on."""

from collections.abc import Mapping
from dataclasses import dataclass

from starlette.types import ASGIApp, Receive, Scope, Send

from execbay_api.e2b.addresses import Addresses
from execbay_api.e2b.entry import TARGET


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
            return await self.others(scope, receive, send)
        scope[TARGET] = target
        scope["path"] = scope["path"].removeprefix(target.prefix)
        return await self.parts.get(target.port, self.preview)(scope, receive, send)
