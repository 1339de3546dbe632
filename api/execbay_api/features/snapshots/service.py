import hashlib
import secrets
import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.executors.calls import IsOver
from execbay_api.executors.pod_finder import require_files
from execbay_api.features.snapshots.models import Snapshot, SnapshotList, SnapshotRequest
from execbay_crds.keys import Issuer
from execbay_crds.meta import GROUP, is_object_name
from execbay_crds.snapshot import PER_WORKSPACE, Failure, WorkspaceSnapshot, WorkspaceSnapshotSpec
from execbay_crds.workspace import Workspace
from execbay_kube.cache import Cache
from execbay_kube.cluster import KubeError

# Tells a retry from another request with the same Idempotency-Key.
_REQUEST_ANNOTATION = f"{GROUP}/request"
_LOOK_SECONDS = 1
_CODES: dict[str, Code] = {
    Failure.STORE_FULL: Code.DISK_FULL,
    Failure.DISK_FULL: Code.DISK_FULL,
    Failure.QUOTA_EXCEEDED: Code.QUOTA_EXCEEDED,
    Failure.RESTART_REQUIRED: Code.RESTART_REQUIRED,
    Failure.MISSING: Code.SNAPSHOT_NOT_FOUND,
}


class Snapshots:
    def __init__(
        self,
        view: WorkspaceView,
        reads: LiveReads,
        writes: Writes,
        snapshots: Cache[WorkspaceSnapshot],
        has_worker: bool,
    ) -> None:
        self._view = view
        self._reads = reads
        self._writes = writes
        self._snapshots = snapshots
        self._has_worker = has_worker

    async def take(
        self, caller: Caller, request: SnapshotRequest, is_over: IsOver, idempotency_key: str | None = None
    ) -> Snapshot:
        with audit.recording(caller, "snapshot.create") as what:
            caller.require("snapshots")
            snapshot = await self._create(caller, request, idempotency_key)
            what["name"] = snapshot.metadata.name
            snapshot = await self._await(snapshot, request.wait, is_over)
            caller.current()
            if snapshot.state == "Failed":
                raise failure(Code.SNAPSHOT_FAILED, *snapshot.cause)
        return Snapshot.of(snapshot)

    async def read(self, caller: Caller, name: str, wait: float, is_over: IsOver) -> Snapshot:
        snapshot = await self._await(await self.find(caller, name), wait, is_over)
        caller.current()
        return Snapshot.of(snapshot)

    def list_own(self, caller: Caller) -> SnapshotList:
        caller.require("snapshots")
        return _listed(self._snapshots.grouped(*caller.workspace_ref), caller.workspace)

    async def delete(self, caller: Caller, name: str) -> Snapshot:
        with audit.recording(caller, "snapshot.delete", name=name[:253]):
            snapshot = await self.find(caller, name)
            if not _is_of(snapshot, caller.workspace):
                raise ApiError(
                    Code.FORBIDDEN, "This workspace started from that snapshot, but it is another's."
                )
            return await self.remove(snapshot)

    async def remove(self, snapshot: WorkspaceSnapshot) -> Snapshot:
        if snapshot.spec.issuer is None:
            message = "That snapshot was made with kubectl or from Git, and can be removed only there."
            raise ApiError(Code.SNAPSHOT_DECLARED, message)
        if snapshot.is_ready and (
            forks := list(filter(snapshot.is_awaited_by, self._view.workspaces.values()))
        ):
            message = (
                f"{len(forks)} new workspaces still wait for its files. Try again once they have started."
            )
            raise ApiError(Code.SNAPSHOT_IN_USE, message)
        await self._writes.delete(_source_of(snapshot), self._snapshots, snapshot.metadata)
        return Snapshot.of(snapshot)

    async def find(self, caller: Caller, name: str) -> WorkspaceSnapshot:
        """One of the workspace's own, or the one that it started from."""
        caller.require("snapshots")
        workspace = caller.workspace

        def visible() -> WorkspaceSnapshot | None:
            found = self._snapshots.get(workspace.metadata.namespace, name)
            return found if found and (_is_of(found, workspace) or _is_origin(found, workspace)) else None

        # Another replica may have seen it turn ready before this one.
        if not ((found := visible()) and found.state == "Ready") and is_object_name(name):
            await self._reads.confirm_miss(caller.workspace_ref, self._snapshots, name=name)
        if (found := visible()) is None:
            raise not_found()
        return found

    def require_worker(self) -> None:
        if not self._has_worker:
            raise ApiError(
                Code.SNAPSHOTS_OFF, "Snapshots are turned off here, by the chart's snapshots.enabled."
            )

    async def _create(
        self, caller: Caller, request: SnapshotRequest, idempotency_key: str | None
    ) -> WorkspaceSnapshot:
        self.require_worker()
        workspace_ref, now = caller.workspace_ref, datetime.now(UTC).replace(microsecond=0)
        # A name is never the caller's choice, so that it can't show what others in the namespace have.
        name = f"{workspace_ref.name}-{request_id(caller, idempotency_key)}"
        fingerprint = hashlib.sha256(request.model_dump_json(exclude={"wait"}).encode()).hexdigest()[:16]
        if (found := self._snapshots.get(workspace_ref.namespace, name)) is None:
            self._require_room(caller.workspace)
            if caller.workspace.is_ephemeral:
                await self._reads.catch_up(workspace_ref, self._view.workspaces, self._view.executors)
                require_files(self._view.executor_state(caller.current().workspace))
            spec = WorkspaceSnapshotSpec(
                workspace=workspace_ref.name,
                description=request.description,
                expires_at=now + timedelta(seconds=request.expires_in) if request.expires_in else None,
                account=caller.workspace.spec.account,
                issuer=Issuer(name=caller.name, identity=caller.identity),
            )
            notes = {_REQUEST_ANNOTATION: fingerprint}
            metadata = {"namespace": workspace_ref.namespace, "name": name, "annotations": notes}
            try:
                created = await self._writes.create(workspace_ref, self._snapshots, metadata, spec)
                return WorkspaceSnapshot.model_validate(created)
            except KubeError as error:
                if error.status != 409:
                    raise
            found = await self.find(caller, name)
        if found.metadata.annotations.get(_REQUEST_ANNOTATION) != fingerprint:
            raise ApiError(Code.IDEMPOTENCY_CONFLICT, "This Idempotency-Key was used with another body.")
        return found

    def _require_room(self, workspace: Workspace) -> None:
        if (
            len(_listed(self._snapshots.grouped(*WorkspaceRef.of(workspace)), workspace).snapshots)
            >= PER_WORKSPACE
        ):
            message = f"A workspace may have {PER_WORKSPACE} snapshots, failed ones included. Delete one."
            raise ApiError(Code.QUOTA_EXCEEDED, message)

    async def _await(self, snapshot: WorkspaceSnapshot, seconds: float, is_over: IsOver) -> WorkspaceSnapshot:
        deadline, metadata = time.monotonic() + seconds, snapshot.metadata
        while True:
            if found := self._snapshots.get(metadata.namespace, metadata.name):
                snapshot = found
            elif seconds:
                await self._reads.confirm_miss(_source_of(snapshot), self._snapshots, name=metadata.name)
                if self._snapshots.get(metadata.namespace, metadata.name) is None:
                    raise ApiError(Code.SNAPSHOT_NOT_FOUND, "The snapshot was deleted, or has expired.")
                continue
            if snapshot.is_settled or (left := deadline - time.monotonic()) <= 0:
                return snapshot
            await self._view.change(_source_of(snapshot), min(left, _LOOK_SECONDS))
            if await is_over():
                deadline = 0


