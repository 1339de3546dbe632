"""AccessRequests: dates a decision, carries out an approved start, tells the owner, and clears old ones."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from execbay_crds.access import DECIDER_ANNOTATIONS, AccessRequest, AccessRequestStatus
from execbay_crds.executor import Executor
from execbay_crds.executor_state import ExecutorState
from execbay_crds.meta import GROUP, Manifest, rfc3339
from execbay_crds.workspace import Workspace
from execbay_kube import kinds, logs, managers
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster
from execbay_operator.adapters import failures
from execbay_operator.adapters.observe import read_credentials
from execbay_operator.core.conditions import conditions

# On the Executor, in the same write as its switch: the requests that have been acted on.
_STARTED_ANNOTATION = f"{GROUP}/started-for"
# Long enough for an agent to read the answer.
_KEPT = timedelta(hours=1)


class AccessReconciler:
    def __init__(self, cluster: Cluster, requests: Cache[AccessRequest]) -> None:
        self._cluster = cluster
        self._requests = requests

    async def reconcile(self, namespace: str, workspace_name: str) -> float | None:
        requests, now = self._requests.grouped(namespace, workspace_name), datetime.now(UTC)
        is_on = False
        opened = [each for each in requests if _is_open(each, now)]
        async with failures.reported(self._cluster, kinds.ACCESS, opened):
            if any(each.is_start and each.spec.started_at is None for each in opened):
                approved = [each for each in requests if each.awaits_start(now)]
                is_on = await self._start(namespace, workspace_name, approved, now)
            holders = await self._holders(namespace, workspace_name, requests, now)

        async def apply(request: AccessRequest) -> None:
            if request.ends_at + _KEPT <= now:
                await self._cluster.delete(kinds.ACCESS, request.metadata)
            elif stamps := _stamps(request, is_on, now):
                await self._cluster.patch(kinds.ACCESS, request.metadata, {"spec": stamps})
            elif (status := _status(request, holders, now)) != request.status.manifest():
                await self._cluster.write_status(kinds.ACCESS, request.metadata, status, if_unchanged=True)
                _audit_decision(request, status["state"])

        await failures.settle_each(self._cluster, kinds.ACCESS, requests, apply)
        moments = [each.ends_at + delay for each in requests for delay in (timedelta(0), _KEPT)]
        return min(((moment - now).total_seconds() for moment in moments if moment > now), default=None)

    async def _holders(
        self, namespace: str, name: str, requests: list[AccessRequest], now: datetime
    ) -> Collection[str]:
        is_needed = any(_is_open(request, now) for request in requests)
        found = await self._cluster.get(kinds.WORKSPACE, namespace, name) if is_needed else None
        return (
            (await read_credentials(self._cluster, Workspace.model_validate(found))).holders(now)
            if found
            else ()
        )

    async def _start(self, namespace: str, name: str, approved: list[AccessRequest], now: datetime) -> bool:
        """Returns whether the owner has the executor on."""
        found_workspace = await self._cluster.get(kinds.WORKSPACE, namespace, name)
        found_executor = await self._cluster.get(kinds.EXECUTOR, namespace, name)
        if found_workspace is None or found_executor is None:
            return False
        executor = Executor.model_validate(found_executor)
        standing = ExecutorState(Workspace.model_validate(found_workspace), executor, now)
        done = executor.metadata.annotations.get(_STARTED_ANNOTATION, "").split()
        new = [each for each in approved if each.metadata.uid not in done]
        # An approval that meets an obstacle is spent too, or it would start the executor hours later.
        if new and standing.obstacle is None:
            annotations = {_STARTED_ANNOTATION: " ".join(each.metadata.uid for each in approved)}
            changes = {"metadata": {"annotations": annotations}, "spec": {"replicas": 1}}
            manager = managers.of(_decider(new[0], "Approved"))
            await self._cluster.patch(
                kinds.EXECUTOR, executor.metadata, changes, if_unchanged=False, manager=manager
            )
        return standing.running and standing.workspace.status.start == "OnApproval"


def _decider(request: AccessRequest, decision: str) -> str:
    """Anyone who may edit the request can write that note. Kubernetes' own audit log has the proof."""
    return request.metadata.annotations.get(DECIDER_ANNOTATIONS[decision]) or "kubernetes"


def _audit_decision(request: AccessRequest, state: str) -> None:
    before = request.status.state
    if (state == "Approved" and before in (None, "Pending")) or (state == "Denied" and before != state):
        spec, metadata = request.spec, request.metadata
        what = {"id": metadata.name, "capability": spec.capability, "ref": spec.ref, "host": request.host}
        what["decided_by"] = metadata.annotations.get(DECIDER_ANNOTATIONS[state])
        who, place = _decider(request, state), f"{metadata.namespace}/{spec.workspace}"
        logs.audit("request.decision", who, place, state.lower(), requester=spec.requester.name, **what)


def _is_open(request: AccessRequest, now: datetime) -> bool:
    return request.state(now) in ("Pending", "Approved")


def _stamps(request: AccessRequest, is_on: bool, now: datetime) -> Manifest:
    spec, moment = request.spec, rfc3339(now)
    if spec.decision and spec.decided_at is None:
        return {"decidedAt": moment}
    if request.awaits_start(now):
        return {"startedAt": moment}
    if request.is_start and is_on and request.state(now) == "Pending":
        # Only the owner can have started it, and that answers the agent.
        return {"decision": "Approved", "decidedAt": moment, "startedAt": moment}
    return {}


def _status(request: AccessRequest, holders: Collection[str], now: datetime) -> Manifest:
    state, generation = request.state(now), request.metadata.generation
    if (state == "Pending" or request.grants(now)) and request.spec.requester.identity not in holders:
        state = "Expired"
    verdict = ("Ready", True, state, f"The request is {state.lower()}.")
    settled = conditions([verdict], request.status, generation, now)
    return AccessRequestStatus(observed_generation=generation, conditions=settled, state=state).manifest()
