"""Takes a workspace back to a snapshot, as its Executor's annotation asks."""

import contextlib
from datetime import UTC, datetime

from execbay_crds.executor import RESTART_ANNOTATION, Executor
from execbay_crds.meta import Metadata
from execbay_crds.quantity import amount
from execbay_crds.snapshot import RESTORE_ANNOTATION, RESTORED_ANNOTATION, Failure, Restore
from execbay_crds.system import RESTORE_IMAGE_ANNOTATION
from execbay_executor.protocol.calls.snapshots import RestoreSnapshot
from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_snapshots.failure import FailedError
from execbay_snapshots.store import Store
from execbay_snapshots.transfers import Transfers
from execbay_snapshots.view import View, why_not_running

_LOOK_SECONDS = 1
_UNCHANGED = "The workspace is as it was."
_UNKNOWN = "The workspace is either as it was or wholly restored: look, or restore again."


class Restores:
    def __init__(self, cluster: Cluster, view: View, store: Store, transfers: Transfers) -> None:
        self._cluster = cluster
        self._view = view
        self._store = store
        self._transfers = transfers

    async def settle(self, namespace: str, name: str) -> float | None:
        """Returns the seconds until it needs another look."""
        standing = self._view.standing(namespace, name)
        if not (
            standing and standing.executor and Restore.noted(standing.executor.metadata, RESTORE_ANNOTATION)
        ):
            return None
        found = await self._cluster.get(kinds.EXECUTOR, namespace, name)
        executor = Executor.model_validate(found).metadata if found else None
        if executor is None or (restore := Restore.noted(executor, RESTORE_ANNOTATION)) is None:
            return None

        def require_time() -> None:
            if datetime.now(UTC) > restore.begin_by:
                raise FailedError(Failure.NO_POD, "The restore was not carried out in time.")

        is_in_doubt = restore.begun
        try:
            if (pod := await self._view.pod_of(standing)) is None:
                if datetime.now(UTC) > restore.begin_by or (standing.wanted and standing.state == "Failed"):
                    raise FailedError(Failure.NO_POD, f"No pod came up. {why_not_running(standing)}")
                return _LOOK_SECONDS
            with contextlib.ExitStack() as kept:
                snapshot = await self._view.usable(namespace, restore.snapshot, restore.snapshot_uid)
                shelf, index = await self._store.open(snapshot, kept)
                if not restore.begun:
                    # On the condition that the API has not just taken the request back.
                    begun = restore.model_copy(update={"begun": True}).note()
                    notes = {RESTORE_ANNOTATION: begun, RESTORE_IMAGE_ANNOTATION: index.image}
                    await self._cluster.patch(kinds.EXECUTOR, executor, {"metadata": {"annotations": notes}})
                room = int(amount(standing.workspace.spec.resources.limits.ephemeral_storage))
                call = RestoreSnapshot(id=restore.id, image=index.image, max_system_bytes=room)

                def begin() -> None:
                    nonlocal is_in_doubt
                    # The pod would not ask for the pieces if an earlier attempt had taken effect.
                    is_in_doubt = False
                    require_time()

                restored = await self._transfers.give(pod, shelf, index.contents, call, begin)
        except FailedError as error:
            if error.reason == Failure.INTERRUPTED and datetime.now(UTC) <= restore.begin_by:
                return _LOOK_SECONDS
            outcome = _UNKNOWN if is_in_doubt or error.reason == Failure.INTERRUPTED else _UNCHANGED
            await self._end(executor, restore, reason=error.reason, message=f"{error.message} {outcome}")
        else:
            await self._end(
                executor, restore, replaced_pod=pod.metadata.uid if restored.needs_restart else None
            )
        return None

    async def _end(self, executor: Metadata, restore: Restore, **outcome: str | None) -> None:
        """In one write, so that no restore is reported without the restart that it needs."""
        ended = restore.model_copy(update=outcome)
        notes = {RESTORE_ANNOTATION: None, RESTORED_ANNOTATION: ended.note()}
        if ended.replaced_pod:
            notes[RESTART_ANNOTATION] = ended.replaced_pod
        change = {"metadata": {"annotations": notes}}
        await self._cluster.patch(kinds.EXECUTOR, executor, change, if_unchanged=False)
