from datetime import datetime
from enum import StrEnum
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AwareDatetime, Field, ValidationError

from execbay_crds.keys import Issuer
from execbay_crds.meta import GROUP, Column, Label, Metadata, Model, Resource, Status, condition_column, rules
from execbay_crds.reasons import Reason
from execbay_crds.workspace import Workspace

SnapshotState = Literal["Pending", "Taking", "Ready", "Failed", "Expired"]

# Names the snapshot's index in the store. Unlike a UID or a status, it comes back with a restored backup.
STORED_AS_ANNOTATION = f"{GROUP}/stored-as"

# On a new claim until the worker has filled it. The annotations name the snapshot, the most that its
# changes to the system may take, and why the filling failed.
UNFILLED_LABEL = f"{GROUP}/awaits-snapshot"
ORIGIN_ANNOTATION = f"{GROUP}/from-snapshot"
ORIGIN_UID_ANNOTATION = f"{GROUP}/from-snapshot-uid"
SYSTEM_ROOM_ANNOTATION = f"{GROUP}/system-room"
FILL_FAILURE_ANNOTATION = f"{GROUP}/fill-failure"

# On an Executor: the API writes a Restore into the first, and the worker moves it to the second when done.
RESTORE_ANNOTATION = f"{GROUP}/restore"
RESTORED_ANNOTATION = f"{GROUP}/restored"

# On a Workspace with `spec.from`, once the snapshot has had its turn.
APPLIED_CONDITION = "FromSnapshot"

DESCRIPTION_CHARACTERS = 200
# Through the API.
PER_WORKSPACE = 200

_FIXED = rules(("self == oldSelf", "can't be changed: make another snapshot"))


class Failure(StrEnum):
    """Why a snapshot was not taken, or not applied."""

    STORE_FULL = "StoreFull"
    STORE_FAILED = "StoreFailed"
    DISK_FULL = "DiskFull"
    TOO_LARGE = "TooLarge"
    QUOTA_EXCEEDED = "QuotaExceeded"
    WORKSPACE_GONE = "WorkspaceGone"
    NO_POD = "NoPod"
    INTERRUPTED = "Interrupted"
    RESTART_REQUIRED = "RestartRequired"
    REFUSED = "Refused"
    DAMAGED = "SnapshotDamaged"
    MISSING = "SnapshotMissing"


class WorkspaceSnapshotSpec(Model):
    workspace: Annotated[Label, Field(json_schema_extra=_FIXED)]
    """A Workspace in the same namespace. The snapshot is taken once, and outlives it."""
    description: Annotated[str, Field(max_length=DESCRIPTION_CHARACTERS)] | None = None
    """What it is for, in your own words."""
    expires_at: AwareDatetime | None = None
    """When its bytes are freed; by default, never."""
    account: Annotated[Label | None, Field(json_schema_extra=_FIXED)] = None
    """The Account that the Workspace must belong to; by default, whichever it does."""
    issuer: Issuer | None = None
    """Set by the API on the snapshots that it makes. Only those are deleted through it, or at their end."""


class WorkspaceSnapshotStatus(Status):
    state: SnapshotState | None = None
    """`Ready`: it is stored whole. For `Pending` and `Failed`, the condition `Ready` has the cause."""
    account: str | None = None
    """The Account that it belongs to."""
    image: str | None = None
    """The image that its changes were made on."""
    workspace_image: str | None = None
    """Its Workspace's `spec.image`, if that had one."""
    template: str | None = None
    """Its Workspace's `spec.template`."""
    volume_claim_name: str | None = None
    """The claim that it was taken of."""
    bytes: int | None = None
    """Its size in the store, with what it shares with other snapshots."""
    new_bytes: int | None = None
    """How much of that the store did not have yet."""
    taken_at: AwareDatetime | None = None
    """When the capture began."""
    stored_as: str | None = None
    """Where its index is in the store."""
    container: str | None = None
    """The life of the container that it was taken in."""


