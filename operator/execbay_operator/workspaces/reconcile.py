"""One pass over a Workspace: gather, decide and apply until nothing is left, then write the statuses."""

import asyncio
import contextlib
import itertools
import logging
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from pydantic import ValidationError

from execbay_crds.duration import length
from execbay_crds.meta import Metadata, Status
from execbay_crds.plans import Terms
from execbay_crds.reasons import Reason
from execbay_crds.workspace import Workspace, WorkspaceStatus
from execbay_executor.protocol.calls.snapshots import DescribeSystem
from execbay_kube import kinds
from execbay_kube.cluster import Cluster, KubeError
from execbay_kube.pods import Pod
from execbay_kube.streams import Streams
from execbay_operator.adapters import failures, sandbox, supervisor
from execbay_operator.adapters.bindings import Bindings
from execbay_operator.adapters.knocking import Knocking
from execbay_operator.adapters.observe import gather
from execbay_operator.adapters.roster import Roster
from execbay_operator.adapters.ssh_service import SSHService
from execbay_operator.adapters.trail import Trail
from execbay_operator.adapters.warnings import Warnings
from execbay_operator.adapters.workspace_parts import WorkspaceParts
from execbay_operator.core.settings import Settings
from execbay_operator.core.workqueue import RESYNC_SECONDS, UNSERVED_SECONDS
from execbay_operator.decisions import early, events, handover, metering, status, system
from execbay_operator.decisions.decide import decide
from execbay_operator.decisions.diagnosis import Outcome, awaits_isolation
from execbay_operator.decisions.network import Network
from execbay_operator.model.actions import REFUSALS, Action, Create, Delete, Mint, Take, tell
from execbay_operator.model.observed import Membership, Observed
from execbay_operator.model.reports import SANDBOX_CONDITION
from execbay_operator.model.warm_pods import WarmPod, WarmPods
from execbay_operator.model.written import with_added
from execbay_operator.workspaces import metrics
from execbay_operator.workspaces.cleanup import Cleanup

_ROUNDS = 6
_MOMENTARY = (Reason.CONNECTING, Reason.WAITING_FOR_ISOLATION, Reason.APPLYING_SYSTEM)
_UNANSWERED = timedelta(seconds=5)
_KNOCKED_SECONDS = 1

log = logging.getLogger(__name__)


