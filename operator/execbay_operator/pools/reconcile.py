"""One pass over a WorkspacePool: clear away what can't be given out, make what is missing, prove the rest."""

import asyncio
import secrets
import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pydantic import ValidationError

from execbay_crds.meta import Metadata
from execbay_crds.pool import POOL_LABEL, WARM_LABEL, WorkspacePool, WorkspacePoolStatus
from execbay_crds.reasons import Reason
from execbay_crds.snapshot import WorkspaceSnapshot
from execbay_kube import kinds
from execbay_kube.cluster import Cluster, KubeError, unless_overtaken
from execbay_kube.pods import Pod
from execbay_kube.streams import Streams
from execbay_operator.adapters import failures, sandbox, supervisor
from execbay_operator.adapters.observe import check_mounts, read_origin
from execbay_operator.adapters.warnings import Warnings
from execbay_operator.core.conditions import conditions
from execbay_operator.core.settings import Settings
from execbay_operator.core.workqueue import RESYNC_SECONDS, UNSERVED_SECONDS, Key
from execbay_operator.decisions import forks, permission
from execbay_operator.decisions.diagnosis import Finding, from_failure, from_isolation, from_pod, from_refusal
from execbay_operator.manifests import pooled
from execbay_operator.manifests.claim import FILES, VOLUME_LABEL, WORK
from execbay_operator.model.actions import REFUSALS, Create
from execbay_operator.model.claims import Claim, is_overlooked
from execbay_operator.model.reports import Isolation
from execbay_operator.model.warm_pods import HANDOVER_SECONDS, WarmPod, WarmPods

_STARTING_AT_ONCE = 16
_REFUSED_SECONDS = 10


@dataclass
class _Slot:
    pod: Pod | None = None
    claims: dict[str, Claim] = field(default_factory=dict)

    @property
    def parts(self) -> list[tuple[kinds.Kind, Metadata]]:
        pod = [(kinds.POD, self.pod.metadata)] if self.pod else []
        return [*pod, *((kinds.CLAIM, claim.metadata) for claim in self.claims.values())]

    def whole(self, pool: WorkspacePool, made_for: str) -> WarmPod | None:
        pod, files, work = self.pod, self.claims.get(FILES), self.claims.get(WORK)
        if pod and pod.is_ephemeral:
            files = Claim.within(pod)
        is_ours = all(
            each.controller_uid == pool.metadata.uid and not each.deletion_timestamp for _, each in self.parts
        )
        if not (pod and files and is_ours) or pod.finished or pod.node_lost_at:
            return None
        if pod.work_claim_name and not work:
            return None
        warm = WarmPod(pod, files, work)
        is_current = pod.metadata.annotations.get(pooled.MADE_FOR_ANNOTATION) == made_for
        is_stuck = not pod.is_ephemeral and is_overlooked(pod, warm.claims, datetime.now(UTC))
        return warm if is_current and not is_stuck else None


