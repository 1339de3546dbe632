"""Gives a warm pod to a Workspace.

The claims go first. If the operator dies after that, the Workspace starts cold on them, and the pool clears
the pod away: nothing has run in it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from execbay_crds.meta import Manifest
from execbay_crds.pool import POOL_LABEL, WARM_LABEL
from execbay_kube import kinds
from execbay_operator.core.settings import Settings
from execbay_operator.decisions import forks
from execbay_operator.manifests import placement
from execbay_operator.manifests.claim import build_claim, build_work_claim
from execbay_operator.manifests.common import metadata_for
from execbay_operator.manifests.pod import PLAN_ANNOTATION
from execbay_operator.model.actions import Action, Take
from execbay_operator.model.observed import Observed
from execbay_operator.model.warm_pods import WarmPod, WarmPods


class Miss(NamedTuple):
    reason: str
    message: str


def request(seen: Observed, warm_pods: WarmPods, settings: Settings) -> WarmPod | Miss | None:
    """None for a workspace that has no use for a warm pod now."""
    spec, namespace = seen.workspace.spec, seen.workspace.metadata.namespace
    if spec.pool is None or not seen.wanted or seen.pods or forks.obstacle(seen):
        return None
    if seen.claim or (seen.work_claim and not seen.is_ephemeral):
        is_new = seen.workspace.status.volume_claim_name is None
        return (
            Miss("VolumeRetained", "The workspace has a volume already, which wins over the pool.")
            if is_new
            else None
        )
    if spec.from_ and forks.ready_origin(seen) is None:
        return None
    if (pool := warm_pods.pool((namespace, spec.pool))) is None:
        return Miss("PoolNotFound", f"There is no WorkspacePool {spec.pool} in this namespace.")
    if differences := pool.spec.template.differences(spec):
        return Miss("PoolMismatch", f"The pool {spec.pool} differs in {', '.join(differences)}.")
    if spec.egress.fixed_ip and settings.egress.provider != "gateway" and not spec.account:
        return Miss("PoolMismatch", f"A pod must be made after its {settings.egress.provider} egress object.")
    # The pool may not have noticed yet that its snapshot's name now stands for another.
    if (warm := warm_pods.take((namespace, spec.pool))) and forks.is_for(warm.files, seen.origin):
        return warm
    return Miss("PoolEmpty", f"The pool {spec.pool} has no pod ready.")


def has_claims(seen: Observed, warm: WarmPod) -> bool:
    has_both = seen.claim is not None and (seen.work_claim is not None or warm.work is None)
    return has_both or warm.pod.is_ephemeral


def take_claims(seen: Observed, warm: WarmPod, settings: Settings) -> Iterator[Action]:
    if seen.claim is None:
        yield Take(
            kinds.CLAIM, warm.files.metadata, _as_ours(build_claim(seen.workspace)["metadata"], WARM_LABEL)
        )
    if seen.work_claim is None and warm.work:
        wanted = build_work_claim(seen.terms, settings.sandbox.work_size)["metadata"]
        yield Take(kinds.CLAIM, warm.work.metadata, _as_ours(wanted, WARM_LABEL))


def take_pod(seen: Observed, warm: WarmPod, settings: Settings) -> Iterator[Action]:
    if (executor := seen.executor) and has_claims(seen, warm):
        notes = placement.after_warmth(seen.workspace.spec, settings.workspace_pods)
        wanted = {
            **metadata_for(executor, owner=executor),
            "annotations": {**notes, PLAN_ANNOTATION: seen.terms.name},
        }
        yield Take(kinds.POD, warm.pod.metadata, _as_ours(wanted))


def _as_ours(wanted: Manifest, *also_dropped: str) -> Manifest:
    labels = {**wanted["labels"], **dict.fromkeys((POOL_LABEL, *also_dropped))}
    return {
        "labels": labels,
        "annotations": wanted["annotations"],
        "ownerReferences": wanted["ownerReferences"],
    }
