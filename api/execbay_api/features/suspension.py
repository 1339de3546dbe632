"""Keeping a workspace off, whatever its agent calls. Only an owner's door may lead here."""

from dataclasses import dataclass

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_kube import owner as actions
from execbay_kube.cluster import Cluster


@dataclass(frozen=True)
class Suspensions:
    cluster: Cluster
    view: WorkspaceView
    writes: Writes

    async def suspend(self, owner: Caller, reason: str = "") -> None:
        with audit.recording(owner, "workspace.suspend"):
            standing = self.view.executor_state(owner.workspace)
            changed = await actions.suspend(self.cluster, standing, reason, owner.name)
        await self.writes.await_write(owner.workspace_ref, self.view.executors, changed)

    async def resume(self, owner: Caller) -> None:
        with audit.recording(owner, "workspace.resume"):
            changed = await actions.resume(
                self.cluster, self.view.executor_state(owner.workspace), owner.name
            )
        await self.writes.await_write(owner.workspace_ref, self.view.executors, changed)