class Reconciler:
    def __init__(
        self,
        cluster: Cluster,
        parts: WorkspaceParts,
        streams: Streams,
        ssh_service: SSHService,
        warm_pods: WarmPods,
        bindings: Bindings,
        warnings: Warnings,
        roster: Roster,
        trail: Trail,
        knocking: Knocking,
        settings: Settings,
    ) -> None:
        self._cluster = cluster
        self._parts = parts
        self._streams = streams
        self._ssh_service = ssh_service
        self._warm_pods = warm_pods
        self._bindings = bindings
        self._warnings = warnings
        self._roster = roster
        self._trail = trail
        self._knocking = knocking
        self._cleanup = Cleanup(cluster, ssh_service, bindings, settings)
        self._settings = settings
        # Held while a workspace may take an address, so that two never find the same one free.
        self._allotting = asyncio.Lock()

    async def reconcile(self, namespace: str, name: str) -> float | None:
        """Returns the seconds until the next pass, should no event come first."""
        if not self._bindings.cache.covers(namespace):
            await self._cleanup.out_of_reach(namespace, name)
            return UNSERVED_SECONDS
        began = datetime.now(UTC)
        manifest = await self._cluster.get(kinds.WORKSPACE, namespace, name)
        if manifest is None or manifest["metadata"].get("deletionTimestamp"):
            return await self._cleanup.after_deletion(namespace, name)
        try:
            workspace = Workspace.model_validate(manifest)
        except ValidationError as error:
            await failures.report_invalid(self._cluster, kinds.WORKSPACE, manifest, error, "Running")
            return None
        if reason := _end_of(workspace, began):
            await self._delete(workspace, reason)
            return None
        outcome = Outcome(missing_secrets=self._bindings.missing(workspace))
        async with failures.reported(self._cluster, kinds.WORKSPACE, [manifest]):
            terms, membership = await self._roster.admit(workspace, manifest)
            seconds = await self._settle(terms, membership, outcome, began)
        if outcome.failure:
            # The statuses have it. The queue counts it, and tries again.
            raise outcome.failure[1]
        return seconds

    async def _delete(self, workspace: Workspace, reason: str) -> None:
        """Unless it has been given more time since."""
        self._trail.reasons[workspace.metadata.uid] = reason
        try:
            await self._cluster.delete(kinds.WORKSPACE, workspace.metadata, only_if_unchanged=True)
        except KubeError:
            self._trail.reasons.pop(workspace.metadata.uid, None)
            raise

    async def _settle(self, terms: Terms, membership: Membership, outcome: Outcome, began: datetime) -> float:
        workspace = terms.workspace
        namespace, name = workspace.metadata.namespace, workspace.metadata.name
        turn = self._allotting if workspace.spec.egress.fixed_ip else contextlib.nullcontext()
        async with turn:
            seen = await self._ask_the_pool(await self._gather(terms, membership))
            seen = await self._converge(seen, outcome)
        if (informed := await self._inquire(seen, outcome)) is not seen:
            async with turn:
                seen = await self._converge(informed, outcome)
        pod_name = seen.pod.metadata.name if seen.pod else None
        outcome.ssh_port = self._ssh_service.port_for((namespace, name), pod_name) if pod_name else None
        settled = await self._write_statuses(seen, outcome)
        metrics.observe(seen, settled, began)
        self._ssh_service.release((namespace, name), but_for_pod=pod_name)
        seconds = _next_pass(seen, outcome, settled)
        return max(seconds, _KNOCKED_SECONDS) if self._knocking.will_wake(seen.pod) else seconds

    async def _gather(self, terms: Terms, membership: Membership) -> Observed:
        scopes = self._bindings.cache.scopes
        seen = await gather(self._cluster, self._parts, terms, membership, scopes, self._settings)
        has_answered = self._knocking.has_answered(seen.pod)
        return self._roster.seat(early.with_answer(seen, has_answered, self._settings))

    async def _ask_the_pool(self, seen: Observed) -> Observed:
        answer = handover.request(seen, self._warm_pods, self._settings)
        if isinstance(answer, WarmPod):
            return replace(seen, warm=answer)
        if answer:
            cold = f"{answer.message} The workspace starts cold."
            await tell(self._cluster, events.event(seen.workspace, "Normal", answer.reason, cold, seen.now))
        return seen

    async def _converge(self, seen: Observed, outcome: Outcome) -> Observed:
        for round_number in range(_ROUNDS):
            if outcome.failure:
                break
            refused = [action for action, _ in outcome.refused]
            if not (actions := [each for each in decide(seen, self._settings) if each not in refused]):
                break
            await self._parts.require_known(seen.workspace.metadata, seen.labelled_uids, before=actions)
            is_new = round_number == 0 and seen.workspace.status.state is None
            if not is_new and any(map(_is_made_once, actions)):
                await self._require_live(seen.workspace.metadata)
            if seen.pod and not seen.wanted:
                outcome.stopped.append(seen.pod.metadata.uid)
            await self._save_before_end(seen, actions, outcome)
            outcome.added.clear()
            await self._apply(actions, seen.workspace.metadata, outcome)
            # A handover only adds, and someone waits for it. What others change meanwhile wakes another pass.
            is_told = seen.warm and not seen.wants_address and len(outcome.added) == len(actions)
            if is_told and (after := with_added(seen, outcome.added)):
                seen = after
                continue
            seen = replace(
                await self._gather(seen.terms, seen.membership),
                ready=seen.ready,
                retired=seen.retired,
                warm=None if outcome.lost_warm else seen.warm,
            )
        return seen

    async def _save_before_end(self, seen: Observed, actions: list[Action], outcome: Outcome) -> None:
        """The supervisor saves as it ends anyway, but could then no longer tell the status of it."""
        pod = seen.pod
        is_ending = pod and any(isinstance(each, Delete) and each.seen == pod.metadata for each in actions)
        if pod and pod.serving and is_ending and system.is_kept(seen):
            outcome.system = await supervisor.describe_system(self._streams, pod, DescribeSystem(save=True))

    async def _require_live(self, workspace: Metadata) -> None:
        """What is missing may have gone with the Workspace, since this pass read that."""
        found = await self._cluster.get(kinds.WORKSPACE, workspace.namespace, workspace.name)
        live = Metadata.model_validate(found["metadata"]) if found else None
        if live is None or live.uid != workspace.uid or live.deletion_timestamp:
            raise KubeError(404, "The Workspace was deleted during the pass.")

    async def _apply(self, actions: list[Action], workspace: Metadata, outcome: Outcome) -> None:
        """Additions that stand next to each other depend on nothing, and go out together."""
        for is_addition, run in itertools.groupby(
            actions, lambda each: isinstance(each, Create | Mint | Take)
        ):
            for batch in [list(run)] if is_addition else [[each] for each in run]:
                if not all(
                    await asyncio.gather(*(self._attempt(each, workspace, outcome) for each in batch))
                ):
                    return

    async def _attempt(self, action: Action, workspace: Metadata, outcome: Outcome) -> bool:
        """Whether the later actions still hold."""
        try:
            if reply := await action.apply(self._cluster):
                outcome.added.append(reply)
        except KubeError as error:
            if isinstance(action, Take):
                outcome.lost_warm = True
            elif error.status in REFUSALS or "already exists" in error.message:
                outcome.refused.append((action, error))
                return True
            elif error.status not in (404, 409):
                outcome.failure = outcome.failure or (action, error)
            return False
        log.info("%s/%s: %s %s", workspace.namespace, workspace.name, type(action).__name__, action.kind.name)
        return True

    async def _inquire(self, seen: Observed, outcome: Outcome) -> Observed:
        """Returns what was seen, with what a supervisor has said that bears on the decision."""
        pod, executor, spec = seen.pod, seen.executor, seen.workspace.spec
        if (files_pod := seen.files_pod) and files_pod.serving:
            seen = await self._ask_about_system(seen, files_pod, outcome)
            return await self._ask_if_idle(seen, files_pod, self._settings.files_idle_timeout, outcome)
        if not (pod and executor and seen.wanted):
            return seen
        self._knocking.follow(key := (pod.metadata.namespace, executor.metadata.name), pod)
        if pod.phase == "Pending":
            outcome.warning = self._warnings.latest((seen.unbound_claim or pod).metadata, key)
        if not pod.serving or seen.is_unfilled:
            return seen
        if not (network := Network(seen, self._settings)).obstacle:
            proxy, configured = network.proxy_url, executor.status.configured
            on = system.settings_for(seen, pod)
            # No job reaches the sandbox before the workspace is Running, so it need not wait for the probe.
            outcome.report, outcome.sandbox = await asyncio.gather(
                supervisor.configure(
                    self._streams, pod, spec, network.variables, proxy, on, configured, self._settings
                ),
                sandbox.configure(self._streams, pod, seen.workspace, executor, proxy, self._settings),
            )
        if outcome.report and not (outcome.report.unreachable or outcome.report.withheld):
            seen = await self._ask_about_system(seen, pod, outcome)
        if outcome.report and outcome.report.ready and not metering.is_metered(seen):
            return replace(seen, ready=pod.container_id, now=datetime.now(UTC))
        report = outcome.report
        # A pod that waits for its policy has had no chance to be used.
        is_early = report and (report.unreachable or (report.withheld and awaits_isolation(pod, seen.now)))
        if spec.idle_timeout and not is_early:
            return await self._ask_if_idle(seen, pod, spec.idle_timeout, outcome)
        return seen

    async def _ask_about_system(self, seen: Observed, pod: Pod, outcome: Outcome) -> Observed:
        if not (seen.held_image or seen.pending_reset or (outcome.report and outcome.report.awaits_system)):
            return seen
        call = DescribeSystem(reset=seen.pending_reset if pod.files_only else None)
        outcome.system = await supervisor.describe_system(self._streams, pod, call)
        return replace(seen, system=outcome.system)

    async def _ask_if_idle(self, seen: Observed, pod: Pod, timeout: str, outcome: Outcome) -> Observed:
        idle = await supervisor.idle_for(self._streams, pod, length(timeout))
        if idle is not None and idle >= length(timeout):
            return replace(seen, retired=pod.metadata.uid)
        outcome.idle_check_at = datetime.now(UTC) + (_UNANSWERED if idle is None else length(timeout) - idle)
        return seen

    async def _write_statuses(self, seen: Observed, outcome: Outcome) -> WorkspaceStatus:
        workspace, executor = seen.workspace, seen.executor
        workspace_status, executor_status = status.settle(seen, outcome, self._settings)
        # The Executor's first: whoever sees the Workspace turn Running finds its pod named there.
        if executor and executor_status and executor_status.manifest() != executor.status.manifest():
            await self._cluster.write_status(kinds.EXECUTOR, executor.metadata, executor_status.manifest())
        if workspace_status.manifest() != workspace.status.manifest():
            if event := events.event_for(workspace, workspace_status, seen.now):
                await tell(self._cluster, event)
            if warning := events.failed_save(workspace, workspace_status, seen.now):
                await tell(self._cluster, warning)
            await self._cluster.write_status(kinds.WORKSPACE, workspace.metadata, workspace_status.manifest())
        return workspace_status


