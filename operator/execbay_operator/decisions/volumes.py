"""A workspace's two claims, for its files and for the jail's /work, and what shares their fate. Pure."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from execbay_crds.executor import FILES_ANNOTATION
from execbay_crds.meta import ACCOUNT_LABEL, Manifest, Metadata
from execbay_crds.plans import Plan
from execbay_crds.quantity import amount
from execbay_crds.reasons import Reason
from execbay_kube import kinds
from execbay_operator.core.settings import Settings
from execbay_operator.decisions import forks, handover
from execbay_operator.manifests.claim import REQUEST_ANNOTATION, build_claim, build_work_claim
from execbay_operator.manifests.origin import to_be_filled
from execbay_operator.manifests.pod import PLAN_ANNOTATION
from execbay_operator.manifests.sandbox import has_jails
from execbay_operator.model.actions import Action, Create, Delete, Patch
from execbay_operator.model.claims import Claim
from execbay_operator.model.observed import Observed


def erase_work(seen: Observed) -> Iterator[Action]:
    """Comes first in a pass: the steps after it remove the traces of the stop that calls for it."""
    terms = seen.terms
    # A mistyped plan is no change of plan.
    if terms.refusal and not terms.plan.executor:
        return
    for claim in seen.work_claims:
        changed_plan = claim.metadata.annotations.get(PLAN_ANNOTATION) != terms.name
        stopped = not seen.wanted and seen.executor is not None and not terms.plan.keep_work
        if (changed_plan or stopped or seen.stop_reason == Reason.BUDGET_USED) and not claim.is_going:
            yield Delete(kinds.CLAIM, claim.metadata)


def follow_when_deleted(seen: Observed) -> Iterator[Action]:
    """Like the claims, the records are the Workspace's for as long as they are to be deleted with it."""
    workspace = seen.workspace
    goes_with_it = workspace.spec.storage.when_deleted == "Delete"
    uid, owners = (workspace.metadata.uid, [workspace.as_owner()]) if goes_with_it else (None, [])
    for record in seen.records:
        # A predecessor's are on their way out.
        if record.controller_uid in (None, workspace.metadata.uid) and record.controller_uid != uid:
            yield Patch(kinds.CONFIG_MAP, record, {"metadata": {"ownerReferences": owners}})


def when_deleted(seen: Observed) -> Literal["Retain", "Delete"]:
    """What Kubernetes would do, which is the spec's only once the owners have been changed."""
    work = seen.work_claim if seen.terms.plan.keep_work else None
    kept: list[Metadata] = [*(each.metadata for each in (seen.claim, work) if each), *seen.records]
    if not (kept := [each for each in kept if not each.deletion_timestamp]):
        return seen.workspace.spec.storage.when_deleted
    return "Delete" if any(each.controller_uid == seen.workspace.metadata.uid for each in kept) else "Retain"


def provide(seen: Observed, settings: Settings) -> Iterator[Action]:
    if (over := list(forks.start_over(seen))) or forks.obstacle(seen):
        yield from over
        return
    if seen.warm and not handover.has_claims(seen, seen.warm):
        yield from handover.take_claims(seen, seen.warm, settings)
        return
    if seen.is_ephemeral:
        if seen.work_claim:
            yield from _keep(seen.work_claim, _wanted_work_claim(seen, settings), seen)
        return
    if seen.workspace.spec.storage.ephemeral_size and not seen.terms.refusal:
        # Only a claim that has never had a volume gives way.
        if seen.claim and seen.claim.empty and not seen.claim.is_going:
            yield Delete(kinds.CLAIM, seen.claim.metadata, only_if_unchanged=True)
        if seen.claim is None or seen.claim.empty:
            return
    is_needed = seen.wanted or (seen.executor and FILES_ANNOTATION in seen.executor.metadata.annotations)
    if seen.workspace.spec.pool and not (seen.claim or is_needed):
        # Its volume comes with the warm pod, at the first start.
        return
    yield from _keep(
        seen.claim, to_be_filled(build_claim(seen.workspace), seen.origin, seen.workspace.spec), seen
    )
    # Each disk takes one of a node's few slots. One that exists is kept, since jails may come back.
    would_be_mounted = seen.pod is None or seen.pod.work_claim_name is not None
    if seen.work_claim or (
        seen.wanted and has_jails(seen.workspace.spec, settings.sandbox) and would_be_mounted
    ):
        yield from _keep(seen.work_claim, _wanted_work_claim(seen, settings), seen)


def _wanted_work_claim(seen: Observed, settings: Settings) -> Manifest:
    terms, claim = seen.terms, seen.work_claim
    # A mistyped plan is no change of plan, so whether /work outlives the Workspace is up to the claim's own.
    if claim and terms.refusal and not terms.plan.executor:
        its_plan = settings.catalogue.plans.get(claim.metadata.annotations.get(PLAN_ANNOTATION, ""))
        terms = replace(terms, plan=its_plan or Plan(keep_work=True))
    return build_work_claim(terms, settings.sandbox.work_size)


def _keep(claim: Claim | None, wanted: Manifest, seen: Observed) -> Iterator[Action]:
    if claim is None:
        if not seen.terms.refusal:
            yield Create(kinds.CLAIM, wanted)
        return
    if claim.is_going:
        return
    owners, request = (
        wanted["metadata"]["ownerReferences"],
        wanted["metadata"]["annotations"][REQUEST_ANNOTATION],
    )
    resources = wanted["spec"]["resources"]
    if claim.metadata.controller_uid != (owners[0]["uid"] if owners else None):
        yield Patch(kinds.CLAIM, claim.metadata, {"metadata": {"ownerReferences": owners}})
    elif seen.terms.refusal:
        return
    elif claim.metadata.labels.get(ACCOUNT_LABEL) != (account := seen.workspace.spec.account):
        yield Patch(kinds.CLAIM, claim.metadata, {"metadata": {"labels": {ACCOUNT_LABEL: account}}})
    elif claim.empty and claim.metadata.annotations.get(REQUEST_ANNOTATION, request) != request:
        # A claim can't be edited until it is bound, and until then it holds nothing to lose.
        yield Delete(kinds.CLAIM, claim.metadata, only_if_unchanged=True)
    elif (
        claim is seen.claim
        and claim.phase == "Bound"
        and amount(claim.size) < amount(resources["requests"]["storage"])
    ):
        yield Patch(kinds.CLAIM, claim.metadata, {"spec": {"resources": resources}})
