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
    """Why no volume can be made yet. An ephemeral workspace needs its snapshot only for its first."""
    origin = seen.workspace.spec.from_
    has_had_it = seen.is_ephemeral and seen.workspace.status.condition(APPLIED_CONDITION)
    return unusable(origin.snapshot, seen.origin) if origin and not (seen.volume or has_had_it) else None


def ready_origin(seen: Observed) -> WorkspaceSnapshot | None:
    return seen.origin if seen.origin and seen.origin.is_ready else None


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
    found = obstacle(seen) or (filling(seen.volume) if seen.volume else None)
    is_its_turn = seen.wanted and (seen.volume is None or (seen.pod and seen.pod.serving))
    return found if found and (is_its_turn or found[0] == "Failed") else None


def is_for(claim: Claim, snapshot: WorkspaceSnapshot | None) -> bool:
    return claim.metadata.annotations.get(ORIGIN_UID_ANNOTATION) == (snapshot and snapshot.metadata.uid)


def start_over(seen: Observed) -> Iterator[Action]:
    """A claim that still waits for another snapshot than the spec's holds nothing to lose."""
    claim, origin = seen.volume, ready_origin(seen) if seen.is_ephemeral else seen.origin
    if claim and claim.is_unfilled and not is_for(claim, origin):
        if not (claim.is_going or seen.is_ephemeral):
            yield Delete(kinds.CLAIM, claim.metadata, only_if_unchanged=True)
        yield from (
            Delete(kinds.POD, pod.metadata) for pod in seen.pods if not pod.metadata.deletion_timestamp
        )


def verdicts(seen: Observed) -> list[Verdict]:
    origin, claim = seen.workspace.spec.from_, seen.volume
    if origin is None:
        return []
    if claim is None or claim.is_unfilled:
        old = seen.workspace.status.condition(APPLIED_CONDITION) if seen.is_ephemeral else None
        return [(old.type, old.status == "True", old.reason, old.message)] if old else []
    if claim.metadata.annotations.get(ORIGIN_ANNOTATION) == origin.snapshot:
        return [(APPLIED_CONDITION, True, "Applied", f"The workspace started from {origin.snapshot}.")]
    if seen.is_ephemeral:
        message = f"This pod started without {origin.snapshot}, which was gone or was not yet named."
        return [(APPLIED_CONDITION, False, "StartedEmpty", message)]
    message = "The workspace had a volume already, which wins over the snapshot."
    return [(APPLIED_CONDITION, False, "VolumeRetained", message)]
