"""Which pod should hold a workspace's volume, if any, and where its Executor's switch should stand. Pure."""

import functools
from collections.abc import Iterator
from datetime import timedelta

from execbay_crds.executor import FILES_ANNOTATION, Executor
from execbay_crds.meta import Manifest
from execbay_crds.reasons import Reason
from execbay_kube import kinds
from execbay_kube.pods import Pod
from execbay_operator.core.settings import Settings
from execbay_operator.decisions import forks, handover, runtime, system
from execbay_operator.decisions.network import Network
from execbay_operator.manifests.common import STOPPED_ANNOTATION, metadata_for
from execbay_operator.manifests.files_pod import build_files_pod
from execbay_operator.manifests.origin import to_be_filled
from execbay_operator.manifests.pod import (
    GRACE_SECONDS,
    PLAN_ANNOTATION,
    SAVING_GRACE_SECONDS,
    STOP_AT_ANNOTATION,
    TEMPLATE_ANNOTATION,
    Claims,
    System,
    build_pod,
    template_fingerprint,
)
from execbay_operator.manifests.sandbox import has_jails
from execbay_operator.model.actions import Action, Create, Delete, Patch, adopt
from execbay_operator.model.claims import is_overlooked
from execbay_operator.model.observed import Observed, belongs

_FILES_POD_START = timedelta(minutes=5)


def switch(seen: Observed) -> Iterator[Action]:
    workspace, executor, reason = seen.workspace, seen.executor, seen.stop_reason
    if seen.found_executor is None:
        metadata = {**metadata_for(workspace, owner=workspace), "name": workspace.metadata.name}
        metadata["annotations"] = {STOPPED_ANNOTATION: reason} if reason == Reason.NO_EXECUTOR else {}
        spec = {"replicas": int(seen.terms.starts_at_creation)}
        yield Create(kinds.EXECUTOR, {"metadata": metadata, "spec": spec})
        return
    if executor is None:
        yield from adopt(kinds.EXECUTOR, seen.found_executor.metadata, workspace)
        return
    before = executor.metadata.annotations
    replicas, notes = executor.spec.replicas, dict[str, str | None]()
    if reason and (replicas or reason == Reason.NO_EXECUTOR):
        replicas, notes[STOPPED_ANNOTATION] = 0, reason
    elif replicas or (before.get(STOPPED_ANNOTATION) == Reason.NO_EXECUTOR and seen.terms.starts_at_creation):
        replicas, notes[STOPPED_ANNOTATION] = 1, None
    if not _wants_files_pod(seen):
        notes[FILES_ANNOTATION] = None
    if replicas != executor.spec.replicas or any(before.get(name) != note for name, note in notes.items()):
        changes: Manifest = {"metadata": {"annotations": notes}, "spec": {"replicas": replicas}}
        yield Patch(kinds.EXECUTOR, executor.metadata, changes)


def place(seen: Observed, network: Network, settings: Settings) -> Iterator[Action]:
    executor, claim, spec = seen.executor, seen.claim, seen.workspace.spec
    if executor is None:
        return
    wants_files_pod = _wants_files_pod(seen)
    kept = seen.pod if seen.wanted else seen.files_pod if wants_files_pod else None
    for pod in seen.pods:
        if not belongs(pod.metadata, executor):
            yield from adopt(kinds.POD, pod.metadata, executor)
        elif pod is not kept or pod.metadata.uid == seen.restart_uid or _is_spent(pod, seen, settings):
            yield Delete(kinds.POD, pod.metadata, grace_seconds=_grace_seconds(pod, seen))
    # One pod holds the volume at a time, so even one that is on its way out is waited for.
    has_room = claim or (seen.is_ephemeral and not forks.obstacle(seen))
    if seen.pods or not has_room or not network.is_fenced:
        return
    if seen.wanted and not network.obstacle and seen.warm:
        yield from handover.take_pod(seen, seen.warm, settings)
    elif claim is None:
        if seen.wanted and not network.obstacle:
            yield _ephemeral_pod(seen, executor, settings)
    elif seen.wanted and not network.obstacle:
        work = seen.work_claim
        is_current = work and work.metadata.annotations.get(PLAN_ANNOTATION) == seen.terms.name
        if is_current or not (work or has_jails(spec, settings.sandbox)):
            if not (is_kept := runtime.is_kept(seen, settings)):
                yield from runtime.withdraw(seen)
            claims = Claims(claim.metadata.name, work.metadata.name if work else None, have_runtime=is_kept)
            on = System(seen.held_image, spec.storage.keep_system, seen.pending_reset)
            build = functools.partial(build_pod, executor, spec, seen.terms.name, claims, settings, system=on)
            yield Create(kinds.POD, build(), confined=build(profile_refused=True))
    elif wants_files_pod:
        yield Create(
            kinds.POD, build_files_pod(executor, spec, claim.metadata.name, settings, seen.held_image)
        )


