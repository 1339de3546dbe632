"""The WorkspaceSnapshots as this replica sees them, and its writes to them. It checks no permission."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from execbay_api.auth.caller import Caller
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.executors.calls import IsOver
from execbay_api.executors.pod_finder import require_files
from execbay_api.features.snapshots.models import SnapshotRequest
from execbay_crds.account import Account
from execbay_crds.keys import Issuer
from execbay_crds.meta import GROUP, is_object_name, rfc3339
from execbay_crds.snapshot import (
    PER_WORKSPACE,
    Failure,
    WorkspaceSnapshot,
    WorkspaceSnapshotSpec,
    limit_reached,
)
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster, KubeError, unless_overtaken

# Tells a retry from another request with the same Idempotency-Key.
_REQUEST_ANNOTATION = f"{GROUP}/request"
_LOOK_SECONDS = 1
_LAG_SECONDS = 0.15
_CODES: dict[str, Code] = {
    Failure.STORE_FULL: Code.DISK_FULL,
    Failure.DISK_FULL: Code.DISK_FULL,
    Failure.QUOTA_EXCEEDED: Code.QUOTA_EXCEEDED,
    Failure.RESTART_REQUIRED: Code.RESTART_REQUIRED,
    Failure.MISSING: Code.SNAPSHOT_NOT_FOUND,
}


@dataclass(frozen=True)
class SnapshotRecords:
    cluster: Cluster
    view: WorkspaceView
    reads: LiveReads
    writes: Writes
    cache: Cache[WorkspaceSnapshot]
    has_worker: bool

    def of_workspace(self, workspace: Workspace) -> list[WorkspaceSnapshot]:
        return [each for each in self.cache.grouped(*WorkspaceRef.of(workspace)) if each.is_of(workspace)]

    def of_account(self, account: Account) -> list[WorkspaceSnapshot]:
        owner = (account.metadata.namespace, account.metadata.name)
        return [each for each in self.cache.values() if (each.metadata.namespace, each.account) == owner]

    def used_by(self, account: Account) -> int:
        return sum(each.counts for each in self.of_account(account))

    def require_worker(self) -> None:
        if not self.has_worker:
            raise ApiError(Code.SNAPSHOTS_OFF, "The chart's snapshots.enabled has turned snapshots off.")

    async def find(
        self, namespace: str, name: str, is_visible: Callable[[WorkspaceSnapshot], bool]
    ) -> WorkspaceSnapshot:
        """One that is another's is refused as one that does not exist, and after the same read."""

        def visible() -> WorkspaceSnapshot | None:
            found = self.cache.get(namespace, name)
            return found if found and is_visible(found) else None

        # Another replica may have seen it turn ready before this one.
        if not ((found := visible()) and found.is_ready) and is_object_name(name):
            await self.reads.confirm_miss(WorkspaceRef(namespace, ""), self.cache, name=name)
        if (found := visible()) is None:
            raise not_found()
        return found

    async def create(
        self, caller: Caller, name: str, request: SnapshotRequest, notes: dict[str, str]
    ) -> WorkspaceSnapshot:
        """Or returns the one that an earlier attempt has made."""
        self.require_worker()
        workspace, now = caller.workspace, datetime.now(UTC).replace(microsecond=0)
        namespace = workspace.metadata.namespace
        fingerprint = hashlib.sha256(request.model_dump_json(exclude={"wait"}).encode()).hexdigest()[:16]
        if (found := self.cache.get(namespace, name)) is None:
            if workspace.is_ephemeral:
                await self.reads.catch_up(caller.workspace_ref, self.view.workspaces, self.view.executors)
                require_files(self.view.executor_state(caller.current().workspace))
            # Another replica may just have deleted one.
            await self.view.until(
                caller.workspace_ref, lambda: not self._lack_of_room(workspace), _LAG_SECONDS
            )
            if lack := self._lack_of_room(workspace):
                raise ApiError(Code.QUOTA_EXCEEDED, lack)
            spec = WorkspaceSnapshotSpec(
                workspace=workspace.metadata.name,
                description=request.description,
                expires_at=now + timedelta(seconds=request.expires_in) if request.expires_in else None,
                account=workspace.spec.account,
                issuer=Issuer(name=caller.name, identity=caller.identity),
            )
            notes = notes | {_REQUEST_ANNOTATION: fingerprint}
            metadata = {"namespace": namespace, "name": name, "annotations": notes}
            try:
                created = await self.writes.create(caller.workspace_ref, self.cache, metadata, spec)
                return WorkspaceSnapshot.model_validate(created)
            except KubeError as error:
                if error.status == 403 and "exceeded quota" in error.message:
                    raise ApiError(Code.QUOTA_EXCEEDED, error.message[:1000]) from None
                if error.status != 409:
                    raise
            found = await self.find(namespace, name, lambda each: each.is_of(workspace))
        if found.metadata.annotations.get(_REQUEST_ANNOTATION) != fingerprint:
            raise ApiError(Code.IDEMPOTENCY_CONFLICT, "This Idempotency-Key was used with another body.")
        return found

    async def await_end(
        self, snapshot: WorkspaceSnapshot, seconds: float, is_over: IsOver
    ) -> WorkspaceSnapshot:
        """Returns it as it is when it has settled, or when the wait is over."""
        deadline, metadata = time.monotonic() + seconds, snapshot.metadata
        while True:
            if found := self.cache.get(metadata.namespace, metadata.name):
                snapshot = found
            elif seconds:
                await self.reads.confirm_miss(_source_of(snapshot), self.cache, name=metadata.name)
                if self.cache.get(metadata.namespace, metadata.name) is None:
                    raise ApiError(Code.SNAPSHOT_NOT_FOUND, "The snapshot was deleted, or has expired.")
                continue
            if snapshot.is_settled or (left := deadline - time.monotonic()) <= 0:
                return snapshot
            await self.view.change(_source_of(snapshot), min(left, _LOOK_SECONDS))
            if await is_over():
                deadline = 0

    async def delete(self, snapshot: WorkspaceSnapshot) -> None:
        if snapshot.spec.issuer is None:
            message = "That snapshot was made with kubectl or from Git, and can be removed only there."
            raise ApiError(Code.SNAPSHOT_DECLARED, message)
        if self._is_awaited(snapshot):
            raise ApiError(
                Code.SNAPSHOT_IN_USE, "A new workspace waits for its files. Try again once it runs."
            )
        await self.writes.delete(_source_of(snapshot), self.cache, snapshot.metadata)

    async def let_go(self, snapshot: WorkspaceSnapshot) -> None:
        """It goes as soon as no new workspace waits for it."""
        with unless_overtaken():
            change = {"spec": {"expiresAt": rfc3339(datetime.now(UTC))}}
            await self.cluster.patch(kinds.SNAPSHOT, snapshot.metadata, change, if_unchanged=False)
        if not self._is_awaited(snapshot):
            await self.writes.await_deletion(_source_of(snapshot), self.cache, snapshot.metadata.name)

    def _is_awaited(self, snapshot: WorkspaceSnapshot) -> bool:
        return snapshot.counts and any(map(snapshot.is_awaited_by, self.view.workspaces.values()))

    def _lack_of_room(self, workspace: Workspace) -> str | None:
        """Two replicas may both find a last place. The worker then fails one of the two."""
        account = self.view.accounts.get(workspace.metadata.namespace, workspace.spec.account or "")
        if account and self.used_by(account) >= account.spec.limits.snapshots:
            return limit_reached(account.spec.limits.snapshots)
        if len(self.of_workspace(workspace)) >= PER_WORKSPACE:
            return f"A workspace may have {PER_WORKSPACE} snapshots, failed ones included. Delete one."
        return None


def failure(otherwise: Code, reason: str, message: str) -> ApiError:
    return ApiError(_CODES.get(reason, otherwise), message)


def not_found() -> ApiError:
    return ApiError(Code.SNAPSHOT_NOT_FOUND, "No such snapshot. GET /v1/snapshots lists them.")


def require_ready(snapshot: WorkspaceSnapshot) -> None:
    if snapshot.expired(datetime.now(UTC)):
        raise ApiError(Code.SNAPSHOT_NOT_READY, "The snapshot has expired.")
    if not snapshot.is_ready:
        message = f"The snapshot is {snapshot.state.lower()}. {snapshot.cause[1]}"
        raise ApiError(Code.SNAPSHOT_NOT_READY, message)


def _source_of(snapshot: WorkspaceSnapshot) -> WorkspaceRef:
    return WorkspaceRef(snapshot.metadata.namespace, snapshot.spec.workspace)
