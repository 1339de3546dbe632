"""All that waits for an account's owners: access requests, and changes to Hosts tables."""

import asyncio
from datetime import UTC, datetime
from typing import NamedTuple

from cachetools import LRUCache, TTLCache

from execbay_api.auth.authorizer import Authorizer
from execbay_api.auth.caller import AccountCaller
from execbay_api.cluster.caches import account_name
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef, WorkspaceRef
from execbay_api.features.owner import OwnerActions
from execbay_api.features.targets.service import Targets
from execbay_crds.access import AccessRequest
from execbay_crds.hosts import Hosts
from execbay_crds.workspace import Workspace
from execbay_executor.system.tasks import in_background

SHOWN_REQUESTS = 100

_REMEMBERED = 10_000
_LOOKS_AT_ONCE = 4
_PAUSE_SECONDS = 2
_PATIENCE_SECONDS = 0.5


class WaitingRequest(NamedTuple):
    request: AccessRequest
    # Why approving it would do nothing.
    futility: str | None


class WaitingTable(NamedTuple):
    workspace_ref: WorkspaceRef
    # The digest of the accepted table that it was found to differ from.
    differs_from: str


class Inbox:
    """Requests are in the caches. A table is in a pod's files, so what the last look found is remembered."""

    def __init__(
        self, view: WorkspaceView, authorizer: Authorizer, owner: OwnerActions, targets: Targets
    ) -> None:
        self._view = view
        self._authorizer = authorizer
        self._owner = owner
        self._targets = targets
        self._tables: LRUCache[str, WaitingTable] = LRUCache(_REMEMBERED)
        self._rounds: dict[str, asyncio.Task[None]] = {}
        self._just_looked: TTLCache[str, bool] = TTLCache(_REMEMBERED, _PAUSE_SECONDS)

    def count(self, caller: AccountCaller) -> int:
        return len(self._pending(caller)) + len(self.tables(caller))

    def requests(self, caller: AccountCaller) -> list[WaitingRequest]:
        """The oldest first, so that a new one moves none."""
        pending = sorted(
            self._pending(caller),
            key=lambda each: (each[1].metadata.creation_timestamp, each[1].metadata.name),
        )
        return [
            WaitingRequest(request, self._owner.futility(workspace, request))
            for workspace, request in pending[:SHOWN_REQUESTS]
        ]

    def tables(self, caller: AccountCaller) -> list[WaitingTable]:
        return sorted(
            table
            for uid, table in self._tables.items()
            if (workspace := self._own(caller, table.workspace_ref))
            and workspace.metadata.uid == uid
            and self._accepted(workspace).digest == table.differs_from
        )

    async def look_for_tables(self, caller: AccountCaller) -> None:
        """Only where a pod is up, and not as activity. A long round goes on in the background."""
        uid = caller.account.metadata.uid
        if uid not in self._rounds and uid not in self._just_looked:
            self._rounds[uid] = in_background(self._round(caller))
            await asyncio.wait([self._rounds[uid]], timeout=_PATIENCE_SECONDS)

    async def _round(self, caller: AccountCaller) -> None:
        async def look_at_the_next() -> None:
            for workspace in with_a_pod:
                await self._look(caller, workspace)

        with_a_pod = (
            each
            for each in self._view.workspaces_of(caller.account)
            if self._view.pod(each) or self._view.pod(each, files_only=True)
        )
        try:
            await asyncio.gather(*(look_at_the_next() for _ in range(_LOOKS_AT_ONCE)))
        finally:
            del self._rounds[caller.account.metadata.uid]
            self._just_looked[caller.account.metadata.uid] = True

    async def _look(self, caller: AccountCaller, workspace: Workspace) -> None:
        workspace_ref, accepted = WorkspaceRef.of(workspace), self._accepted(workspace)
        try:
            is_pending = await self._targets.is_pending(
                self._authorizer.authorize(caller.principal, workspace_ref)
            )
        except ApiError:
            return
        if is_pending:
            self._tables[workspace.metadata.uid] = WaitingTable(workspace_ref, accepted.digest)
        elif is_pending is False:
            self._tables.pop(workspace.metadata.uid, None)

    def _accepted(self, workspace: Workspace) -> Hosts:
        return table.hosts if (table := self._targets.table(workspace)) else Hosts()

    def _pending(self, caller: AccountCaller) -> list[tuple[Workspace, AccessRequest]]:
        now = datetime.now(UTC)
        return [
            (workspace, each)
            for each in self._view.requests.values()
            if each.state(now) == "Pending"
            and (workspace := self._own(caller, WorkspaceRef(each.metadata.namespace, each.spec.workspace)))
            and each.spec.requester.identity in self._view.credentials(workspace).holders(now)
        ]

    def _own(self, caller: AccountCaller, workspace_ref: WorkspaceRef) -> Workspace | None:
        namespace, account = AccountRef.of(caller.account)
        workspace = self._view.workspace(workspace_ref) if workspace_ref.namespace == namespace else None
        return workspace if workspace and account_name(workspace) == account else None
