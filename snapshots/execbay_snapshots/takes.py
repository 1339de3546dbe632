"""A WorkspaceSnapshot's life: it is taken once, and then kept until it expires."""

import contextlib
import logging
from collections import Counter
from datetime import UTC, datetime, timedelta

import prometheus_client

from execbay_crds.executor_state import ExecutorState
from execbay_crds.reasons import Reason
from execbay_crds.snapshot import (
    STORED_AS_ANNOTATION,
    Failure,
    WorkspaceSnapshot,
    WorkspaceSnapshotStatus,
)
from execbay_crds.workspace import Workspace
from execbay_executor.protocol.archive import Piece
from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_kube.pods import Pod
from execbay_snapshots import statuses
from execbay_snapshots.failure import FailedError
from execbay_snapshots.quota import Quota
from execbay_snapshots.shelf import Index, Shelf
from execbay_snapshots.store import Store, shelf_name
from execbay_snapshots.transfers import Transfers
from execbay_snapshots.view import View, why_not_running

# These two are for what the API made. A declared snapshot waits, and stays, for as long as it takes.
_BEGIN_WITHIN = timedelta(minutes=10)
_FAILURES_KEPT = timedelta(hours=1)
_ATTEMPTS = 3
_LOOK_SECONDS = 2

_TAKEN = prometheus_client.Counter("execbay_snapshots", "Snapshots, by how their taking ended.", ["result"])
# An alert sees the first failure only in a series that began at 0.
for _result in ("Ready", *Failure):
    _TAKEN.labels(_result)

log = logging.getLogger(__name__)


