"""`get_host(port)`: a preview that needs no record, since an SDK works its address out alone."""

from dataclasses import dataclass

from starlette.requests import HTTPConnection
from starlette.types import Receive, Scope, Send

from execbay_api.auth.caller import Caller
from execbay_api.auth.issuers import Issuers
from execbay_api.auth.principal import Principal, unauthorized
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.e2b.addresses import TRAFFIC_HEADER, Addresses
from execbay_api.e2b.entry import Entry, target_of
from execbay_api.e2b.failures import NotRunningError
from execbay_api.e2b.sandbox import Sandbox
from execbay_api.e2b.tokens import TRAFFIC
from execbay_api.features.ports.visitors import Visitors
from execbay_api.previews import door, headers
from execbay_api.previews.proxy import Proxy, Visit


@dataclass(frozen=True)
class Preview:
    entry: Entry
    addresses: Addresses
    issuers: Issuers
    visitors: Visitors
    proxy: Proxy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await door.show(self.proxy, lambda fields: self._admit(scope, fields), scope, receive, send)

    async def _admit(self, scope: Scope, fields: dict[bytes, bytes]) -> Visit:
        port, sandbox_id, _, has_own_origin = target_of(scope)
        if not (port and has_own_origin):
            message = "A sandbox's own server is shown only at its own host, which get_host(port) gives."
            raise ApiError(Code.FORBIDDEN, message)
        if (sandbox := await self.entry.directory.find(sandbox_id)) is None:
            raise NotRunningError
        origin = self.addresses.origin(port, sandbox_id)
        is_foreign = headers.is_foreign(scope["method"], fields, origin.encode())
        visitor = await self._visitor(sandbox, scope, fields, is_foreign)
        principal = visitor or self._maker(sandbox)
        self.entry.sign_in.authorizer.authorize(principal, sandbox.ref).require("ports")
        caller = await self.entry.enter(principal, sandbox, resumes=visitor is not None)

        def check(caller: Caller) -> None:
            caller.require("ports")
            if visitor is None:
                self._require_public(Sandbox(caller.workspace, sandbox.record))

        self.visitors.record_visit(caller, caller.name if visitor else "public", f"{port}-e2b", port)
        is_attended = fields.get(b"sec-fetch-user") == b"?1" or bool(
            visitor and b"sec-fetch-site" not in fields
        )
        mask = (sandbox.record.host_mask or "localhost:${PORT}").replace("${PORT}", str(port))
        return Visit(
            caller=caller,
            port=port,
            names=headers.Names(origin.encode(), f"http://{mask}".encode()),
            may_wake=visitor is not None and is_attended,
            is_attended=is_attended,
            with_cookies=not is_foreign,
            default_headers=[] if visitor else door.FOR_LINKS,
            check=lambda: check(caller.current()),
        )

    async def _visitor(
        self, sandbox: Sandbox, scope: Scope, fields: dict[bytes, bytes], is_foreign: bool
    ) -> Principal | None:
        if token := HTTPConnection(scope).headers.get(TRAFFIC_HEADER):
            return await self.entry.tokens.holder(TRAFFIC, sandbox, token)
        if key := door.visitors_key(fields, is_foreign):
            return await self.entry.sign_in.keys.authenticate(key)
        return None

    def _maker(self, sandbox: Sandbox) -> Principal:
        self._require_public(sandbox)
        if (maker := self.issuers.find(sandbox.workspace, sandbox.record.issuer)) is None:
            raise unauthorized("The key that made this sandbox has ended, and its public ports with it.")
        return maker.principal

    def _require_public(self, sandbox: Sandbox) -> None:
        if not sandbox.is_public(self.entry.view.account_of(sandbox.workspace)):
            message = "Send the sandbox's traffic_access_token as E2B-Traffic-Access-Token."
            raise ApiError(Code.FORBIDDEN, message)
