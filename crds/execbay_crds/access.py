from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, ClassVar, Literal

from pydantic import AwareDatetime, ConfigDict, Field

from execbay_crds.duration import Duration, length
from execbay_crds.egress import Destination
from execbay_crds.keys import Issuer
from execbay_crds.meta import GROUP, Column, Label, Model, Resource, Status, rules
from execbay_crds.vault import VaultRef

Capability = Literal["executor.start", "executor.run", "secrets.use", "egress.allow"]
Decision = Literal["Approved", "Denied"]
RequestState = Literal["Pending", "Approved", "Denied", "Expired"]

REASON_CHARACTERS = 1000
# Who decided, as the console or the `execbay` command noted it.
DECIDER_ANNOTATIONS = {"Approved": f"{GROUP}/approved-by", "Denied": f"{GROUP}/denied-by"}


class AccessRequestSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                "has(self.ref) == (self.capability == 'secrets.use')",
                "ref goes with secrets.use, and only that",
            ),
            (
                "!has(oldSelf.decision) || "
                "(has(self.decision) && self.decision in [oldSelf.decision, 'Denied'])",
                "a decision is final, except that Approved may become Denied",
            ),
        )
    )

    workspace: Label
    """A Workspace in the same namespace."""
    capability: Capability
    """What is asked for."""
    ref: VaultRef | None = None
    """For `secrets.use`, the one secret."""
    host: Destination | None = None
    """For `egress.allow`, the entry that joins the workspace's allow-list. Other capabilities ignore it."""
    reason: Annotated[str, Field(max_length=REASON_CHARACTERS)] = ""
    """The agent's own words. Nothing has checked that they are true."""
    requester: Issuer
    """The credential that asked, which alone gets the grant. A host opens for the whole workspace."""
    duration: Duration = "1h"
    """How long a grant lasts from its approval."""
    expires_at: AwareDatetime
    """When the request lapses, unless it has been decided."""
    decision: Decision | None = None
    """The owner's answer. Changing Approved to Denied revokes a grant."""
    decided_at: AwareDatetime | None = None
    """When it was first decided. The operator fills it in."""
    started_at: AwareDatetime | None = None
    """For `executor.start`, when the operator acted on it, which it does once."""


class AccessRequestStatus(Status):
    state: RequestState | None = None
    """A grant is `Approved` for as long as it and its credential last, and then `Expired`."""


class AccessRequest(Resource):
    """What an agent asks its workspace's owner for. Set spec.decision to Approved or Denied."""

    plural: ClassVar = "accessrequests"
    short_names: ClassVar = ["ar"]
    # Not the reason: an agent's text could carry a terminal's escape codes.
    columns: ClassVar = [
        Column("Workspace", ".spec.workspace"),
        Column("Capability", ".spec.capability"),
        Column("Ref", ".spec.ref"),
        Column("Host", ".spec.host"),
        Column("Requester", ".spec.requester.name"),
        Column("State", ".status.state"),
    ]

    spec: AccessRequestSpec
    """The request, and its answer."""
    status: AccessRequestStatus = AccessRequestStatus()
    """What the operator last saw."""

    @property
    def is_start(self) -> bool:
        return self.spec.capability == "executor.start"

    @property
    def host(self) -> str | None:
        return self.spec.host if self.spec.capability == "egress.allow" else None

    @property
    def ends_at(self) -> datetime:
        """When it stops, or stopped, being pending or in force."""
        spec = self.spec
        if spec.decided_at is None or spec.decided_at >= spec.expires_at:
            return spec.expires_at
        is_grant = spec.decision == "Approved" and not self.is_start
        return spec.decided_at + length(spec.duration) if is_grant else spec.decided_at

    def state(self, now: datetime) -> RequestState:
        spec = self.spec
        if spec.decision == "Denied":
            return "Denied"
        # An approval counts from when it was given, so one that nobody has dated yet does not count.
        if spec.decision is None or spec.decided_at is None:
            return "Pending" if now < spec.expires_at else "Expired"
        in_time = spec.decided_at < spec.expires_at
        return "Approved" if in_time and (self.is_start or now < self.ends_at) else "Expired"

    def grants(self, now: datetime) -> bool:
        return not self.is_start and self.state(now) == "Approved" and not self.metadata.deletion_timestamp

    def awaits_start(self, now: datetime) -> bool:
        return self.is_start and self.spec.started_at is None and self.state(now) == "Approved"


def granted_hosts(
    requests: Iterable[AccessRequest], workspace_uid: str, now: datetime
) -> dict[str, AccessRequest]:
    """The entries that approvals add to a workspace's allow-list, each with the grant that lasts longest."""
    in_force = [
        each
        for each in requests
        if each.metadata.controller_uid == workspace_uid
        and each.grants(now)
        # Only the operator's word tells of a credential that has ended.
        and each.status.state != "Expired"
    ]
    return {each.host: each for each in sorted(in_force, key=lambda each: each.ends_at) if each.host}
