from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from execbay_api.core.fields import NoNul, ReplyBody, RequestBody
from execbay_crds.routes import Candidate
from execbay_crds.target import Host, HostKey, Port, Ref, User
from execbay_crds.vault import VaultRef


class NewJump(RequestBody):
    host: Host
    user: User
    port: Port = 22
    host_key: HostKey | None = None
    """The server's public key. By default it is pinned at first contact."""


class NewTarget(NewJump):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"ref": "web1", "host": "web1.example.net", "user": "deploy"}]}
    )

    ref: Ref | None = None
    """By default, the host."""
    key: VaultRef | None = None
    """By default, the workspace's only SSHKey."""
    via: Ref | None = None
    jump: NewJump | None = None
    notes: Annotated[str, Field(max_length=1000), NoNul] | None = None

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if self.via and self.jump:
            raise ValueError("send via or jump, not both")
        return self


class Jump(ReplyBody):
    host: str
    user: str
    port: int


class Target(Jump):
    id: str
    ref: str
    key: str | None
    """The key that is used. You need a `secrets.use` grant on it."""
    via: str | None
    jump: Jump | None
    notes: str | None
    source: Literal["hosts", "declared", "owner"]
    """The accepted Hosts table, an SSHTarget from kubectl or Git, or the owner's POST."""
    document: str | None

    @classmethod
    def of(cls, target: Candidate, key: str | None) -> Self:
        fields = target.destination.model_dump() | {"key": key}
        return cls.model_validate(
            {**fields, "id": target.id, "source": target.source, "document": target.document}
        )


class Problem(ReplyBody):
    error: str
    message: str
    document: str | None
    row: int | None
    """Counted from the first row below the header."""
    ref: str | None


class TargetList(ReplyBody):
    targets: list[Target]
    document: str | None
    """Where the accepted Hosts table comes from."""
    problems: list[Problem]
    """What could not be used, and why."""
    pending: bool | None
    """Whether the documents hold a change that waits for the owner; null if no pod is up to look at them."""
    message: str | None
    """`pending`, in words."""
    pending_problems: list[Problem]
    """What `problems` would be after the owner accepts. It needs the permission `files` or `exec`."""