class PoolReconciler:
    def __init__(
        self, cluster: Cluster, streams: Streams, warm_pods: WarmPods, warnings: Warnings, settings: Settings
    ) -> None:
        self._cluster = cluster
        self._streams = streams
        self._warm_pods = warm_pods
        self._warnings = warnings
        self._settings = settings
        # The containers that have been shown to be isolated.
        self._proven: dict[Key, set[str]] = {}
        self._refused_until: dict[Key, tuple[float, Finding | None]] = {}

    async def reconcile(self, namespace: str, name: str) -> float | None:
        key, is_served = (namespace, name), self._warnings.cache.covers(namespace)
        found = await self._cluster.get(kinds.POOL, namespace, name) if is_served else None
        if found is None or found["metadata"].get("deletionTimestamp"):
            self._forget(key)
            return None if is_served else UNSERVED_SECONDS
        try:
            pool = WorkspacePool.model_validate(found)
        except ValidationError as error:
            self._forget(key)
            await failures.report_invalid(self._cluster, kinds.POOL, found, error)
            return None
        async with failures.reported(self._cluster, kinds.POOL, [found]):
            return await self._settle(key, pool)

    def _forget(self, key: Key) -> None:
        self._warm_pods.clear(key)
        self._proven.pop(key, None)
        self._refused_until.pop(key, None)
        self._streams.keep(key, [])

    async def _settle(self, key: Key, pool: WorkspacePool) -> float:
        template = pool.spec.template
        slots, found, bad_mount = await asyncio.gather(
            self._slots(*key),
            read_origin(self._cluster, key[0], template.from_),
            check_mounts(self._cluster, key[0], template),
        )
        refused = permission.refusal_of(pool, self._settings) or bad_mount
        obstacle = forks.unusable(template.from_.snapshot, found) if template.from_ else None
        origin = None if obstacle else found
        ages = {slot: age for slot in slots if (age := self._warm_pods.given_since(slot)) is not None}
        made_for, proven = pooled.made_for(pool, self._settings, origin), self._proven.setdefault(key, set())
        whole = [
            warm for slot, each in slots.items() if slot not in ages and (warm := each.whole(pool, made_for))
        ]
        kept = sorted(whole, key=lambda warm: warm.pod.container_id not in proven)[
            : 0 if refused else pool.spec.size
        ]
        # Off the shelf before it is deleted, with no pause in between.
        self._stock(key, pool, kept)
        spared = {warm.slot for warm in kept} | {slot for slot, age in ages.items() if age < HANDOVER_SECONDS}
        for kind, metadata in (part for slot in slots.keys() - spared for part in slots[slot].parts):
            if not metadata.deletion_timestamp:
                with unless_overtaken():
                    await self._cluster.delete(kind, metadata, only_if_unchanged=True)
        findings = await asyncio.gather(*(self._prove(warm, proven) for warm in kept))
        ready = self._stock(key, pool, kept)
        missing = min(pool.spec.size - len(kept), _STARTING_AT_ONCE - (len(kept) - ready))
        is_calm = self._warm_pods.may_refill(key, is_low=ready < pool.spec.size // 2)
        # A refill can take many seconds, during which the status must not promise pods that have gone.
        is_due = is_calm and ready >= pool.status.ready
        hold_up = Finding("Failed", *refused) if refused else Finding(*obstacle) if obstacle else None
        refusal = hold_up or await self._fill(pool, origin, missing if is_due else 0)
        status = _status(pool, len(kept), ready, refusal or next(filter(None, findings), None))
        if status != pool.status:
            with unless_overtaken():
                await self._cluster.write_status(kinds.POOL, pool.metadata, status.manifest())
        if status.holds("Ready"):
            return HANDOVER_SECONDS if ages else RESYNC_SECONDS
        waited = (datetime.now(UTC) - status.conditions[0].last_transition_time).total_seconds()
        return min(max(waited / 10, 0.5), 15)

    def _stock(self, key: Key, pool: WorkspacePool, kept: list[WarmPod]) -> int:
        proven = self._proven[key]
        proven &= {warm.pod.container_id for warm in kept}
        ready = [warm for warm in kept if warm.pod.serving and warm.pod.container_id in proven]
        self._warm_pods.stock(key, pool, ready)
        self._streams.keep(key, [warm.pod for warm in ready])
        return len(ready)

    async def _slots(self, namespace: str, name: str) -> dict[str, _Slot]:
        selector = f"{POOL_LABEL}={name},{WARM_LABEL}"
        pods, claims = await asyncio.gather(
            *(self._cluster.find_recent(kind, namespace, selector) for kind in (kinds.POD, kinds.CLAIM))
        )
        slots: dict[str, _Slot] = defaultdict(_Slot)
        for pod in map(Pod.read, pods):
            slots[pod.metadata.labels[WARM_LABEL]].pod = pod
        for claim in map(Claim.read, claims):
            labels = claim.metadata.labels
            slots[labels[WARM_LABEL]].claims[labels.get(VOLUME_LABEL, "")] = claim
        return slots

    async def _prove(self, warm: WarmPod, proven: set[str]) -> Finding | None:
        """Why it is not ready."""
        pod = warm.pod
        if not pod.serving or (pod.sandbox and not pod.sandbox.state.running):
            waiting = next((each for each in warm.claims if each.phase != "Bound"), pod)
            return from_pod(pod, self._warnings.latest(waiting.metadata))
        if pod.container_id in proven:
            return None
        if unfilled := forks.filling(warm.files):
            return Finding(*unfilled)
        isolation, has_sandbox = await asyncio.gather(
            supervisor.isolation_of(self._streams, pod, self._settings), sandbox.warm_up(self._streams, pod)
        )
        if isolation is None or isolation == Isolation.NOT_PROBED or not has_sandbox:
            return Finding("Starting", Reason.CONNECTING, "A supervisor can't be reached yet.")
        if not supervisor.is_acceptable(isolation, self._settings):
            return from_isolation(isolation)
        proven.add(pod.container_id)
        return None

    async def _fill(
        self, pool: WorkspacePool, origin: WorkspaceSnapshot | None, count: int
    ) -> Finding | None:
        namespace, settings, actions = pool.metadata.namespace, self._settings, list[Create]()
        if count > 0 and await self._cluster.get(kinds.POLICY, namespace, pooled.POLICY_NAME) is None:
            actions.append(Create(kinds.POLICY, pooled.build_warm_policy(namespace)))
        for slot in (secrets.token_hex(5) for _ in range(count)):
            pod, confined = (
                pooled.build_warm_pod(pool, slot, settings, refused, origin) for refused in (False, True)
            )
            # The pod first: where it is refused, no claims are made and deleted again at every attempt.
            actions.append(Create(kinds.POD, pod, confined))
            actions += [
                Create(kinds.CLAIM, claim) for claim in pooled.build_claims(pool, slot, settings, origin)
            ]
        if self._refused_until.get((namespace, pool.metadata.name), (0, None))[0] > time.monotonic():
            return self._refused_until[namespace, pool.metadata.name][1]
        for action in actions:
            try:
                await action.apply(self._cluster)
            except KubeError as error:
                if error.status in (0, 404, 409):
                    raise
                if error.status in REFUSALS:
                    finding = from_refusal(action, error)
                else:
                    finding = from_failure(action, error, pool.status, datetime.now(UTC))
                self._refused_until[namespace, pool.metadata.name] = (
                    time.monotonic() + _REFUSED_SECONDS,
                    finding,
                )
                return finding
        return None


def _status(pool: WorkspacePool, replicas: int, ready: int, finding: Finding | None) -> WorkspacePoolStatus:
    size, generation = pool.spec.size, pool.metadata.generation
    if ready >= size:
        verdicts = [("Ready", True, "Full", f"Pods that wait: {ready}.")]
    else:
        state, reason, message = finding or Finding("Starting", Reason.STARTING, "Pods are being made.")
        verdicts = [
            ("Ready", False, reason, message),
            *([("Stalled", True, reason, message)] * (state == "Failed")),
        ]
    return WorkspacePoolStatus(
        observed_generation=generation,
        conditions=conditions(verdicts, pool.status, generation, datetime.now(UTC)),
        replicas=replicas,
        ready=ready,
        selector=f"{POOL_LABEL}={pool.metadata.name}",
    )
