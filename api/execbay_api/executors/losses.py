"""Why a boot is over, as the cluster shows it."""

from execbay_api.auth.caller import Caller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.executors import boot_id
from execbay_api.executors.boot_id import BootId, Loss
from execbay_crds.workspace import Workspace

# The kubelet tells how a container ended a moment after its successor answers.
_EXPLANATION_SECONDS = 2
# It tells of an eviction only when all of the pod's containers have ended.
_EVICTION_SECONDS = 10


class Losses:
    def __init__(self, view: WorkspaceView) -> None:
        self._view = view

    def of(self, workspace: Workspace, boot: BootId) -> Loss | None:
        """None while the boot may be the present one."""
        standing = self._view.executor_state(workspace)
        stopped = standing.executor.status.stopped_pods if standing.executor else []
        wanted = standing.wanted and not any(uid.startswith(boot.pod) for uid in stopped)
        loss = boot.loss(self._view.pod(workspace), wanted)
        return loss and (self._named_cause(workspace, boot) or loss)

    def explanation(self, workspace: Workspace, boot: BootId) -> Loss | None:
        """For a boot that is known to be over."""
        pod = self._view.pod(workspace)
        return self.of(workspace, boot) or (boot.container_loss(pod) if pod else None)

    async def await_past(self, caller: Caller, boot: BootId) -> Loss:
        """For a boot that has a successor in the same pod."""
        await self._await_explanation(caller, boot, _EXPLANATION_SECONDS)
        return self.explanation(caller.workspace, boot) or boot_id.RESTARTED

    async def await_named_cause(self, caller: Caller, boot: BootId) -> Loss | None:
        """For a boot that is ending. None unless that is for an eviction or a restart."""
        await self._await_explanation(caller, boot, _EVICTION_SECONDS)
        return self._named_cause(caller.workspace, boot)

    async def _await_explanation(self, caller: Caller, boot: BootId, seconds: float) -> None:
        await self._view.until(
            caller.workspace_ref, lambda: self.explanation(caller.current().workspace, boot), seconds
        )

    def _named_cause(self, workspace: Workspace, boot: BootId) -> Loss | None:
        executor = self._view.executor(workspace)
        return boot.named_cause(executor, self._view.pod(workspace)) if executor else None
