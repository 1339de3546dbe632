"""Only the operator is asked, so a restart needs nothing of the container that it replaces."""

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError, StartingError
from execbay_api.executors.boot_id import BootId
from execbay_api.executors.calls import Connection, Executors
from execbay_api.executors.pod_finder import refusal
from execbay_api.features.restart.models import Restarted
from execbay_crds.executor import RESTART_ANNOTATION, Executor
from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_kube.pods import Pod

_OPERATOR_SECONDS = 60


class Restarts:
    def __init__(self, cluster: Cluster, view: WorkspaceView, reads: LiveReads, executors: Executors) -> None:
        self._cluster = cluster
        self._view = view
        self._reads = reads
        self._executors = executors

    async def restart(self, caller: Caller) -> Restarted:
        """With no container to replace, it starts one where a command would."""
        with audit.recording(caller, "executor.restart") as what:
            caller.require("exec")
            await self._reads.catch_up(
                caller.workspace_ref, self._view.workspaces, self._view.executors, self._view.pods
            )
            standing = self._view.executor_state(caller.current().workspace)
            if standing.wanted and standing.executor and (pod := self._view.pod(standing.workspace)):
                # No successor could start, so the present pod is better than none.
                if obstacle := standing.obstacle:
                    raise refusal(obstacle, standing)
                what["pod"] = pod.metadata.name
                await self._replace(caller, standing.executor, pod)
            what["boot_id"] = boot_id = str(await self._await_boot(caller))
        return Restarted(boot_id=boot_id, state="running")

    async def _await_boot(self, caller: Caller) -> BootId:
        try:
            return await self._executors.call_in_any_boot(caller, _boot_of)
        except StartingError as starting:
            # Not a 503: a client that repeated this call would replace each pod before it was up.
            message = f"The new container is still starting, and a command waits for it. {starting.cause}"
            raise ApiError(starting.code, message, starting.headers) from None

    async def _replace(self, caller: Caller, executor: Executor, pod: Pod) -> None:

        def is_reported_gone() -> bool:
            """By both statuses, or the old pod's failure would pass for the new one's."""
            workspace = caller.current().workspace
            present = self._view.executor(workspace)
            return present is None or (
                present.status.pod_name != pod.metadata.name
                and present.status.state == workspace.status.state
            )

        change = {"metadata": {"annotations": {RESTART_ANNOTATION: pod.metadata.uid}}}
        await self._cluster.patch(kinds.EXECUTOR, executor.metadata, change, if_unchanged=False)
        await self._view.until(caller.workspace_ref, is_reported_gone, _OPERATOR_SECONDS)
        if not is_reported_gone():
            message = f"The operator has not acted in {_OPERATOR_SECONDS} seconds. It restarts the pod later."
            raise ApiError(Code.EXECUTOR_NOT_READY, message)


async def _boot_of(connection: Connection) -> BootId:
    return connection.boot
