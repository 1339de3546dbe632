import contextlib
from ipaddress import ip_address
from typing import Annotated, ClassVar

from pydantic import ConfigDict, Field

from execbay_crds import public_keys
from execbay_crds.meta import GROUP, Column, Label, Model, Resource, Status, condition_column, rules
from execbay_crds.vault import VaultRef

# `hosts` on the operator's copies of a Hosts table's rows, and `owner` on what the owner added by the API.
SOURCE_LABEL = f"{GROUP}/source"

Ref = Annotated[str, Field(max_length=63, pattern=r"^[A-Za-z0-9][-A-Za-z0-9_.]*$")]
Host = Annotated[
    str,
    Field(
        max_length=253, pattern=r"^([A-Za-z0-9_][-A-Za-z0-9_.]*|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$"
    ),
]
User = Annotated[str, Field(max_length=128, pattern=r"^[A-Za-z0-9_][-A-Za-z0-9_.@+\\$]*$")]
Port = Annotated[int, Field(ge=1, le=65535)]
HostKey = Annotated[str, Field(max_length=4096, pattern=public_keys.PATTERN)]


class Hop(Model):
    host: Host
    """A name or an address, with no user and no port."""
    user: User
    """The account to log in to."""
    port: Port = 22
    """The SSH server's port."""
    host_key: HostKey | None = None
    """The server's public key, such as `ssh-ed25519 AAAA…`. By default it is pinned at first contact."""

    @property
    def endpoint(self) -> str:
        return endpoint(self.host, self.port)


class Destination(Hop):
    ref: Ref
    """What agents call it, as `host_ref`. Letter case does not matter."""
    key: VaultRef | None = None
    """An SSHKey among the Workspace's `secrets`; by default, its only one. Bastions get the same key."""
    via: Ref | None = None
    """The `ref` of another target, as a bastion."""
    jump: Hop | None = None
    """A bastion that is not a target itself."""
    notes: Annotated[str, Field(max_length=1000)] | None = None
    """Shown to agents."""


class SSHTargetSpec(Destination):
    model_config = ConfigDict(
        json_schema_extra=rules(("!(has(self.via) && has(self.jump))", "set via or jump, not both"))
    )

    workspace: Label
    """A Workspace in the same namespace."""


class SSHTargetStatus(Status):
    pass


class SSHTarget(Resource):
    """A server on which a workspace's agents may run commands, with a key that they never see."""

    plural: ClassVar = "sshtargets"
    short_names: ClassVar = ["st"]
    columns: ClassVar = [
        Column("Workspace", ".spec.workspace"),
        Column("Ref", ".spec.ref"),
        Column("Host", ".spec.host"),
        Column("User", ".spec.user"),
        condition_column("Ready"),
        condition_column("Ready", "reason", "Reason"),
    ]

    spec: SSHTargetSpec
    """Where to connect, and how."""
    status: SSHTargetStatus = SSHTargetStatus()
    """What the operator last saw."""

    @property
    def source(self) -> str:
        given = self.metadata.labels.get(SOURCE_LABEL)
        return given if given in ("hosts", "owner") else "declared"


def endpoint(host: str, port: int) -> str:
    """What a pin belongs to. Another spelling of the host gives the same one."""
    host = host.lower().removesuffix(".")
    with contextlib.suppress(ValueError):
        host = str(ip_address(host))
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
