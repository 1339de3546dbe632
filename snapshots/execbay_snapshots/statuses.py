"""A snapshot's status in each of its states. Pure."""

from datetime import UTC, datetime

from execbay_crds.conditions import conditions
from execbay_crds.snapshot import SnapshotState, WorkspaceSnapshot, WorkspaceSnapshotStatus
from execbay_snapshots.shelf import Index


def status_of(
    snapshot: WorkspaceSnapshot, state: SnapshotState, reason: str, message: str, **fields: object
) -> WorkspaceSnapshotStatus:
    verdicts = [("Ready", state in ("Ready", "Expired"), reason, message)]
    # GitOps tools read `Ready: False` as "in progress", and only this as a failure.
    verdicts += [("Stalled", True, reason, message)] * (state == "Failed")
    generation = snapshot.metadata.generation
    settled = conditions(verdicts, snapshot.status, generation, datetime.now(UTC))
    return snapshot.status.model_copy(
        update={"observed_generation": generation, "conditions": settled, "state": state, **fields}
    )


def ready(snapshot: WorkspaceSnapshot, index: Index, stored_as: str) -> WorkspaceSnapshotStatus:
    return status_of(
        snapshot,
        "Ready",
        "Stored",
        "The snapshot is stored whole.",
        account=index.account,
        image=index.image,
        workspace_image=index.workspace_image,
        volume_claim_name=index.claim,
        template=index.template,
        bytes=index.contents.stored_bytes,
        new_bytes=index.new_bytes,
        taken_at=index.taken_at,
        stored_as=stored_as,
    )
