"""The API's replies. Fields that a later server adds are kept as attributes."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class Reply(BaseModel):
    # Built when first used, which keeps the `execbay` command quick to start.
    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)


class Mount(Reply):
    path: str
    read_only: bool


class Equipment(Reply):
    storage_kind: str = "persistent"
    """With `ephemeral`, all files go at a stop or a restart."""
    mounts: list[Mount] = []
    extended_resources: dict[str, int] = {}


class Credential(Reply):
    """A server that commands call at the URL in the variable `env`. The gateway adds the token."""

    name: str
    url: str
    env: str
    allow: list[dict[str, Any]] | None
    secrets: list[dict[str, Any]]
    problem: str | None
    """Why it can't be used now."""


class Me(Equipment, Reply):
    project_id: str
    namespace: str
    base_url: str
    identity: str
    permissions: list[str]
    secrets: list[dict[str, Any]]
    credentials: list[Credential] = []
    allow: list[str] | None = None
    """The only hosts that the workspace reaches; None if it has no allow-list."""
    state: str
    limits: dict[str, float]


class Executor(Reply):
    available: bool
    state: Literal["starting", "running", "stopping", "stopped", "failed"]
    message: str | None
    plan: str | None
    remaining_seconds: int | None
    outgoing_ip: str | None


class KeptSystem(Reply):
    saved_at: datetime | None
    bytes: int | None
    newer_image: str | None
    """The image that a reset would bring, if it is another."""
    failure: str | None
    """Why the last save failed. A stop or a restart then loses the changes since `saved_at`."""


class Sandbox(Reply):
    executor: Executor
    available: bool | None
    message: str
    limits: dict[str, float | None]
    system: KeptSystem | None = None


class Session(Reply):
    """A command, without its output."""

    id: str
    boot_id: str
    state: Literal["running", "exited", "lost"]
    command: str | None
    exit_code: int | None
    timed_out: bool
    cancelled: bool
    error: str | None
    message: str | None
    started_at: datetime | None
    ended_at: datetime | None
    available_offset: int
    # Only `Command.status` looks: a list leaves it False.
    waiting_for_input: bool = False
    notice: str | None = None


class Restarted(Reply):
    boot_id: str
    state: str


class Entry(Reply):
    name: str
    path: str
    href: str
    type: Literal["file", "folder", "symlink", "other"]
    size: int
    mode: str | None = None
    modified_at: datetime
    etag: str


class Unpacked(Reply):
    files: int
    folders: int
    links: int
    skipped: int
    bytes: int


class Link(Reply):
    id: str
    url: str
    path: str
    expires_at: datetime | None


class Snapshot(Reply):
    name: str
    workspace: str
    state: Literal["pending", "taking", "ready", "failed", "expired"]
    message: str | None
    bytes: int
    new_bytes: int
    image: str | None
    description: str | None
    created_at: datetime | None
    expires_at: datetime | None
    declared: bool


class Restored(Reply):
    name: str
    state: str
    boot_id: str | None


class Port(Reply):
    id: str
    url: str
    port: int
    access: str
    keep_host: bool
    expires_at: datetime
    listening: bool | None


class Listener(Reply):
    port: int
    address: str


class JobSummary(Reply):
    job_id: str
    status: Literal["queued", "running", "done", "failed"]
    exit_code: int | None
    error: str | None
    message: str | None
    command: str | None = None


class Job(JobSummary, Reply):
    output: str
    truncated: bool
    next_offset: int = 0


class Target(Reply):
    id: str
    ref: str
    host: str
    user: str
    port: int
    key: str | None
    via: str | None


class Problem(Reply):
    error: str
    message: str
    document: str | None
    row: int | None


class Targets(Reply):
    targets: list[Target]
    document: str | None
    problems: list[Problem]
    pending: bool | None = None
    message: str | None = None
    pending_problems: list[Problem] = []


class SSHAccess(Reply):
    session_id: str
    host: str
    port: int | None
    user: str
    host_key_line: str | None
    expires_at: datetime
    private_key: str | None = None


class AccessRequest(Reply):
    """With the status `already_running` or `already_open`, no request was needed: `message` says why."""

    status: Literal["pending", "approved", "denied", "expired", "already_running", "already_open"]
    id: str | None = None
    capability: str | None = None
    ref: str | None = None
    host: str | None = None
    message: str | None = None
    expires_at: datetime | None = None
