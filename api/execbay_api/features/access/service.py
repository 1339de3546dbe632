import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from weakref import WeakValueDictionary

from execbay_api.auth.caller import Caller
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.in_flight import counted
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.executors.pod_finder import refusal
from execbay_api.features.access.models import AlreadyOpen, AlreadyRunning, Ask, Asked
from execbay_crds.access import AccessRequest, AccessRequestSpec, granted_hosts
from execbay_crds.duration import written
from execbay_crds.egress import covers
from execbay_crds.keys import Issuer
from execbay_kube.swap import ContendedError, compare_and_swap

PENDING = 20
WAIT_SECONDS = 120

_WAITS = 100
_ATTEMPTS = 3
_LOOK_SECONDS = 1


class Access:
    def __init__(self, view: WorkspaceView, reads: LiveReads, writes: Writes, lifetime: timedelta) -> None:
        self._view = view
        self._reads = reads
        self._writes = writes
        self._lifetime = lifetime
        self._asking: WeakValueDictionary[WorkspaceRef, asyncio.Lock] = WeakValueDictionary()
        self._waits: Counter[WorkspaceRef] = Counter()

    async def ask(self, caller: Caller, ask: Ask) -> tuple[Asked | AlreadyRunning | AlreadyOpen, bool]:
        """The second value tells whether a request was made."""
        await self._reads.catch_up(
            caller.workspace_ref, self._view.workspaces, self._view.executors, self._view.requests
        )
        standing = self._view.executor_state(caller.current().workspace)
        is_start, obstacle = ask.capability == "executor.start", standing.obstacle
        if obstacle and (is_start or not standing.available):
            raise refusal(obstacle, standing)
        if is_start and standing.wanted:
            return AlreadyRunning(), False
        if ask.host and (answer := self._opening(caller.current(), ask.host)):
            return answer, False
        async with self._asking.setdefault(caller.workspace_ref, asyncio.Lock()):
            request, is_new = await self._find_or_make(caller, ask)
        return Asked.of(request, datetime.now(UTC)), is_new

    async def list_own(
        self, caller: Caller, wait: float, is_over: Callable[[], Awaitable[bool]]
    ) -> list[Asked]:
        """Waits until a request that is pending now is no longer."""
        workspace_ref, deadline = caller.workspace_ref, time.monotonic() + wait
        if self._waits[workspace_ref] >= _WAITS:
            raise ApiError(
                Code.TOO_MANY_REQUESTS, f"{_WAITS} calls already wait for this workspace's requests."
            )
        with counted(self._waits, workspace_ref):
            # The request may have been made through another replica.
            await self._reads.catch_up(workspace_ref, self._view.requests)
            watched = pending = self._pending(caller)
            while watched and watched <= pending and time.monotonic() < deadline and not await is_over():
                expiry = min(ends_at for _, ends_at in watched) - datetime.now(UTC)
                await self._view.change(
                    workspace_ref, min(_LOOK_SECONDS, expiry.total_seconds(), deadline - time.monotonic())
                )
                pending = self._pending(caller.current())
        now = datetime.now(UTC)
        return [Asked.of(request, now) for request in reversed(self._own(caller.current()))]

    def all_of(self, workspace_ref: WorkspaceRef) -> list[AccessRequest]:
        """The oldest first."""
        requests = self._view.requests.grouped(*workspace_ref)
        return sorted(requests, key=lambda each: each.metadata.creation_timestamp or each.spec.expires_at)

    def _opening(self, caller: Caller, host: str) -> Asked | AlreadyOpen | None:
        """What makes a request for this host needless."""
        workspace, now = caller.workspace, datetime.now(UTC)
        if (allow := workspace.spec.egress.allow) is None:
            message = "The workspace has no allow-list, so every public host is open. No request was made."
            return AlreadyOpen(host=host, message=message)
        if any(covers(entry, host) for entry in allow):
            return AlreadyOpen(host=host, message=f"{host} is on the allow-list, so no request was made.")
        granted = granted_hosts(self.all_of(caller.workspace_ref), workspace.metadata.uid, now)
        if host in granted and granted[host].spec.requester.identity == caller.identity:
            return Asked.of(granted[host], now)
        if ends := [grant.ends_at for entry, grant in granted.items() if covers(entry, host)]:
            message = f"The owner has opened {host} for now, so no request was made."
            return AlreadyOpen(host=host, message=message, expires_at=max(ends))
        return None

    def _own(self, caller: Caller) -> list[AccessRequest]:
        return [
            each
            for each in self.all_of(caller.workspace_ref)
            if each.spec.requester.identity == caller.identity
        ]

    def _pending(self, caller: Caller) -> set[tuple[str, datetime]]:
        now = datetime.now(UTC)
        return {
            (each.metadata.uid, each.ends_at) for each in self._own(caller) if each.state(now) == "Pending"
        }

    async def _find_or_make(self, caller: Caller, ask: Ask) -> tuple[AccessRequest, bool]:
        workspace_ref = caller.workspace_ref

        async def find_or_make(own: list[AccessRequest]) -> tuple[AccessRequest, bool]:
            now = datetime.now(UTC)
            wish = (ask.capability, ask.ref, ask.host)
            same = [each for each in own if (each.spec.capability, each.spec.ref, each.host) == wish]
            if ask.host:
                # What a predecessor of the workspace has left opens nothing.
                same = [
                    each for each in same if each.metadata.controller_uid == caller.workspace.metadata.uid
                ]
            for request in same:
                if request.state(now) == "Pending" or request.grants(now) or request.awaits_start(now):
                    return request, False
            # Each credential has at most one request for a start, and no other's requests may block it.
            pending = sum(each.state(now) == "Pending" for each in self.all_of(workspace_ref))
            if pending >= PENDING and ask.capability != "executor.start":
                message = (
                    f"{PENDING} requests of this workspace wait for its owner. Ask again after an answer."
                )
                raise ApiError(Code.TOO_MANY_ACCESS_REQUESTS, message, {"Retry-After": "60"})
            return await self._make(caller, ask, same, now), True

        async def reread() -> list[AccessRequest]:
            await self._reads.catch_up(workspace_ref, self._view.requests)
            return self._own(caller)

        try:
            return await compare_and_swap(self._own(caller), find_or_make, reread, attempts=_ATTEMPTS)
        except ContendedError:
            raise ApiError(
                Code.CLUSTER_UNREACHABLE, "The request exists, but can't be read yet. Try again."
            ) from None

    async def _make(
        self, caller: Caller, ask: Ask, earlier: list[AccessRequest], now: datetime
    ) -> AccessRequest:
        workspace_ref = caller.workspace_ref
        # Replicas that are asked the same thing at once arrive at the same name, and only one makes it.
        facts = [caller.workspace.metadata.uid, caller.identity, ask.capability, ask.ref or ask.host]
        digest = hashlib.sha256(repr([*facts, *(each.metadata.uid for each in earlier)]).encode()).hexdigest()
        spec = AccessRequestSpec(
            workspace=workspace_ref.name,
            capability=ask.capability,
            ref=ask.ref,
            host=ask.host,
            reason=ask.reason,
            requester=Issuer(name=caller.name, identity=caller.identity),
            duration=written(ask.duration),
            expires_at=now.replace(microsecond=0) + self._lifetime,
        )
        metadata = caller.workspace.child_metadata(f"{workspace_ref.name}-{digest[:10]}")
        return AccessRequest.model_validate(
            await self._writes.create(workspace_ref, self._view.requests, metadata, spec)
        )
