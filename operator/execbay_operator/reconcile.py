"""One pass over a Workspace: gather, decide and apply until nothing is left, then write the statuses."""

import contextlib
import logging
from datetime import UTC, datetime

from pydantic import ValidationError

from execbay_crds.meta import Manifest, Metadata, Status
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cluster import Cluster, KubeError
from execbay_kube.streams import Streams
from execbay_operator import status, supervisor
from execbay_operator.decide import decide
from execbay_operator.diagnosis import Outcome
from execbay_operator.observed import Observed, gather, latest_warning
from execbay_operator.settings import Settings
from execbay_operator.workqueue import RESYNC_SECONDS

_ROUNDS = 6
# What Kubernetes answers when the same request would fail again.
_REFUSALS = (400, 403, 422)

log = logging.getLogger(__name__)


class Reconciler:
    def __init__(self, cluster: Cluster, streams: Streams, settings: Settings) -> None:
        self._cluster = cluster
        self._streams = streams
        self._settings = settings

    async def reconcile(self, namespace: str, name: str) -> float | None:
        """Returns the seconds until the next pass, should no event come first."""
        manifest = await self._cluster.get(kinds.WORKSPACE, namespace, name)
        if manifest is None or manifest["metadata"].get("deletionTimestamp"):
            return None
        try:
            workspace = Workspace.model_validate(manifest)
        except ValidationError as error:
            await self._report_invalid(manifest, error)
            return None
        outcome = Outcome()
        seen = await self._converge(workspace, outcome)
        await self._inquire(seen, outcome)
        now = datetime.now(UTC)
        return _next_pass(seen, await self._write_statuses(seen, outcome, now), now)

    async def _converge(self, workspace: Workspace, outcome: Outcome) -> Observed:
        seen = await gather(self._cluster, workspace)
        for _ in range(_ROUNDS):
            refused = [action for action, _ in outcome.refused]
            if not (actions := [each for each in decide(seen, self._settings) if each not in refused]):
                break
            for action in actions:
                try:
                    await action.apply(self._cluster)
                except KubeError as error:
                    if error.status in _REFUSALS or "already exists" in error.message:
                        outcome.refused.append((action, error))
                    elif error.status not in (404, 409):
                        raise
                else:
                    where = f"{workspace.metadata.namespace}/{workspace.metadata.name}"
                    log.info("%s: %s %s", where, type(action).__name__, action.kind.name)
            seen = await gather(self._cluster, workspace)
        return seen

    async def _inquire(self, seen: Observed, outcome: Outcome) -> None:
        pod, claim, executor = seen.pod, seen.claim, seen.executor
        if not (pod and executor and seen.wanted):
            return
        if pod.serving:
            spec, configured = seen.workspace.spec, executor.status.configured
            outcome.report = await supervisor.configure(self._streams, pod, spec, configured)
        elif pod.phase == "Pending":
            subject = claim if claim and claim.phase != "Bound" else pod
            outcome.warning = await latest_warning(self._cluster, subject.metadata)

    async def _write_statuses(self, seen: Observed, outcome: Outcome, now: datetime) -> Status:
        workspace, executor = seen.workspace, seen.executor
        workspace_status, executor_status = status.settle(seen, outcome, self._settings, now)
        # The Executor's first: whoever sees the Workspace turn Running finds its pod named there.
        if executor and executor_status and executor_status.manifest() != executor.status.manifest():
            await self._cluster.write_status(kinds.EXECUTOR, executor.metadata, executor_status.manifest())
        if workspace_status.manifest() != workspace.status.manifest():
            if event := status.event_for(workspace, workspace_status, now):
                # A quota on Events, or a namespace on its way out, must not hold the status back.
                with contextlib.suppress(KubeError):
                    await self._cluster.create(kinds.EVENT, event)
            await self._cluster.write_status(kinds.WORKSPACE, workspace.metadata, workspace_status.manifest())
        return workspace_status

    async def _report_invalid(self, manifest: Manifest, error: ValidationError) -> None:
        """For the little that the CRD's schema lets through and the models do not."""
        metadata, before = (
            Metadata.model_validate(manifest["metadata"]),
            Status.model_validate(manifest["status"]),
        )
        first = error.errors()[0]
        message = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        verdicts = [
            (name, name == "Stalled", "InvalidSpec", message) for name in ("Ready", "Running", "Stalled")
        ]
        conditions = status.conditions(verdicts, before, metadata.generation, datetime.now(UTC))
        after = Status(observed_generation=metadata.generation, conditions=conditions)
        if after != before:
            await self._cluster.write_status(kinds.WORKSPACE, metadata, after.manifest())


def _next_pass(seen: Observed, settled: Status, now: datetime) -> float:
    ready = settled.condition("Ready")
    seconds: float = RESYNC_SECONDS
    if ready and ready.status != "True":
        # No event tells of a quota that was raised or a `setup` that ended. Look less often as time passes.
        waited = (now - ready.last_transition_time).total_seconds()
        seconds = 0.1 if ready.reason == "Connecting" and waited < 30 else min(max(waited / 10, 0.5), 15)
    expiries = [key.expires_at for key in seen.workspace.spec.keys if key.expires_at and not key.expired(now)]
    return min([seconds, *((expiry - now).total_seconds() for expiry in expiries)])
