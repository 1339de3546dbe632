"""The replies of an account's routes."""

from datetime import date, datetime

from pydantic import Field

from execbay.models import Equipment, KeptSystem, Reply


class Resources(Reply):
    cpu: float
    memory_bytes: int
    storage_bytes: int


class WorkspaceInfo(Equipment):
    name: str
    url: str
    # starting, running, stopping, stopped, failed or expired
    state: str
    # Why it is not running.
    message: str | None
    template: str | None
    labels: dict[str, str]
    image: str | None
    allow: list[str] | None
    idle_timeout: int | None
    limits: Resources
    # By kubectl or from Git, so that the account can't change or delete it.
    declared: bool
    created_at: datetime
    expires_at: datetime | None
    system: KeptSystem | None = None
    # By an owner, so that no call starts it.
    suspended: bool = False


class Template(Equipment):
    name: str
    image: str | None
    images: list[str]
    max_ttl: int | None
    idle_timeout: int | None
    allow: list[str] | None
    limits: Resources


class Limits(Reply):
    workspaces: int
    running: int | None
    storage_bytes: int | None
    snapshots: int


class Used(Reply):
    workspaces: int
    running: int
    storage_bytes: int
    snapshots: int


class Budget(Reply):
    runtime_seconds: int
    window_seconds: int
    renews_at: datetime | None


class AccountInfo(Reply):
    name: str
    namespace: str
    identity: str
    plan: str | None
    limits: Limits
    used: Used
    remaining_seconds: int | None
    stop_at: datetime | None
    budget: Budget | None
    outgoing_ip: str | None
    templates: list[Template]


class Hours(Reply):
    running_hours: float
    cpu_hours: float
    memory_gib_hours: float
    storage_gib_hours: float


class UsageRow(Hours):
    day: date | None
    workspace: str | None
    labels: dict[str, str | None]


class Usage(Reply):
    first_day: date = Field(alias="from")
    last_day: date = Field(alias="to")
    rows: list[UsageRow]
    total: Hours
