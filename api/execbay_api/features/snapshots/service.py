"""What a workspace's key does with its snapshots, and an account's key with all of the account's."""

import hashlib
import secrets
from datetime import UTC, datetime

from execbay_api.auth import audit
from execbay_api.auth.caller import AccountCaller, Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.executors.calls import IsOver
from execbay_api.features.snapshots.models import Snapshot, SnapshotList, SnapshotRequest
from execbay_api.features.snapshots.records import SnapshotRecords, failure, require_ready
from execbay_crds.meta import GROUP
from execbay_crds.snapshot import Failure, WorkspaceSnapshot
from execbay_crds.workspace import Workspace

_FOR_A_FORK_ANNOTATION = f"{GROUP}/for-a-fork"
# It expires only if the call that took it dies.
_FOR_A_FORK = SnapshotRequest(description="Taken for a fork", expires_in=3600)


class Snapshots:
    def __init__(self, records: SnapshotRecords) -> None:
        self.records = records

    async def take(
        self,
        caller: Caller,
        request: SnapshotRequest,
        is_over: IsOver,
        idempotency_key: str | None = None,
        notes: dict[str, str] | None = None,
    ) -> Snapshot:
        with audit.recording(caller, "snapshot.create") as what:
            caller.require("snapshots")
            what["name"] = name = _name_for(caller, idempotency_key)
            snapshot = await self.records.create(caller, name, request, notes or {})
            snapshot = await self.records.await_end(snapshot, request.wait, is_over)
            caller.current()
            if snapshot.state == "Failed":
                if snapshot.cause[0] == Failure.QUOTA_EXCEEDED:
                    # As if this replica had refused it.
                    await self.records.delete(snapshot)
                raise failure(Code.SNAPSHOT_FAILED, *snapshot.cause)
        return Snapshot.of(snapshot)

    async def begin_for_a_fork(self, caller: Caller, retry_id: str) -> WorkspaceSnapshot:
        """It needs no permission, since only workspaces of the same template are made from it."""
        notes = {_FOR_A_FORK_ANNOTATION: "true"}
        with audit.recording(caller, "snapshot.create", name=(name := _name_for(caller, retry_id))):
            return await self.records.create(caller, name, _FOR_A_FORK, notes)

    async def read(self, caller: Caller | AccountCaller, name: str, wait: float, is_over: IsOver) -> Snapshot:
        snapshot = await self.records.await_end(await self.find(caller, name), wait, is_over)
        caller.current()
        return Snapshot.of(snapshot)

    def list_own(self, caller: Caller | AccountCaller) -> SnapshotList:
        if isinstance(caller, AccountCaller):
            return _listed(self.records.of_account(caller.account))
        caller.require("snapshots")
        return self.list_of(caller.workspace)

    def list_of(self, workspace: Workspace) -> SnapshotList:
        """For a door that has decided who may look."""
        return _listed(self.records.of_workspace(workspace) + self._foreign_origin(workspace))

    def _foreign_origin(self, workspace: Workspace) -> list[WorkspaceSnapshot]:
        """Not one that a fork took, which is about to go."""
        origin = workspace.spec.from_
        found = self.records.cache.get(workspace.metadata.namespace, origin.snapshot) if origin else None
        if found is None or found.is_of(workspace) or is_for_a_fork(found):
            return []
        return [found] if _is_origin(found, workspace) else []

    async def delete(self, caller: Caller | AccountCaller, name: str) -> Snapshot:
        if isinstance(caller, AccountCaller):
            snapshot = await self.find(caller, name)
            with audit.recording_for(caller, snapshot.spec.workspace, "snapshot.delete", name=name):
                await self.records.delete(snapshot)
            return Snapshot.of(snapshot)
        with audit.recording(caller, "snapshot.delete", name=name[:253]):
            if not (snapshot := await self.find(caller, name)).is_of(caller.workspace):
                raise ApiError(Code.FORBIDDEN, "This workspace started from it, but it is another's.")
            await self.records.delete(snapshot)
        return Snapshot.of(snapshot)

    async def find(self, caller: Caller | AccountCaller, name: str) -> WorkspaceSnapshot:
        """One of the account's; or one of the workspace's own, or the one that it started from."""
        if isinstance(caller, AccountCaller):
            account = caller.account.metadata
            return await self.records.find(account.namespace, name, lambda each: each.account == account.name)
        caller.require("snapshots")
        workspace = caller.workspace
        return await self.records.find(
            workspace.metadata.namespace,
            name,
            lambda each: each.is_of(workspace) or _is_origin(each, workspace),
        )

    async def to_start_from(self, caller: AccountCaller, name: str) -> WorkspaceSnapshot:
        snapshot = await self.find(caller, name)
        self.records.require_worker()
        if is_for_a_fork(snapshot):
            raise ApiError(Code.SNAPSHOT_NOT_READY, "That snapshot serves only the fork that took it.")
        require_ready(snapshot)
        return snapshot


def is_for_a_fork(snapshot: WorkspaceSnapshot) -> bool:
    return _FOR_A_FORK_ANNOTATION in snapshot.metadata.annotations


def request_id(caller: Caller, idempotency_key: str | None) -> str:
    """The same for a retry, on any replica."""
    facts = [caller.workspace.metadata.uid, caller.identity, idempotency_key or secrets.token_hex(16)]
    return hashlib.sha256("\0".join(facts).encode()).hexdigest()[:12]


def _name_for(caller: Caller, idempotency_key: str | None) -> str:
    """Never the caller's choice, so that it can't show what others in the namespace have."""
    return f"{caller.workspace_ref.name}-{request_id(caller, idempotency_key)}"


def _listed(own: list[WorkspaceSnapshot]) -> SnapshotList:
    return SnapshotList(snapshots=[Snapshot.of(each) for each in sorted(own, key=_age, reverse=True)])


def _age(snapshot: WorkspaceSnapshot) -> tuple[datetime, datetime]:
    """Kubernetes keeps whole seconds."""
    now = datetime.now(UTC)
    return snapshot.metadata.creation_timestamp or now, snapshot.status.taken_at or now


def _is_origin(snapshot: WorkspaceSnapshot, workspace: Workspace) -> bool:
    origin = workspace.spec.from_
    is_named = origin is not None and origin.snapshot == snapshot.metadata.name
    return is_named and snapshot.is_open_to(workspace.spec.account)
