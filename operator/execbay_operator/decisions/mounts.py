"""Whether the claims that `mounts` names may be mounted. Pure."""

from execbay_crds.meta import Manifest
from execbay_crds.mounts import MOUNTABLE_LABEL
from execbay_crds.plans import Refusal
from execbay_crds.reasons import Reason
from execbay_operator.manifests.claim import VOLUME_LABEL


def refusal_of(claims: dict[str, Manifest | None]) -> Refusal | None:
    flaws = [f"The claim {name} {flaw}." for name, claim in claims.items() if (flaw := _flaw_of(claim))]
    return Refusal(Reason.MOUNT_REFUSED, " ".join(flaws)) if flaws else None


def _flaw_of(claim: Manifest | None) -> str | None:
    if claim is None:
        return "does not exist in this namespace"
    labels = claim["metadata"].get("labels", {})
    if VOLUME_LABEL in labels:
        return "is a workspace's own volume, and those are never shared"
    if labels.get(MOUNTABLE_LABEL) != "true":
        return f'lacks the label {MOUNTABLE_LABEL}: "true"'
    if claim["metadata"].get("deletionTimestamp"):
        return "is being deleted"
    return "is a block device, and has no files" if claim["spec"].get("volumeMode") == "Block" else None
