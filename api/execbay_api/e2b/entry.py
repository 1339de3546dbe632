"""Lets a request in: to the control routes with an account's key, and into a sandbox with its token."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from starlette.requests import HTTPConnection
from starlette.types import Scope

from execbay_api.auth.attempts import Attempts
from execbay_api.auth.caller import AccountCaller, Caller
from execbay_api.auth.principal import Principal, unauthorized
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.e2b import tokens
from execbay_api.e2b.addresses import ACCESS_HEADER, TRAFFIC_HEADER, Target
from execbay_api.e2b.directory import Directory
from execbay_api.e2b.failures import NotRunningError
from execbay_api.e2b.lifetime import Lifetime
from execbay_api.e2b.sandbox import Sandbox
from execbay_api.e2b.tokens import ACCESS, TRAFFIC, Kind, Tokens
from execbay_api.web import observing, refusals
from execbay_api.web.sign_in import SignIn
from execbay_crds import keys

TARGET = "execbay.e2b_target"
# So many sandboxes are tried for a signature before other calls get their turn.
_BATCH = 100
_NO_ACCOUNTS_KEY = "The API key must be an account's: xa_…, or the same key as e2b_<hex>."
_E2BS_OWN_KEY = (
    "This looks like a key that E2B issued, and E2B's own keys don't work here. "
    "Use the key of an execbay account: its Secret has it as E2B_API_KEY."
)


@dataclass(frozen=True)
class Entry:
    sign_in: SignIn
    view: WorkspaceView
    reads: LiveReads
    directory: Directory
    tokens: Tokens
    lifetime: Lifetime
    _searches: Attempts = field(default_factory=lambda: Attempts(burst=20, interval=1))

    async def account(self, request: HTTPConnection) -> AccountCaller:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = request.headers.get("x-api-key") or (bearer if scheme.lower() == "bearer" else "")
        if keys.account_of(key := keys.from_e2b(given)) is None:
            raise unauthorized(_E2BS_OWN_KEY if re.fullmatch("e2b_[0-9a-f]{40}", given) else _NO_ACCOUNTS_KEY)
        principal = await self.sign_in.keys.authenticate(key)
        refusals.name_caller(request, principal.name, None)
        observing.count_call(request, self.sign_in.rate_limits, principal.identity)
        return self.sign_in.authorizer.authorize_account(principal)

    async def admit(self, request: HTTPConnection) -> Caller:
        """By the access token. A paused sandbox is resumed, if it was made to be."""
        return await self._by_token(request, ACCESS, request.headers.get(ACCESS_HEADER, ""))

    async def admit_without_resuming(self, request: HTTPConnection) -> Caller:
        return await self._by_token(request, ACCESS, request.headers.get(ACCESS_HEADER, ""), resumes=False)

    async def admit_traffic(self, request: HTTPConnection) -> Caller:
        """The traffic token will do too. Visitors hold that one, so no route with it may run their code."""
        if ACCESS_HEADER in request.headers:
            return await self.admit(request)
        return await self._by_token(request, TRAFFIC, request.headers.get(TRAFFIC_HEADER, ""))

    async def admit_signed(self, request: HTTPConnection, has_signed: Callable[[str], bool]) -> Caller:
        """`has_signed` tells whether an access token is the one that the URL was signed with."""
        if named := target_of(request.scope).sandbox_id:
            token = next(filter(has_signed, self.tokens.working(await self._find(named))), None)
        else:
            token = await self._search(request, has_signed)
        if token is None:
            raise unauthorized("The URL's signature is wrong, or its sandbox or its key has ended.")
        return await self._by_token(request, ACCESS, token)

    async def enter(self, principal: Principal, sandbox: Sandbox, resumes: bool) -> Caller:
        """The Caller's `current()` raises once the sandbox is paused, so no call that waits restarts it."""
        if sandbox.record.paused(datetime.now(UTC)):
            # Another replica may have only just resumed it.
            await self.reads.confirm_miss(sandbox.ref, self.view.workspaces)
            sandbox = await self._find(sandbox.id)
            may_resume = resumes and principal.account and sandbox.record.auto_resume
            if may_resume and sandbox.record.paused(datetime.now(UTC)):
                caller = self.sign_in.authorizer.authorize_account(principal)
                await self.lifetime.connect(caller, sandbox, sandbox.record.timeout)
            self._require_running(sandbox.id)
        confined = tokens.confined(principal, sandbox, lambda: self._require_running(sandbox.id))
        return self.sign_in.authorizer.authorize(confined, sandbox.ref)

    async def _by_token(
        self, request: HTTPConnection, kind: Kind, token: str, resumes: bool = True
    ) -> Caller:
        # After connect(), older SDKs send the token alone.
        if not (sandbox_id := target_of(request.scope).sandbox_id or tokens.sandbox_id_in(token)):
            raise unauthorized("Send the sandbox's access token as X-Access-Token.")
        sandbox = await self._find(sandbox_id)
        principal = await self.tokens.holder(kind, sandbox, token)
        refusals.name_caller(request, principal.name, sandbox.ref)
        # A token has the limits of a workspace's own key.
        observing.count_call(request, self.sign_in.rate_limits, f"{principal.identity}/{sandbox.id}")
        return await self.enter(principal, sandbox, resumes)

    async def _find(self, sandbox_id: str) -> Sandbox:
        if (sandbox := await self.directory.find(sandbox_id)) is None:
            raise NotRunningError
        return sandbox

    def _require_running(self, sandbox_id: str) -> None:
        sandbox = self.directory.get(sandbox_id)
        if sandbox is None or sandbox.record.paused(datetime.now(UTC)):
            raise NotRunningError(is_paused=sandbox is not None)

    async def _search(self, request: HTTPConnection, has_signed: Callable[[str], bool]) -> str | None:
        """Every sandbox is tried, and for anyone who asks, so misses are rationed."""
        client = request.client.host if request.client else ""
        if self._searches.wait(client, now := time.monotonic()):
            raise ApiError(Code.TOO_MANY_ATTEMPTS, "Too many wrong signatures came from this address.")
        self._searches.charge(client, now)
        for tried, sandbox in enumerate(self.directory.everyone(), 1):
            if token := next(filter(has_signed, self.tokens.working(sandbox)), None):
                self._searches.refund(client)
                return token
            if tried % _BATCH == 0:
                await asyncio.sleep(0)
        return None


def target_of(scope: Scope) -> Target:
    target: Target = scope[TARGET]
    return target
