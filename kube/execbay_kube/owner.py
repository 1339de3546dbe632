"""What a workspace's owner can do. The console and the `execbay` command both call these."""

from typing import Literal

from execbay_crds import hosts
from execbay_crds.access import DECIDER_ANNOTATIONS, AccessRequest, Decision
from execbay_crds.executor import SUSPENDED_ANNOTATION, SUSPENSION_REASON_LENGTH
from execbay_crds.executor_state import ExecutorState
from execbay_crds.hosts import Hosts
from execbay_crds.link import ShareLink
from execbay_crds.meta import Manifest, rfc3339
from execbay_crds.records import Records
from execbay_crds.workspace import Workspace
from execbay_kube import kinds, managers, records
from execbay_kube.cluster import Cluster

OwnerCode = Literal[
    "executor_not_ready",
    "executor_unavailable",
    "quota_exceeded",
    "already_decided",
    "link_declared",
    "not_found",
    "invalid_request",
    "workspace_declared",
]


class OwnerError(Exception):
    def __init__(self, code: OwnerCode, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


async def start(cluster: Cluster, standing: ExecutorState, who: str | None = "owner") -> Manifest:
    if obstacle := standing.obstacle:
        raise OwnerError(obstacle.code, obstacle.message)
    return await _switch(cluster, standing, 1, who)


async def stop(cluster: Cluster, standing: ExecutorState, who: str | None = "owner") -> Manifest:
    return await _switch(cluster, standing, 0, who)


async def suspend(cluster: Cluster, standing: ExecutorState, reason: str, who: str | None) -> Manifest:
    """The note is on the Executor, since the Workspace may be Git's."""
    if len(reason) > SUSPENSION_REASON_LENGTH:
        raise OwnerError("invalid_request", f"A reason has at most {SUSPENSION_REASON_LENGTH} characters.")
    changes = {"metadata": {"annotations": {SUSPENDED_ANNOTATION: reason.strip()}}, "spec": {"replicas": 0}}
    return await _change_executor(cluster, standing, changes, who)


async def resume(cluster: Cluster, standing: ExecutorState, who: str | None) -> Manifest:
    """It starts nothing, so it spends no budget."""
    if standing.workspace.spec.suspend:
        message = "The Workspace has spec.suspend. Set that to false, with kubectl or in Git."
        raise OwnerError("workspace_declared", message)
    changes = {"metadata": {"annotations": {SUSPENDED_ANNOTATION: None}}}
    return await _change_executor(cluster, standing, changes, who)


async def decide(
    cluster: Cluster,
    standing: ExecutorState,
    request: AccessRequest,
    decision: Decision,
    duration: str | None = None,
    decider: str | None = "owner",
) -> Manifest:
    """Denying a grant revokes it. The operator's audit line names the `decider`."""
    now = standing.now
    state, revokes = request.state(now), decision == "Denied" and request.grants(now)
    if state != "Pending" and not revokes:
        raise OwnerError(
            "already_decided", f"The request {request.metadata.name} is already {state.lower()}."
        )
    if request.is_start and decision == "Approved" and (obstacle := standing.obstacle):
        raise OwnerError(obstacle.code, obstacle.message)
    spec = {"decision": decision, "decidedAt": rfc3339(request.spec.decided_at or now)}
    chosen = {"duration": duration} if duration else {}
    changes = {"metadata": {"annotations": {DECIDER_ANNOTATIONS[decision]: decider}}, "spec": spec | chosen}
    return await cluster.patch(kinds.ACCESS, request.metadata, changes, if_unchanged=False)


async def revoke_link(cluster: Cluster, link: ShareLink) -> None:
    if link.spec.issuer is None:
        message = f"The ShareLink {link.metadata.name} was declared. Remove it with kubectl, or from Git."
        raise OwnerError("link_declared", message)
    await cluster.delete(kinds.LINK, link.metadata)


async def accept_hosts(cluster: Cluster, workspace: Workspace, shown: Hosts) -> Manifest:
    name = hosts.config_map_name(workspace.metadata.name)
    found = await cluster.get(kinds.CONFIG_MAP, workspace.metadata.namespace, name)
    data = {hosts.ENTRY: shown.model_dump_json(by_alias=True, exclude_none=True, indent=2)}
    return await records.store(cluster, workspace, name, data, found, **{hosts.HOSTS_LABEL: "true"})


async def forget_pin(cluster: Cluster, workspace: Workspace, endpoint: str) -> None:
    def without_it(before: Records) -> Records:
        if endpoint not in before.pins:
            raise OwnerError(
                "not_found", f"No key is pinned for {endpoint}. `execbay pins list` shows the servers."
            )
        pins = {name: pin for name, pin in before.pins.items() if name != endpoint}
        return before.model_copy(update={"pins": pins})

    await records.change(cluster, workspace, without_it)


async def _switch(cluster: Cluster, standing: ExecutorState, replicas: int, who: str | None) -> Manifest:
    return await _change_executor(cluster, standing, {"spec": {"replicas": replicas}}, who)


async def _change_executor(
    cluster: Cluster, standing: ExecutorState, changes: Manifest, who: str | None
) -> Manifest:
    if standing.executor is None:
        raise OwnerError("executor_not_ready", "The operator has not yet made the workspace's Executor.")
    return await cluster.patch(
        kinds.EXECUTOR, standing.executor.metadata, changes, if_unchanged=False, manager=managers.of(who)
    )
