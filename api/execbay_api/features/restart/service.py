"""Only the operator is asked, so a restart or a reset needs nothing of the container that it replaces."""

import secrets

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError, StartingError
from execbay_api.executors.boot_id import BootId
from execbay_api.executors.calls import Connection, Exchange, Executors
from execbay_api.executors.pod_finder import how_to_start, refusal
from execbay_api.features.restart.models import Restarted
from execbay_crds.executor import RESTART_ANNOTATION, Executor
from execbay_crds.executor_state import ExecutorState
from execbay_crds.system import RESET_ANNOTATION
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_kube.pods import Pod

_OPERATOR_SECONDS = 60


class Restarts:
    def __init__(
        self, cluster: Cluster, view: WorkspaceView, reads: LiveReads, writes: Writes, executors: Executors
    ) -> None:
        self._cluster = cluster
        self._view = view
        self._reads = reads
        self._writes = writes
        self._executors = executors

    async def restart(self, caller: Caller) -> Restarted:
        """With no container to replace, it starts one where a command would."""
        with audit.recording(caller, "executor.restart") as what:
            standing = await self._standing(caller)
            if standing.wanted and standing.executor and (pod := self._view.pod(standing.workspace)):
                # No successor could start, so the present pod is better than none.
                if obstacle := standing.obstacle:
                    raise refusal(obstacle, standing)
                what["pod"] = pod.metadata.name
                await self._replace(caller, standing.executor, pod, {})
            what["boot_id"] = boot_id = str(await self._await_boot(caller, _boot_of))
        return Restarted(boot_id=boot_id, state="running")

    async def reset(self, caller: Caller) -> Restarted:
        """The next container discards the saved system, so it is refused where none may start."""
        if caller.workspace.is_ephemeral:
            return await self.restart(caller)

        async def boot_after_reset(connection: Connection) -> BootId:
            present = self._view.executor(caller.current().workspace)
            if present and present.status.reset != present.metadata.annotations.get(RESET_ANNOTATION):
                raise RefusalError(Refusal.EXECUTOR_NOT_READY, "The reset has not been carried out yet.")
            return connection.boot

        with audit.recording(caller, "executor.reset") as what:
            standing = await self._standing(caller)
            if obstacle := standing.obstacle:
                raise refusal(obstacle, standing)
            if standing.executor is None:
                raise StartingError("The operator has not made its Executor yet.")
            if not standing.switched_on and standing.workspace.status.start != "OnDemand":
                raise ApiError(Code.EXECUTOR_NOT_READY, how_to_start(standing))
            pod = self._view.pod(standing.workspace) if standing.wanted else None
            await self._replace(caller, standing.executor, pod, {RESET_ANNOTATION: secrets.token_hex(8)})
            what["boot_id"] = boot_id = str(await self._await_boot(caller, boot_after_reset))
        return Restarted(boot_id=boot_id, state="running")

    async def _standing(self, caller: Caller) -> ExecutorState:
        caller.require("exec")
        await self._reads.catch_up(
            caller.workspace_ref, self._view.workspaces, self._view.executors, self._view.pods
        )
        return self._view.executor_state(caller.current().workspace)

    async def _await_boot(self, caller: Caller, boot_of: Exchange[BootId]) -> BootId:
        try:
            return await self._executors.call_in_any_boot(caller, boot_of)
        except StartingError as starting:
            # Not a 503: a client that repeated this call would replace each pod before it was up.
            message = f"The new container is still starting, and a command waits for it. {starting.cause}"
            raise ApiError(starting.code, message, starting.headers) from None

    async def _replace(
        self, caller: Caller, executor: Executor, pod: Pod | None, notes: dict[str, str]
    ) -> None:
        def is_reported_gone() -> bool:
            """By both statuses, or the old pod's failure would pass for the new one's."""
            workspace = caller.current().workspace
            present = self._view.executor(workspace)
            if present is None or pod is None:
                return True
            return (
                present.status.pod_name != pod.metadata.name
                and present.status.state == workspace.status.state
            )

        change = {
            "metadata": {"annotations": notes | ({RESTART_ANNOTATION: pod.metadata.uid} if pod else {})}
        }
        written = await self._cluster.patch(kinds.EXECUTOR, executor.metadata, change, if_unchanged=False)
        await self._writes.await_write(caller.workspace_ref, self._view.executors, written)
        await self._view.until(caller.workspace_ref, is_reported_gone, _OPERATOR_SECONDS)
        if not is_reported_gone():
            message = f"The operator has not acted in {_OPERATOR_SECONDS} seconds. It restarts the pod later."
            raise ApiError(Code.EXECUTOR_NOT_READY, message)


async def _boot_of(connection: Connection) -> BootId:
    return connection.boot
