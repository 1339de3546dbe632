"""What a key's holder is told of the saved changes to a workspace's system."""

from execbay_api.core.fields import ReplyBody, Time
from execbay_crds.system import save_failure
from execbay_crds.workspace import Workspace


class KeptSystem(ReplyBody):
    saved_at: Time | None
    """When changes were last saved."""
    bytes: int | None
    """What they take of the volume."""
    newer_image: str | None
    """The image that a reset would bring, if it is another."""
    failure: str | None
    """Why the last save failed. A stop or a restart then loses the changes since `saved_at`."""

    @classmethod
    def of(cls, workspace: Workspace) -> "KeptSystem | None":
        if (system := workspace.status.system) is None:
            return None
        return cls(
            saved_at=system.saved_at,
            bytes=system.bytes,
            newer_image=system.newer_image,
            failure=save_failure(workspace.status),
        )


def with_save_failure(notice: str | None, workspace: Workspace) -> str | None:
    if (failure := save_failure(workspace.status)) is None:
        return notice
    warning = f"A stop or a restart loses unsaved changes outside /workspace and /root. {failure}"
    return f"{notice} {warning}" if notice else warning