def _end_of(workspace: Workspace, now: datetime) -> str | None:
    """Why it is to be deleted. One that was declared never is, since Git would bring it back."""
    if workspace.creator is None:
        return None
    if workspace.awaited_until and workspace.awaited_until <= now:
        return "Abandoned"
    return Reason.EXPIRED if workspace.expired(now) else None


def _is_made_once(action: Action) -> bool:
    return isinstance(action, Create | Mint) and action.kind in (kinds.EXECUTOR, kinds.CLAIM, kinds.SECRET)


def _next_pass(seen: Observed, outcome: Outcome, settled: Status) -> float:
    ready, now = settled.condition("Ready"), datetime.now(UTC)
    seconds: float = RESYNC_SECONDS
    if ready and ready.status != "True":
        # No event tells of a quota that was raised or a `setup` that ended. Look less often as time passes.
        waited = (now - ready.last_transition_time).total_seconds()
        seconds = 0.1 if ready.reason in _MOMENTARY and waited < 30 else min(max(waited / 10, 0.5), 15)
        if not outcome.refused and any(not pod.serving for pod in seen.pods):
            # Events do tell of a pod that comes or goes, except of one that the scheduler overlooks.
            seconds = min(max(waited, 5), 60)
    elif (jail := settled.condition(SANDBOX_CONDITION)) and jail.reason == Reason.CONNECTING:
        seconds = min(max((now - jail.last_transition_time).total_seconds() / 10, 0.1), 15)
    elif seen.files_pod and not seen.files_pod.serving:
        seconds = 60
    seconds = min(seconds, system.seconds_to_next_look(seen, outcome.system))
    workspace = seen.workspace
    expiries = [key.expires_at for key in workspace.spec.keys if not key.expired(seen.now)]
    if workspace.creator:
        expiries += [workspace.spec.expires_at, workspace.awaited_until]
    elif not workspace.expired(seen.now):
        expiries.append(workspace.spec.expires_at)
    moments = [*expiries, metering.next_change(seen), outcome.idle_check_at]
    return min([seconds, *(max(0.01, (moment - now).total_seconds()) for moment in moments if moment)])
