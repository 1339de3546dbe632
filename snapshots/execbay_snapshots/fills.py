"""Fills the new volume of a fork, or of a pool's pod, from the snapshot that its claim names.

An ephemeral pod has no claim, and carries the same marks itself.
"""

import contextlib
import time

from execbay_crds.meta import WORKSPACE_LABEL, Metadata
from execbay_crds.quantity import amount
from execbay_crds.snapshot import (
    FILL_FAILURE_ANNOTATION,
    ORIGIN_ANNOTATION,
    ORIGIN_UID_ANNOTATION,
    SYSTEM_ROOM_ANNOTATION,
    UNFILLED_LABEL,
    Failure,
)
from execbay_executor.protocol.calls.snapshots import RestoreSnapshot
from execbay_kube import kinds
from execbay_kube.cluster import Cluster, unless_overtaken
from execbay_kube.pods import Pod
from execbay_snapshots.failure import FailedError
from execbay_snapshots.store import Store
from execbay_snapshots.transfers import Transfers
from execbay_snapshots.view import View

_RETRY_SECONDS = {Failure.INTERRUPTED: 1, Failure.STORE_FAILED: 10}
_LONGEST_RETRY_SECONDS = 300
_LOOK_SECONDS = 2


class Fills:
    def __init__(self, cluster: Cluster, view: View, store: Store, transfers: Transfers) -> None:
        self._cluster = cluster
        self._view = view
        self._store = store
        self._transfers = transfers
        # By claim: the container in which a fill failed, and when to try that one again.
        self._failed: dict[tuple[str, str], tuple[str, float]] = {}

    async def settle(self, namespace: str, name: str) -> float | None:
        found = self._view.unfilled(namespace, name)
        if found is None or found[1].deletion_timestamp:
            self._failed.pop((namespace, name), None)
            return None
        kind, claim = found
        if (pod := self._view.pod_with(claim)) is None:
            return await self._ask_for_a_pod(claim)
        container, due = self._failed.get((namespace, name), ("", 0))
        if container == pod.container_id and due > time.monotonic():
            return due - time.monotonic()
        try:
            await self._fill(claim, pod)
        except FailedError as error:
            seconds = _RETRY_SECONDS.get(error.reason, _LONGEST_RETRY_SECONDS)
            self._failed[namespace, name] = (pod.container_id, time.monotonic() + seconds)
            if error.reason != Failure.INTERRUPTED:
                await self._note(kind, claim, "true", error.message)
            return seconds
        await self._note(kind, claim, None, None)
        return None

    async def _ask_for_a_pod(self, claim: Metadata) -> float | None:
        """A fork that is off is filled at once too, so that it does not depend on its snapshot for long."""
        if WORKSPACE_LABEL not in claim.labels or FILL_FAILURE_ANNOTATION in claim.annotations:
            return None
        if standing := self._view.standing(claim.namespace, claim.labels[WORKSPACE_LABEL]):
            await self._view.pod_of(standing)
        return _LOOK_SECONDS

    async def _fill(self, claim: Metadata, pod: Pod) -> None:
        name, uid = (claim.annotations.get(each, "") for each in (ORIGIN_ANNOTATION, ORIGIN_UID_ANNOTATION))
        with contextlib.ExitStack() as kept:
            shelf, index = await self._store.open(await self._view.usable(claim.namespace, name, uid), kept)
            room = int(amount(claim.annotations[SYSTEM_ROOM_ANNOTATION]))
            call = RestoreSnapshot(id=claim.uid, image=index.image, max_system_bytes=room, is_seed=True)
            await self._transfers.give(pod, shelf, index.contents, call, lambda: None)

    async def _note(self, kind: kinds.Kind, claim: Metadata, label: str | None, failure: str | None) -> None:
        metadata = {"labels": {UNFILLED_LABEL: label}, "annotations": {FILL_FAILURE_ANNOTATION: failure}}
        with unless_overtaken():
            await self._cluster.patch(kind, claim, {"metadata": metadata}, if_unchanged=False)
