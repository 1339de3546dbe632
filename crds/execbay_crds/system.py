"""What a workspace's system is made of: an image, and the changes to it that its volume holds."""

from pydantic import AwareDatetime

from execbay_crds.meta import GROUP, Model, ObjectName, Status

# On a claim: the exact image that the changes on it were made on, and that its pods therefore run.
SYSTEM_IMAGE_ANNOTATION = f"{GROUP}/system-image"
# On an Executor: the image of the snapshot whose restore was last begun.
RESTORE_IMAGE_ANNOTATION = f"{GROUP}/restore-image"
# On a claim: the id of the last restore whose image it has taken on.
FOLLOWED_RESTORE_ANNOTATION = f"{GROUP}/followed-restore"
# The API gives an Executor a new value for each reset. The pod that is made to carry that out has it too,
# and the claim has it once that is done.
RESET_ANNOTATION = f"{GROUP}/reset"
SAVED_CONDITION = "SystemSaved"
SAVE_FAILED = "SaveFailed"


class Origin(Model):
    snapshot: ObjectName
    """A WorkspaceSnapshot in the same namespace."""


class SystemStatus(Model):
    image: str
    """The image that the changes were made on. The workspace stays on it until a reset."""
    newer_image: str | None = None
    """The image that the spec or the chart now asks for, and that a reset would bring."""
    saved_at: AwareDatetime | None = None
    """When changes were last saved."""
    bytes: int | None = None
    """What they take of the volume."""


def save_failure(status: Status) -> str | None:
    """Why a Workspace's last save failed, if it did."""
    saved = status.condition(SAVED_CONDITION)
    return saved.message if saved and saved.reason == SAVE_FAILED else None