def request_id(caller: Caller, idempotency_key: str | None) -> str:
    """The same for a retry, on any replica."""
    facts = [caller.workspace.metadata.uid, caller.identity, idempotency_key or secrets.token_hex(16)]
    return hashlib.sha256("\0".join(facts).encode()).hexdigest()[:12]


def failure(otherwise: Code, reason: str, message: str) -> ApiError:
    return ApiError(_CODES.get(reason, otherwise), message)


def not_found() -> ApiError:
    return ApiError(Code.SNAPSHOT_NOT_FOUND, "No such snapshot. GET /v1/snapshots lists them.")


def require_ready(snapshot: WorkspaceSnapshot) -> None:
    if snapshot.expired(datetime.now(UTC)):
        raise ApiError(Code.SNAPSHOT_NOT_READY, "The snapshot has expired.")
    if snapshot.state != "Ready":
        raise ApiError(
            Code.SNAPSHOT_NOT_READY, f"The snapshot is {snapshot.state.lower()}. {snapshot.cause[1]}"
        )


def _listed(snapshots: Iterable[WorkspaceSnapshot], workspace: Workspace) -> SnapshotList:
    own = [each for each in snapshots if _is_of(each, workspace)]
    return SnapshotList(snapshots=[Snapshot.of(each) for each in sorted(own, key=_age, reverse=True)])


def _age(snapshot: WorkspaceSnapshot) -> tuple[datetime, datetime]:
    """Kubernetes keeps whole seconds."""
    now = datetime.now(UTC)
    return snapshot.metadata.creation_timestamp or now, snapshot.status.taken_at or now


def _is_of(snapshot: WorkspaceSnapshot, workspace: Workspace) -> bool:
    """Another account may have had the workspace's name before."""
    return (snapshot.spec.workspace, snapshot.account) == (workspace.metadata.name, workspace.spec.account)


def _is_origin(snapshot: WorkspaceSnapshot, workspace: Workspace) -> bool:
    origin = workspace.spec.from_
    is_named = origin is not None and origin.snapshot == snapshot.metadata.name
    return is_named and snapshot.is_open_to(workspace.spec.account)


def _source_of(snapshot: WorkspaceSnapshot) -> WorkspaceRef:
    return WorkspaceRef(snapshot.metadata.namespace, snapshot.spec.workspace)
