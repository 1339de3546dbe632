"""A volume that starts from a snapshot. Its claim is made for the snapshot worker to fill. Pure."""

from collections.abc import Iterator

from execbay_crds.reasons import Reason
from execbay_crds.snapshot import (
    APPLIED_CONDITION,
    FILL_FAILURE_ANNOTATION,
    ORIGIN_ANNOTATION,
    ORIGIN_UID_ANNOTATION,
    WorkspaceSnapshot,
)
from execbay_crds.workspace import State
from execbay_kube import kinds
from execbay_operator.core.conditions import Verdict
from execbay_operator.model.actions import Action, Delete
from execbay_operator.model.claims import Claim
from execbay_operator.model.observed import Observed

Obstacle = tuple[State, Reason, str]


def obstacle(seen: Observed) -> Obstacle | None:
    """Why no claim can be made yet."""
    origin = seen.workspace.spec.from_
    return unusable(origin.snapshot, seen.origin) if origin and seen.claim is None else None


def unusable(name: str, snapshot: WorkspaceSnapshot | None) -> Obstacle | None:
    if snapshot is None:
        return (
            "Failed",
            Reason.SNAPSHOT_UNUSABLE,
            f"There is no WorkspaceSnapshot {name} that can be used here.",
        )
    if not snapshot.is_settled:
        return (
            "Starting",
            Reason.WAITING_FOR_SNAPSHOT,
            f"The snapshot {name} is not ready. {snapshot.cause[1]}",
        )
    if not snapshot.is_ready:
        return (
            "Failed",
            Reason.SNAPSHOT_UNUSABLE,
            f"The snapshot {name} is {snapshot.state}. {snapshot.cause[1]}",
        )
    return None


def filling(claim: Claim) -> Obstacle | None:
    if not claim.is_unfilled:
        return None
    name = claim.metadata.annotations.get(ORIGIN_ANNOTATION)
    if failure := claim.metadata.annotations.get(FILL_FAILURE_ANNOTATION):
        return "Failed", Reason.SNAPSHOT_NOT_APPLIED, f"The snapshot {name} can't be applied. {failure}"
    return "Starting", Reason.APPLYING_SNAPSHOT, f"The snapshot worker is filling the volume from {name}."


def hold_up(seen: Observed) -> Obstacle | None:
    """What keeps commands and files away. For an executor that is off, only a failure is told."""
    found = obstacle(seen) or (filling(seen.claim) if seen.claim else None)
    is_its_turn = seen.wanted and (seen.claim is None or (seen.pod and seen.pod.serving))
    return found if found and (is_its_turn or found[0] == "Failed") else None


def is_for(claim: Claim, snapshot: WorkspaceSnapshot | None) -> bool:
    return claim.metadata.annotations.get(ORIGIN_UID_ANNOTATION) == (snapshot and snapshot.metadata.uid)


def start_over(seen: Observed) -> Iterator[Action]:
    """A claim that still waits for another snapshot than the spec's holds nothing to lose."""
    claim = seen.claim
    if claim and claim.is_unfilled and not is_for(claim, seen.origin):
        if not claim.is_going:
            yield Delete(kinds.CLAIM, claim.metadata, only_if_unchanged=True)
        yield from (
            Delete(kinds.POD, pod.metadata) for pod in seen.pods if not pod.metadata.deletion_timestamp
        )


def verdicts(seen: Observed) -> list[Verdict]:
    origin, claim = seen.workspace.spec.from_, seen.claim
    if origin is None or claim is None or claim.is_unfilled:
        return []
    if claim.metadata.annotations.get(ORIGIN_ANNOTATION) == origin.snapshot:
        return [(APPLIED_CONDITION, True, "Applied", f"The workspace started from {origin.snapshot}.")]
    message = "The workspace had a volume already, which wins over the snapshot."
    return [(APPLIED_CONDITION, False, "VolumeRetained", message)]