class WorkspaceSnapshot(Resource):
    """A workspace's files and the changes to its system, to go back to or to start others from."""

    plural: ClassVar = "workspacesnapshots"
    short_names: ClassVar = ["wsnap"]
    columns: ClassVar = [
        Column("Workspace", ".spec.workspace"),
        Column("State", ".status.state"),
        Column("Bytes", ".status.bytes", "integer"),
        condition_column("Ready", "reason", "Reason"),
        Column("Expires", ".spec.expiresAt"),
        Column("Account", ".status.account", wide=True),
        Column("Image", ".status.image", wide=True),
    ]

    spec: WorkspaceSnapshotSpec
    """What to take, and for how long to keep it."""
    status: WorkspaceSnapshotStatus = WorkspaceSnapshotStatus()
    """What the snapshot worker last saw."""

    @property
    def state(self) -> SnapshotState:
        return self.status.state or "Pending"

    @property
    def account(self) -> str | None:
        return self.status.account or self.spec.account

    @property
    def stored_as(self) -> str | None:
        return self.status.stored_as or self.metadata.annotations.get(STORED_AS_ANNOTATION)

    @property
    def is_ready(self) -> bool:
        return self.state == "Ready"

    @property
    def is_settled(self) -> bool:
        return self.state not in ("Pending", "Taking")

    @property
    def cause(self) -> tuple[str, str]:
        """The reason for its state, and the message."""
        ready = self.status.condition("Ready")
        return (ready.reason, ready.message) if ready else ("Pending", "The snapshot worker has not begun.")

    @property
    def counts(self) -> bool:
        """Against its account's limit."""
        return self.state not in ("Failed", "Expired")

    def is_of(self, workspace: Workspace) -> bool:
        """An account may give a name again to someone else. Then only the volume tells the two apart."""
        claim = self.status.volume_claim_name
        if workspace.creator and claim not in (None, workspace.status.volume_claim_name):
            return False
        return (self.spec.workspace, self.account) == (workspace.metadata.name, workspace.spec.account)

    def is_awaited_by(self, workspace: Workspace) -> bool:
        """Whether that fork would lose its files if this went now."""
        spec, status = workspace.spec, workspace.status
        if spec.from_ is None or workspace.metadata.deletion_timestamp or not self.is_open_to(spec.account):
            return False
        ready = status.condition("Ready")
        is_over = status.condition(APPLIED_CONDITION) or (
            ready and ready.reason == Reason.SNAPSHOT_NOT_APPLIED
        )
        named = (workspace.metadata.namespace, spec.from_.snapshot)
        return named == (self.metadata.namespace, self.metadata.name) and not is_over

    def expired(self, now: datetime) -> bool:
        return self.spec.expires_at is not None and self.spec.expires_at <= now

    def may_be_of(self, account: str | None) -> bool:
        """Whether it can be taken of a workspace of that account, which may have taken the name over."""
        return self.spec.account == account or not (self.spec.account or self.spec.issuer)

    def is_open_to(self, account: str | None) -> bool:
        """Whether a Workspace's spec may name it. What has no account is the namespace's to share."""
        return account is None or self.account in (None, account)


class Restore(Model):
    id: str
    snapshot: str
    snapshot_uid: str
    # One that was not begun by then is dropped, since nobody expects it any more.
    begin_by: AwareDatetime
    begun: bool = False
    # Once it is over: why it failed, or else the pod that had to be replaced.
    reason: str | None = None
    message: str | None = None
    replaced_pod: str | None = None

    @classmethod
    def noted(cls, executor: Metadata, annotation: str) -> Self | None:
        try:
            return cls.model_validate_json(executor.annotations.get(annotation, ""))
        except ValidationError:
            return None

    def note(self) -> str:
        return self.model_dump_json(by_alias=True, exclude_defaults=True)


def limit_reached(limit: int) -> str:
    return f"The account may have {limit} snapshots. Delete one, or have limits.snapshots raised."
