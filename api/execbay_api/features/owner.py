"""What only a workspace's owner may do to its executor, its access requests and its pins."""

from execbay_api.auth.caller import Caller
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_crds import vault
from execbay_crds.access import AccessRequest, Decision
from execbay_crds.records import Pin
from execbay_crds.workspace import Workspace
from execbay_kube import owner as actions
from execbay_kube import records
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster


class OwnerActions:
    def __init__(
        self,
        cluster: Cluster,
        view: WorkspaceView,
        reads: LiveReads,
        writes: Writes,
        secrets: Cache[dict[str, bytes]],
    ) -> None:
        self._secrets = secrets
        self._cluster = cluster
        self._view = view
        self._reads = reads
        self._writes = writes

    async def start(self, owner: Caller) -> None:
        standing = self._view.executor_state(owner.workspace)
        if not standing.switched_on:
            self._view.require_room_to_run(standing)
        changed = await actions.start(self._cluster, standing)
        await self._writes.await_write(owner.workspace_ref, self._view.executors, changed)

    async def stop(self, owner: Caller) -> None:
        changed = await actions.stop(self._cluster, self._view.executor_state(owner.workspace))
        await self._writes.await_write(owner.workspace_ref, self._view.executors, changed)

    async def decide(self, owner: Caller, request_name: str, decision: Decision) -> None:
        workspace_ref, requests = owner.workspace_ref, self._view.requests
        await self._reads.confirm_miss(workspace_ref, requests)
        asked = requests.get(workspace_ref.namespace, request_name)
        if asked is None or asked.spec.workspace != workspace_ref.name:
            raise ApiError(Code.NOT_FOUND, "This workspace has no such request.")
        changed = await actions.decide(
            self._cluster, self._view.executor_state(owner.workspace), asked, decision
        )
        await self._writes.await_write(workspace_ref, requests, changed)

    def futility(self, workspace: Workspace, request: AccessRequest) -> str | None:
        """Why a grant of it does nothing for now. The pages then offer no approval."""
        if (ref := request.spec.ref) is not None:
            name, entry = vault.parts(ref)
            if all(binding.ref != ref for binding in workspace.spec.secrets):
                return f"{ref} is not bound: it is missing from the Workspace's secrets."
            if entry not in (self._secrets.get(workspace.metadata.namespace, name) or {}):
                return f"No Secret {name} with the label {vault.VAULT_LABEL} has the entry {entry}."
        if request.is_start and (obstacle := self._view.executor_state(workspace).obstacle):
            return obstacle.message
        return None

    async def pins(self, owner: Caller) -> dict[str, Pin]:
        return (await records.read(self._cluster, owner.workspace)).pins

    async def forget_pin(self, owner: Caller, endpoint: str) -> None:
        await actions.forget_pin(self._cluster, owner.workspace, endpoint)
