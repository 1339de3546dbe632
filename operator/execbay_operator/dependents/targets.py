"""SSHTargets: copies the accepted Hosts table into them, and says of each whether it can be used.

The API works that out for itself, so no change waits for this.
"""

from datetime import UTC, datetime

from execbay_crds import hosts, routes
from execbay_crds.meta import Manifest
from execbay_crds.target import SOURCE_LABEL, SSHTarget, SSHTargetStatus
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster, unless_overtaken
from execbay_kube.hosts import Accepted
from execbay_operator.adapters import failures
from execbay_operator.core.conditions import conditions
from execbay_operator.manifests.common import metadata_for


class TargetReconciler:
    def __init__(self, cluster: Cluster, targets: Cache[SSHTarget], accepted: Cache[Accepted]) -> None:
        self._cluster = cluster
        self._targets = targets
        self._accepted = accepted

    async def reconcile(self, namespace: str, name: str) -> None:
        targets = self._targets.grouped(namespace, name)
        accepted = self._accepted.get(namespace, hosts.config_map_name(name))
        if not (targets or accepted):
            return
        async with failures.reported(self._cluster, kinds.TARGET, targets):
            workspace = await self._workspace(namespace, name)
        if workspace is None:
            waiting = ("WaitingForWorkspace", f"Waiting for the Workspace {name} in this namespace.")
            await failures.settle_each(
                self._cluster, kinds.TARGET, targets, lambda target: self._report(target, *waiting)
            )
            return
        candidates = routes.candidates(targets, accepted.table if accepted else None)
        usable, flaws = routes.resolve(workspace, candidates)
        verdicts = {
            flaw.target.id: (flaw.problem.error.title().replace("_", ""), flaw.problem.message)
            for flaw in reversed(flaws)
        } | {route.target.id: ("Usable", "Agents can run commands there.") for route in usable}
        copies = {
            each.id: {"workspace": name, **each.destination.manifest()}
            for each in reversed(candidates)
            if each.source == "hosts"
        }

        async def apply(target: SSHTarget) -> None:
            if target.source == "hosts" and copies.pop(target.metadata.name, None) != target.spec.manifest():
                # The deletion wakes another pass, which copies the row again if there still is one.
                await self._cluster.delete(kinds.TARGET, target.metadata)
            elif verdict := verdicts.get(target.metadata.name):
                await self._report(target, *verdict)

        await failures.settle_each(self._cluster, kinds.TARGET, targets, apply)
        for copy_name, spec in copies.items():
            await self._copy(workspace, copy_name, spec)

    async def _workspace(self, namespace: str, name: str) -> Workspace | None:
        found = await self._cluster.get(kinds.WORKSPACE, namespace, name)
        is_there = found and not found["metadata"].get("deletionTimestamp")
        return Workspace.model_validate(found) if is_there else None

    async def _copy(self, workspace: Workspace, name: str, spec: Manifest) -> None:
        metadata = {**metadata_for(workspace, workspace, **{SOURCE_LABEL: "hosts"}), "name": name}
        with unless_overtaken():
            await self._cluster.create(kinds.TARGET, {"metadata": metadata, "spec": spec})

    async def _report(self, target: SSHTarget, reason: str, message: str) -> None:
        generation, verdict = target.metadata.generation, ("Ready", reason == "Usable", reason, message)
        settled = conditions([verdict], target.status, generation, datetime.now(UTC))
        status = SSHTargetStatus(observed_generation=generation, conditions=settled)
        if status != target.status:
            await self._cluster.write_status(kinds.TARGET, target.metadata, status.manifest())
