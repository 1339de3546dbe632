"""A restore is a note on the Executor, so it outlasts this replica and needs nothing of the container."""

import contextlib
import time
from datetime import UTC, datetime, timedelta

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError, StartingError
from execbay_api.executors.boot_id import BootId
from execbay_api.executors.calls import Connection, Executors, IsOver
from execbay_api.features.snapshots.models import WAIT_SECONDS, Restored
from execbay_api.features.snapshots.records import failure, require_ready
from execbay_api.features.snapshots.service import Snapshots, request_id
from execbay_crds.executor import Executor
from execbay_crds.snapshot import RESTORE_ANNOTATION, RESTORED_ANNOTATION, Restore, WorkspaceSnapshot
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_kube.swap import compare_and_swap

# Time for the worker to come back from a crash, after the caller's own wait.
_BEGIN_WITHIN = timedelta(seconds=WAIT_SECONDS + 60)
_LOOK_SECONDS = 1
_EPHEMERAL = (
    "The workspace's storage is ephemeral, and would not outlast the new pod that a restore may need. "
    "Start another workspace from the snapshot. This one is as it was."
)


class Restores:
    def __init__(
        self,
        cluster: Cluster,
        view: WorkspaceView,
        reads: LiveReads,
        writes: Writes,
        executors: Executors,
        snapshots: Snapshots,
    ) -> None:
        self._cluster = cluster
        self._view = view
        self._reads = reads
        self._writes = writes
        self._executors = executors
        self._snapshots = snapshots

    async def restore(
        self, caller: Caller, name: str, is_over: IsOver, idempotency_key: str | None = None
    ) -> Restored:
        with audit.recording(caller, "snapshot.restore", name=name[:253]):
            snapshot = await self._snapshots.find(caller, name)
            self._snapshots.records.require_worker()
            require_ready(snapshot)
            if caller.workspace.is_ephemeral:
                raise ApiError(Code.RESTORE_FAILED, _EPHEMERAL)
            asked = await self._ask(caller, snapshot, request_id(caller, idempotency_key))
            ended = await self._await_end(caller, asked, is_over)
            if ended.reason:
                raise failure(Code.RESTORE_FAILED, ended.reason, ended.message or "")
        boot = await self._await_boot(caller, ended.replaced_pod)
        state = "Running" if boot else self._view.executor_state(caller.current().workspace).state
        return Restored.model_validate({"name": name, "state": state, "boot_id": boot and str(boot)})

    async def _ask(self, caller: Caller, snapshot: WorkspaceSnapshot, restore_id: str) -> Restore:
        async def swap(executor: Executor) -> Restore:
            pending, last = (
                Restore.noted(executor.metadata, each) for each in (RESTORE_ANNOTATION, RESTORED_ANNOTATION)
            )
            if same := next((each for each in (pending, last) if each and each.id == restore_id), None):
                if same.snapshot_uid != snapshot.metadata.uid:
                    raise ApiError(
                        Code.IDEMPOTENCY_CONFLICT, "This Idempotency-Key restored another snapshot."
                    )
                return same
            if pending and pending.snapshot_uid != snapshot.metadata.uid:
                raise _in_progress(
                    f"The snapshot {pending.snapshot} is being restored. Try again after that."
                )
            if pending:
                return pending
            restore = Restore(
                id=restore_id,
                snapshot=snapshot.metadata.name,
                snapshot_uid=snapshot.metadata.uid,
                begin_by=datetime.now(UTC) + _BEGIN_WITHIN,
            )
            await self._note(caller, executor, restore.note())
            return restore

        return await compare_and_swap(self._executor(caller), swap, lambda: self._reread(caller))

    async def _await_end(self, caller: Caller, asked: Restore, is_over: IsOver) -> Restore:
        async def take_back(executor: Executor) -> Restore:
            pending = Restore.noted(executor.metadata, RESTORE_ANNOTATION)
            if pending and pending.id == asked.id and not pending.begun:
                await self._note(caller, executor, None)
                cause = (
                    "no pod came up, or the snapshot worker is down" if is_late else "the call was cut short"
                )
                message = f"The restore was not begun: {cause}. The workspace is as it was."
                raise ApiError(Code.EXECUTOR_UNREACHABLE, message)
            if ended := _ending(executor, asked):
                return ended
            raise _in_progress(
                "The restore goes on. Repeat this call with its Idempotency-Key to wait for it."
            )

        deadline = time.monotonic() + WAIT_SECONDS
        while (ended := _ending(self._executor(caller), asked)) is None:
            await self._view.change(caller.workspace_ref, _LOOK_SECONDS)
            if (is_late := time.monotonic() > deadline) or await is_over():
                return await compare_and_swap(self._executor(caller), take_back, lambda: self._reread(caller))
        return ended

    async def _await_boot(self, caller: Caller, replaced_pod: str | None) -> BootId | None:
        """The restore has happened, so a container that is slow to come is no error."""

        async def boot_of(connection: Connection) -> BootId:
            if connection.pod.metadata.uid == replaced_pod:
                raise RefusalError(Refusal.EXECUTOR_NOT_READY, "The old pod is still there.")
            return connection.boot

        if self._view.executor_state(caller.current().workspace).wanted:
            with contextlib.suppress(ApiError):
                return await self._executors.call_in_any_boot(caller, boot_of)
        return None

    async def _note(self, caller: Caller, executor: Executor, note: str | None) -> None:
        change = {"metadata": {"annotations": {RESTORE_ANNOTATION: note}}}
        written = await self._cluster.patch(kinds.EXECUTOR, executor.metadata, change)
        await self._writes.await_write(caller.workspace_ref, self._view.executors, written)

    async def _reread(self, caller: Caller) -> Executor:
        await self._reads.confirm_miss(caller.workspace_ref, self._view.executors)
        return self._executor(caller)

    def _executor(self, caller: Caller) -> Executor:
        if (executor := self._view.executor(caller.current().workspace)) is None:
            raise StartingError("The operator has not made its Executor yet.")
        return executor


def _ending(executor: Executor, asked: Restore) -> Restore | None:
    last = Restore.noted(executor.metadata, RESTORED_ANNOTATION)
    return last if last and last.id == asked.id else None


def _in_progress(message: str) -> ApiError:
    return ApiError(Code.RESTORE_IN_PROGRESS, message, {"Retry-After": "1"})
