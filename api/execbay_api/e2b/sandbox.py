"""A sandbox: a Workspace, with a record of what E2B's protocol has and ours lacks. Pure."""

from datetime import datetime, timedelta
from typing import NamedTuple, Self

from pydantic import AwareDatetime, ValidationError

from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds.account import Account
from execbay_crds.keys import Issuer
from execbay_crds.meta import GROUP, Model
from execbay_crds.workspace import Workspace

ANNOTATION = f"{GROUP}/e2b"
# The SDKs choose their features by it.
DAEMON_VERSION = "0.6.4"


class Record(Model):
    # As the caller named it.
    template: str
    metadata: dict[str, str] = {}
    # Whose key made it. A public port serves in this name, and ends with it.
    issuer: Issuer
    started_at: AwareDatetime
    # The time-out; for one that is paused, when that happened.
    ends_at: AwareDatetime
    # The time-out that a call gives it by resuming it.
    timeout: int
    is_paused: bool = False
    auto_pause: bool = False
    auto_resume: bool = False
    # Seconds for which it is kept once it is paused.
    retention: int | None = None
    # None leaves it to the account.
    is_public: bool | None = None
    host_mask: str | None = None

    @property
    def notes(self) -> dict[str, str]:
        return {ANNOTATION: self.model_dump_json(by_alias=True, exclude_defaults=True)}

    @property
    def deleted_at(self) -> datetime | None:
        """None for as late as the template allows."""
        if not (self.is_paused or self.auto_pause):
            return self.ends_at
        return self.ends_at + timedelta(seconds=self.retention) if self.retention else None

    def paused(self, now: datetime) -> bool:
        """By the clock too, so that every replica agrees before any has stopped the pod."""
        return self.is_paused or (self.auto_pause and self.ends_at <= now)

    def running_for(self, seconds: int, now: datetime) -> Self:
        started = now if self.paused(now) else self.started_at
        ends = now + timedelta(seconds=seconds)
        return self.model_copy(update={"is_paused": False, "started_at": started, "ends_at": ends})


class Sandbox(NamedTuple):
    workspace: Workspace
    record: Record

    @classmethod
    def of(cls, workspace: Workspace) -> Self | None:
        """None for a workspace that this door did not make."""
        if workspace.creator is None or ANNOTATION not in workspace.metadata.annotations:
            return None
        try:
            return cls(workspace, Record.model_validate_json(workspace.metadata.annotations[ANNOTATION]))
        except ValidationError:
            return None

    @property
    def id(self) -> str:
        return id_of(self.workspace)

    @property
    def ref(self) -> WorkspaceRef:
        return WorkspaceRef.of(self.workspace)

    def is_public(self, account: Account | None) -> bool:
        """Whether its ports' addresses are enough to visit them."""
        return account is not None and account.spec.e2b.public_ports and self.record.is_public is not False


def id_of(workspace: Workspace) -> str:
    """It fits a host name, needs no namespace, and never comes twice."""
    return workspace.metadata.uid.replace("-", "")


def variables_of(workspace: Workspace) -> dict[str, str]:
    """By these, commands and kernels know where they run."""
    return {"E2B_SANDBOX": "true", "E2B_SANDBOX_ID": id_of(workspace)}
