"""A workspace's two claims: the one for its files, and the one for the jail's /work. Pure."""

from collections.abc import Iterator

from execbay_crds.executor import FILES_ANNOTATION
from execbay_crds.meta import Manifest
from execbay_crds.quantity import amount
from execbay_kube import kinds
from execbay_operator.actions import Action, Create, Delete, Patch
from execbay_operator.claims import Claim
from execbay_operator.manifests.claim import REQUEST_ANNOTATION, build_claim, build_work_claim
from execbay_operator.manifests.pod import PLAN_ANNOTATION
from execbay_operator.observed import Observed
from execbay_operator.pools import handover
from execbay_operator.settings import Settings


def erase_work(seen: Observed) -> Iterator[Action]:
    """Comes first in a pass: the steps after it remove the traces of the stop that calls for it."""
    terms = seen.terms
    # A mistyped plan is no change of plan.
    if terms.refusal and not terms.plan.executor:
        return
    for claim in seen.work_claims:
        changed_plan = claim.metadata.annotations.get(PLAN_ANNOTATION) != terms.name
        stopped = not seen.wanted and seen.executor is not None and not terms.plan.keep_work
        if (changed_plan or stopped or seen.stop_reason == "BudgetUsed") and not claim.is_going:
            yield Delete(kinds.CLAIM, claim.metadata)


def provide(seen: Observed, settings: Settings) -> Iterator[Action]:
    if seen.warm and not (seen.claim and seen.work_claim):
        yield from handover.take_claims(seen, seen.warm, settings)
        return
    is_needed = seen.wanted or (seen.executor and FILES_ANNOTATION in seen.executor.metadata.annotations)
    if seen.workspace.spec.pool and not (seen.claim or is_needed):
        # Its volume comes with the warm pod, at the first start.
        return
    yield from _keep(seen.claim, build_claim(seen.workspace), seen)
    if seen.work_claim or seen.wanted:
        yield from _keep(seen.work_claim, build_work_claim(seen.terms, settings.sandbox.work_size), seen)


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
    elif claim.empty and claim.metadata.annotations.get(REQUEST_ANNOTATION, request) != request:
        # A claim can't be edited until it is bound, and until then it holds nothing to lose.
        yield Delete(kinds.CLAIM, claim.metadata, only_if_unchanged=True)
    elif (
        claim is seen.claim
        and claim.phase == "Bound"
        and amount(claim.size) < amount(resources["requests"]["storage"])
    ):
        yield Patch(kinds.CLAIM, claim.metadata, {"spec": {"resources": resources}})
