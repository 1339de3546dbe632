from typing import Annotated, Literal, Self

from pydantic import Field

from execbay_api.core.fields import Lowered, NoNul, ReplyBody, RequestBody, StateWord, Time
from execbay_crds.snapshot import DESCRIPTION_CHARACTERS, WorkspaceSnapshot

WAIT_SECONDS = 120
Wait = Annotated[float, Field(ge=0, le=WAIT_SECONDS)]


class SnapshotRequest(RequestBody):
    description: Annotated[str, Field(max_length=DESCRIPTION_CHARACTERS), NoNul] | None = None
    """What it is for, to know it by in the list."""
    expires_in: Annotated[int, Field(ge=1, le=10 * 365 * 86400)] | None = None
    """Seconds until it is deleted; by default, never."""
    wait: Wait = WAIT_SECONDS
    """Seconds to wait until it is ready."""


class Snapshot(ReplyBody):
    name: str
    workspace: str
    state: Annotated[Literal["pending", "taking", "ready", "failed", "expired"], Lowered]
    message: str | None
    """Why it is not ready."""
    bytes: int
    """Its size in the store; 0 until it is ready."""
    new_bytes: int
    """How much of that the store did not have yet."""
    image: str | None
    description: str | None
    created_at: Time | None
    expires_at: Time | None
    declared: bool
    """It was made with kubectl or from Git, and can be removed only there."""

    @classmethod
    def of(cls, snapshot: WorkspaceSnapshot) -> Self:
        spec, status = snapshot.spec, snapshot.status
        return cls.model_validate(
            {
                "name": snapshot.metadata.name,
                "workspace": spec.workspace,
                "state": snapshot.state,
                "message": None if snapshot.state == "Ready" else snapshot.cause[1],
                "bytes": status.bytes or 0,
                "new_bytes": status.new_bytes or 0,
                "image": status.image,
                "description": spec.description,
                "created_at": snapshot.metadata.creation_timestamp,
                "expires_at": spec.expires_at,
                "declared": spec.issuer is None,
            }
        )


class SnapshotList(ReplyBody):
    snapshots: list[Snapshot]
    """The newest first."""


class Restored(ReplyBody):
    name: str
    """The snapshot's."""
    state: StateWord
    """The executor's. One that was off stays off."""
    boot_id: str | None
    """Names the container's life, once commands can run. It is a new one if the container was replaced."""