def _ephemeral_pod(seen: Observed, executor: Executor, settings: Settings) -> Create:
    spec, origin = seen.workspace.spec, forks.ready_origin(seen)
    claims, on = (
        Claims(None, None, seen.wanted_ephemeral_size),
        System(origin.status.image if origin else None),
    )
    pod, confined = (
        to_be_filled(build_pod(executor, spec, seen.terms.name, claims, settings, refused, on), origin, spec)
        for refused in (False, True)
    )
    return Create(kinds.POD, pod, confined)


def is_outdated(pod: Pod, seen: Observed, settings: Settings) -> bool:
    fingerprint = template_fingerprint(
        seen.workspace.spec, settings, seen.held_image, seen.wanted_ephemeral_size
    )
    return pod.metadata.annotations[TEMPLATE_ANNOTATION] != fingerprint


def _grace_seconds(pod: Pod, seen: Observed) -> int | None:
    """A pod's own may date from its pool, or from before `keepSystem` was set."""
    if seen.pending_reset:
        return GRACE_SECONDS
    return SAVING_GRACE_SECONDS if system.is_kept(seen) and not pod.files_only else None


def _wants_files_pod(seen: Observed) -> bool:
    pod, executor = seen.files_pod, seen.executor
    if executor is None or FILES_ANNOTATION not in executor.metadata.annotations or seen.wanted:
        return False
    if seen.is_ephemeral:
        return False
    if pod is None or pod.serving:
        return pod is None or pod.metadata.uid != seen.retired
    return seen.now - (pod.metadata.creation_timestamp or seen.now) < _FILES_POD_START


def _is_spent(pod: Pod, seen: Observed, settings: Settings) -> bool:
    """A pod that serves is never replaced for a change; one that does not has nothing to lose."""
    # A deadline can't be moved back, so a container that restarts gets its unused time in a new pod.
    if pod.finished or (STOP_AT_ANNOTATION in pod.metadata.annotations and seen.run is None):
        return True
    # Its commands may be running, and the node may come back.
    if pod.node_lost_at:
        return False
    if system.must_be_replaced(pod, seen):
        return True
    running = seen.workspace.status.condition("Running")
    if pod.serving and not (running and running.reason in (Reason.SETUP_FAILED, Reason.SYSTEM_NOT_APPLIED)):
        return False
    if runtime.has_failed(pod, seen):
        return True
    # A container that restarts finds its files again, and only in this pod.
    cannot_start = running and running.reason == Reason.CONTAINER_FAILED
    if pod.is_ephemeral and pod.has_run and not (pod.serving or cannot_start):
        return False
    # Before it has started, it could still get another claim of that name.
    has_bad_mount = seen.terms.refusal and seen.terms.refusal.reason == Reason.MOUNT_REFUSED
    if has_bad_mount and not (pod.has_run or pod.files_only):
        return True
    own = [seen.claim, *([seen.work_claim] if pod.work_claim_name else [])]
    if not pod.is_ephemeral and is_overlooked(pod, own, seen.now):
        return True
    at_hand = [claim.metadata.name for claim in (seen.claim, seen.work_claim) if claim and not claim.is_going]
    lost_claim = any(name not in at_hand for name in (pod.claim_name, pod.work_claim_name) if name)
    return lost_claim or is_outdated(pod, seen, settings)