class Takes:
    def __init__(
        self, cluster: Cluster, view: View, store: Store, transfers: Transfers, default_image: str
    ) -> None:
        self._cluster = cluster
        self._view = view
        self._store = store
        self._transfers = transfers
        self._default_image = default_image
        self._quota = Quota(view)
        self._interruptions: Counter[str] = Counter()

    async def settle(self, snapshot: WorkspaceSnapshot) -> float | None:
        """Returns the seconds until it needs another look."""
        now, metadata = datetime.now(UTC), snapshot.metadata
        end = _end_of(snapshot)
        if metadata.deletion_timestamp:
            return None
        if end and end <= now and snapshot.state != "Expired":
            return await self._expire(snapshot)
        if snapshot.is_settled:
            await self._write(snapshot, statuses.status_of(snapshot, snapshot.state, *snapshot.cause))
            return (end - now).total_seconds() if end and end > now else None
        # The cache may not yet have what the last pass wrote, and nothing is taken twice.
        found = await self._cluster.get(kinds.SNAPSHOT, metadata.namespace, metadata.name)
        if found is None or (snapshot := WorkspaceSnapshot.model_validate(found)).is_settled:
            return None
        try:
            await (self._recall(snapshot) if snapshot.stored_as else self._begin(snapshot, now))
        except FailedError as error:
            if error.reason == Failure.QUOTA_EXCEEDED and snapshot.spec.issuer is None:
                await self._write(
                    snapshot, statuses.status_of(snapshot, "Pending", error.reason, error.message)
                )
            else:
                await self._fail(snapshot, error)
        return _LOOK_SECONDS

    async def _expire(self, snapshot: WorkspaceSnapshot) -> float | None:
        metadata = snapshot.metadata
        if snapshot.state == "Ready" and await self._view.is_awaited(snapshot):
            return _LOOK_SECONDS
        if snapshot.spec.issuer:
            await self._cluster.delete(kinds.SNAPSHOT, metadata, only_if_unchanged=True)
        else:
            status = statuses.status_of(snapshot, "Expired", "Expired", "It has expired, and holds no bytes.")
            await self._cluster.write_status(kinds.SNAPSHOT, metadata, status.manifest(), if_unchanged=True)
        return None

    async def _recall(self, snapshot: WorkspaceSnapshot) -> None:
        """For one from a backup, or whose status was not written. Taking it again would lose it."""
        with contextlib.ExitStack() as kept:
            try:
                _, index = await self._store.open(snapshot, kept)
            except FailedError as error:
                await self._write(
                    snapshot, statuses.status_of(snapshot, "Pending", error.reason, error.message)
                )
            else:
                await self._write(snapshot, statuses.ready(snapshot, index, snapshot.stored_as or ""))

    async def _begin(self, snapshot: WorkspaceSnapshot, now: datetime) -> None:
        spec, begun_in = snapshot.spec, snapshot.status.container
        standing = await self._standing(snapshot)
        if standing is None and (spec.issuer or begun_in):
            raise FailedError(
                Failure.WORKSPACE_GONE, "The workspace was deleted before the snapshot was taken."
            )
        pod = await self._view.pod_of(standing) if standing else None
        # Another container lacks the changes to the system that this one had.
        if begun_in and (pod is None or pod.container_id != begun_in):
            raise FailedError(Failure.INTERRUPTED, "The container ended while the snapshot was being taken.")
        if standing and pod and (begun_in or pod.files_only or _is_set_up(standing)):
            with self._quota.place_for(snapshot, standing.workspace.spec.account):
                await self._take(snapshot, standing.workspace, pod, now)
            return
        cause = why_not_running(standing) if standing else f"There is no Workspace {spec.workspace} here."
        is_late = now - (snapshot.metadata.creation_timestamp or now) > _BEGIN_WITHIN
        is_hopeless = standing and (standing.has_no_files or (standing.wanted and standing.state == "Failed"))
        if spec.issuer and standing and (is_late or is_hopeless):
            raise FailedError(Failure.NO_POD, f"No pod of the workspace came up. {cause}")
        await self._write(snapshot, statuses.status_of(snapshot, "Pending", "WaitingForWorkspace", cause))

    async def _standing(self, snapshot: WorkspaceSnapshot) -> ExecutorState | None:
        key = (snapshot.metadata.namespace, snapshot.spec.workspace)
        if (standing := self._view.standing(*key)) is None and snapshot.spec.issuer:
            # The API may have seen a new workspace before this process did.
            found = await self._cluster.get(kinds.WORKSPACE, *key)
            if found and not found["metadata"].get("deletionTimestamp"):
                standing = ExecutorState(Workspace.model_validate(found), None, datetime.now(UTC))
        is_meant = standing and snapshot.may_be_of(standing.workspace.spec.account)
        return standing if is_meant else None

    async def _take(self, snapshot: WorkspaceSnapshot, workspace: Workspace, pod: Pod, now: datetime) -> None:
        account, metadata = workspace.spec.account, snapshot.metadata
        container = None if pod.files_only else pod.container_id
        taking = statuses.status_of(
            snapshot, "Taking", "Taking", "The snapshot is being taken.", account=account, container=container
        )
        await self._write(snapshot, taking)
        snapshot = snapshot.model_copy(update={"status": taking})
        place = shelf_name(account, workspace.metadata.name)
        shelf = self._store.shelf(metadata.namespace, place)
        try:
            with contextlib.ExitStack() as kept:
                likely = await self._likely_pieces(workspace, shelf, kept)
                listing, new = await self._transfers.take(pod, shelf, likely, kept)
                index = Index(
                    uid=metadata.uid,
                    workspace=workspace.metadata.name,
                    account=account,
                    image=self._image_of(workspace, pod),
                    workspace_image=workspace.spec.image,
                    claim=pod.claim_name,
                    template=workspace.spec.template,
                    taken_at=now,
                    new_bytes=sum(piece.size for piece in new.intersection(listing.pieces())),
                    listing=listing.encode().decode(),
                )
                stored_as = f"{place}/{await shelf.add(index, kept)}"
                change = {"metadata": {"annotations": {STORED_AS_ANNOTATION: stored_as}}}
                await self._cluster.patch(kinds.SNAPSHOT, metadata, change, if_unchanged=False)
                await self._write(snapshot, statuses.ready(snapshot, index, stored_as))
        except Exception as error:
            self._store.sweeps.wake((metadata.namespace, place))
            if not isinstance(error, FailedError):
                raise
            await self._fail(snapshot, error, may_repeat=error.reason == Failure.INTERRUPTED)
            return
        if new.difference(listing.pieces()):
            self._store.sweeps.wake((metadata.namespace, place))
        self._interruptions.pop(metadata.uid, None)
        _TAKEN.labels("Ready").inc()

    async def _likely_pieces(
        self, workspace: Workspace, shelf: Shelf, kept: contextlib.ExitStack
    ) -> set[Piece]:
        """Those of its latest snapshot, or else of the one that it started from."""
        namespace, origin = workspace.metadata.namespace, workspace.spec.from_
        own = [
            each for each in self._view.snapshots.grouped(namespace, workspace.metadata.name) if each.is_ready
        ]
        latest = max(own, key=lambda each: each.status.taken_at or datetime.now(UTC), default=None)
        if base := latest or (self._view.snapshots.get(namespace, origin.snapshot) if origin else None):
            with contextlib.suppress(FailedError):
                its_shelf, index = await self._store.open(base, kept)
                return set(index.contents.pieces()) if its_shelf is shelf else set()
        return set()

    def _image_of(self, workspace: Workspace, pod: Pod) -> str:
        """Never from the pod's own words, which the agent could forge."""
        system = workspace.status.system
        exact = (system.image if system else None) if pod.files_only else pod.image
        return exact or workspace.spec.image or self._default_image

    async def _fail(self, snapshot: WorkspaceSnapshot, error: FailedError, may_repeat: bool = False) -> None:
        metadata = snapshot.metadata
        log.warning("%s/%s: %r", metadata.namespace, metadata.name, error.message)
        self._interruptions[metadata.uid] += 1
        if not may_repeat or self._interruptions[metadata.uid] >= _ATTEMPTS:
            del self._interruptions[metadata.uid]
            await self._write(snapshot, statuses.status_of(snapshot, "Failed", error.reason, error.message))
            _TAKEN.labels(error.reason).inc()

    async def _write(self, snapshot: WorkspaceSnapshot, status: WorkspaceSnapshotStatus) -> None:
        if status.manifest() != snapshot.status.manifest():
            await self._cluster.write_status(kinds.SNAPSHOT, snapshot.metadata, status.manifest())


def _end_of(snapshot: WorkspaceSnapshot) -> datetime | None:
    failure = snapshot.status.condition("Stalled") if snapshot.spec.issuer else None
    ends = [snapshot.spec.expires_at, failure.last_transition_time + _FAILURES_KEPT if failure else None]
    return min(filter(None, ends), default=None)


def _is_set_up(standing: ExecutorState) -> bool:
    """What a failed `setup` left is worth saving too."""
    running = standing.workspace.status.condition("Running")
    return standing.running or (
        running is not None and running.reason in (Reason.SETUP_FAILED, Reason.SYSTEM_NOT_APPLIED)
    )
