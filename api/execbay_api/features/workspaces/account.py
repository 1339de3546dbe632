"""What an account's key can ask about its account."""

from datetime import UTC, datetime

from execbay_api.auth.caller import AccountCaller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.fields import ReplyBody, Time
from execbay_api.features.equipment import Equipment, equipment_of
from execbay_api.features.sandbox import Budget
from execbay_api.features.snapshots.records import SnapshotRecords
from execbay_api.features.workspaces.composing import terms_of
from execbay_api.features.workspaces.models import Resources, seconds_in
from execbay_api.features.workspaces.templates import Templates
from execbay_crds.account import Account, AccountStatus
from execbay_crds.holding import Holding
from execbay_crds.plans import Catalogue
from execbay_crds.quantity import amount
from execbay_crds.workspace import Sizes, WorkspaceSpec
from execbay_crds.workspace_template import WorkspaceTemplate


class TemplateInfo(Equipment):
    name: str
    image: str | None
    images: list[str]
    """The patterns of those that a caller may choose instead."""
    max_ttl: int | None
    idle_timeout: int | None
    allow: list[str] | None
    limits: Resources


class AccountLimits(ReplyBody):
    workspaces: int
    running: int | None
    storage_bytes: int | None
    snapshots: int


class AccountUse(ReplyBody):
    workspaces: int
    running: int
    storage_bytes: int
    snapshots: int


class AccountInfo(ReplyBody):
    name: str
    namespace: str
    identity: str
    """Who you are, such as `account:acme/app`."""
    plan: str | None
    limits: AccountLimits
    used: AccountUse
    remaining_seconds: int | None
    """How long its workspaces may still run, all on one clock; null for no limit."""
    stop_at: Time | None
    budget: Budget | None
    outgoing_ip: str | None
    templates: list[TemplateInfo]
    """The default comes first."""


class Accounts:
    def __init__(
        self, view: WorkspaceView, templates: Templates, snapshots: SnapshotRecords, catalogue: Catalogue
    ) -> None:
        self._snapshots = snapshots
        self._view = view
        self._templates = templates
        self._catalogue = catalogue

    def describe(self, caller: AccountCaller) -> AccountInfo:
        account, now = caller.account, datetime.now(UTC)
        limits, status, own = account.spec.limits, account.status, self._view.workspaces_of(account)
        budget = status.budget
        renews_at = budget.renews_at if budget and budget.renews_at and budget.renews_at > now else None
        return AccountInfo(
            name=account.metadata.name,
            namespace=account.metadata.namespace,
            identity=caller.name,
            plan=status.plan,
            limits=AccountLimits(
                **limits.model_dump(include={"workspaces", "running", "snapshots"}),
                storage_bytes=None if limits.storage is None else int(amount(limits.storage)),
            ),
            used=AccountUse(
                workspaces=len(own),
                running=sum(map(self._view.is_on, own)),
                storage_bytes=sum(Holding.of(each).storage_bytes for each in own),
                snapshots=self._snapshots.used_by(account),
            ),
            remaining_seconds=_seconds_left(status, renews_at, now),
            stop_at=status.stop_at,
            budget=Budget.of(budget, renews_at) if budget else None,
            outgoing_ip=status.outgoing_ip,
            templates=self.templates_of(account),
        )

    def templates_of(self, account: Account) -> list[TemplateInfo]:
        return [self._about(account, each) for each in self._templates.all_of(account).values() if each]

    def _about(self, account: Account, template: WorkspaceTemplate) -> TemplateInfo:
        given = template.spec.workspace
        fitted = terms_of(self._catalogue, account, WorkspaceSpec(**vars(given))).workspace.spec
        return TemplateInfo(
            name=template.metadata.name,
            image=given.image,
            images=template.spec.images,
            max_ttl=seconds_in(template.spec.max_ttl),
            idle_timeout=seconds_in(given.idle_timeout),
            allow=given.egress.allow,
            limits=Resources.of(Sizes.of(fitted)),
            **equipment_of(given),
        )


def _seconds_left(status: AccountStatus, renews_at: datetime | None, now: datetime) -> int | None:
    if status.budget is None:
        return None
    if renews_at is None:
        return seconds_in(status.budget.runtime)
    return (
        max(0, int((status.stop_at - now).total_seconds())) if status.stop_at else status.budget.seconds_left
    )
