"""What exists after a pass has added objects, as Kubernetes' replies to those writes tell. Pure."""

from collections.abc import Iterable
from dataclasses import replace

from execbay_crds.executor import Executor
from execbay_crds.keys import KEY_LABEL
from execbay_crds.meta import Manifest
from execbay_kube import kinds
from execbay_kube.credentials import Stored
from execbay_kube.pods import Pod
from execbay_operator.manifests.claim import FILES, VOLUME_LABEL
from execbay_operator.manifests.egress.routes import Placed
from execbay_operator.model.claims import Claim
from execbay_operator.model.observed import KeySecret, Observed


def with_added(seen: Observed, replies: Iterable[Manifest]) -> Observed | None:
    """None if one of them is of a kind that must be read again."""
    for reply in replies:
        name, labels = reply["metadata"]["name"], reply["metadata"].get("labels", {})
        match reply["kind"]:
            case kinds.EXECUTOR.name:
                seen = replace(seen, found_executor=Executor.model_validate(reply))
            case kinds.POLICY.name:
                seen = replace(seen, policy=Placed.read(reply))
            case kinds.POD.name:
                seen = replace(seen, pods=[*seen.pods, Pod.read(reply)])
            case kinds.CLAIM.name if labels[VOLUME_LABEL] == FILES:
                seen = replace(seen, claims=[*seen.claims, Claim.read(reply)])
            case kinds.CLAIM.name:
                seen = replace(seen, work_claims=[*seen.work_claims, Claim.read(reply)])
            case kinds.SECRET.name:
                keys = [*seen.key_secrets, *([KeySecret.read(reply)] if KEY_LABEL in labels else [])]
                seen = replace(seen, key_secrets=keys, stored={**seen.stored, name: Stored.read(reply)})
            case _:
                return None
    return seen
