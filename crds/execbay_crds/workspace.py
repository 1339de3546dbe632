import contextlib
import hashlib
import json
from datetime import UTC, datetime
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AwareDatetime, ConfigDict, Field

from execbay_crds.credential import DISTINCT_VARIABLES, Credential
from execbay_crds.duration import Duration
from execbay_crds.egress import Egress
from execbay_crds.meta import (
    GROUP,
    WORKSPACE_LABEL,
    Column,
    Label,
    Manifest,
    Model,
    ObjectName,
    Resource,
    Status,
    condition_column,
    keyed_by,
    named_as_a_label,
    rules,
)
from execbay_crds.quantity import Quantity, at_least
from execbay_crds.system import Origin, SystemStatus
from execbay_crds.template import PodTemplate
from execbay_crds.vault import Binding, SecretGrant

Permission = Literal["exec", "files", "links", "executor.run", "snapshots", "ports"]
State = Literal["Starting", "Running", "Stopping", "Stopped", "Failed"]
Start = Literal["OnDemand", "OnApproval"]
StorageKind = Literal["Persistent", "Ephemeral"]

# On a Workspace that the API made: for whom. Only such a one is ever edited or deleted.
CREATOR_ANNOTATION = f"{GROUP}/created-by"
# While the call that made it has not answered: the time after which nobody waits for it.
AWAITED_ANNOTATION = f"{GROUP}/awaited-until"
# The API sets it just before a deletion, which is then in the audit trail already.
DELETER_ANNOTATION = f"{GROUP}/deleted-by"

LABELS = 16
LABEL_CHARACTERS = 128

_NO_NUL = r"^[^\x00]*$"
_CERTIFICATES = rules(
    ("self.contains('-----BEGIN CERTIFICATE-----')", "must hold certificates in PEM form"),
    ("!self.contains('PRIVATE KEY-----')", "holds a private key, which must stay out of a Workspace"),
)


Digest = Annotated[str, Field(max_length=64, pattern=r"^[0-9a-fA-F]{64}$")]
Labels = Annotated[
    dict[str, Annotated[str, Field(max_length=LABEL_CHARACTERS)]],
    Field(
        max_length=LABELS,
        json_schema_extra=rules(("self.all(key, key.size() <= 63)", "a key may have 63 characters")),
    ),
]


class Key(Model):
    name: Label
    """The key's name, unique in the workspace."""
    permissions: Annotated[
        list[Permission], Field(max_length=16, json_schema_extra={"x-kubernetes-list-type": "set"})
    ] = ["exec", "files", "links", "executor.run"]
    """What the key may do; by default, exec, files, links and executor.run."""
    sha256: Digest | None = None
    """The SHA-256 of a key of your own, `xb_<namespace>_<workspace>_<random>`. Without it, one is minted."""
    expires_at: AwareDatetime | None = None
    """When the key stops working."""
    secrets: Annotated[list[SecretGrant], Field(max_length=64, json_schema_extra=keyed_by("ref"))] = []
    """The secrets that the key may use."""

    @property
    def holder(self) -> str:
        return f"key:{self.name}"

    def expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now


class Variable(Model):
    name: Annotated[str, Field(max_length=256, pattern=r"^[^=\x00]+$")]
    """The variable's name."""
    value: Annotated[str, Field(max_length=32768, pattern=_NO_NUL)] = ""
    """Its value, taken literally."""


class Volume(Model):
    kind: StorageKind = "Persistent"
    """`Ephemeral` makes no claim: the files are on the node's disk, and go at every stop and restart."""
    size: Annotated[Quantity, Field(json_schema_extra=rules(at_least("1Mi")))] = "10Gi"
    """The volume's size. It grows where its class allows that, and never shrinks."""
    storage_class_name: ObjectName | None = None
    """The volume's class; by default, the cluster's."""

    @property
    def ephemeral_size(self) -> str | None:
        return self.size if self.kind == "Ephemeral" else None


class Storage(Volume):
    when_deleted: Literal["Retain", "Delete"] = "Retain"
    """What happens to the volume when the Workspace is deleted. One of the same name finds it again."""
    keep_system: bool = False
    """Keeps what commands change outside /workspace and /root too, such as packages and users."""


class Blueprint(PodTemplate):
    """All of a Workspace's spec that a WorkspaceTemplate can give."""

    plan: Label | None = None
    """A plan from the chart's values, such as solo or pro; by default, the account's or the namespace's."""
    start: Start | None = None
    """Whether a command starts the executor, or only its owner. With a budget the default is OnApproval."""
    idle_timeout: Duration | None = None
    """Stops the executor after this long with no command and no transfer, such as 30m; by default, never."""
    suspend: bool = False
    """Holds the executor off, whatever its `replicas` say. Files on a volume are kept."""
    setup: Annotated[str, Field(max_length=65536, pattern=_NO_NUL)] | None = None
    """A shell script, run with `set -e` whenever the container starts, before the workspace is Running."""
    env: Annotated[list[Variable], Field(max_length=100, json_schema_extra=keyed_by("name"))] | None = None
    """Environment variables of `setup` and of every command. A change reaches the next command."""
    ca_bundle: Annotated[str, Field(max_length=65536, json_schema_extra=_CERTIFICATES)] | None = None
    """Certificate authorities to trust beside the chart's, in PEM form. A change reaches the next command."""
    max_processes: Annotated[int, Field(ge=16, le=65536)] = 512
    """Past this many processes, the command that has the most is killed."""
    storage: Storage = Storage()
    """The volume that holds /workspace and /root."""
    pool: Label | None = None
    """A WorkspacePool to take a warm pod from, at the first start. Its template must equal these fields."""
    from_: Annotated[Origin | None, Field(alias="from")] = None
    """What a new volume is filled from. A volume that exists is left as it is."""
    egress: Egress = Egress()
    """What commands may reach, and from which address. A change needs no restart."""
    keys: Annotated[list[Key], Field(max_length=64, json_schema_extra=keyed_by("name"))] = [Key(name="agent")]
    """The API keys. Removing one revokes it."""
    secrets: Annotated[list[Binding], Field(max_length=64, json_schema_extra=keyed_by("ref"))] = []
    """The secrets that can be granted to a key."""
    credentials: (
        Annotated[
            list[Credential], Field(max_length=16, json_schema_extra=keyed_by("name") | DISTINCT_VARIABLES)
        ]
        | None
    ) = None
    """HTTPS servers that commands call through the gateway, which adds a token that they never see."""
    passwords_secret: ObjectName | None = None
    """A Secret of hashes, as `execbay password --manifest` prints. By default, <name>.passwords."""


class WorkspaceSpec(Blueprint):
    account: Label | None = None
    """An Account in the same namespace, whose limits, budget, fixed address and keys then apply."""
    template: Label | None = None
    """Which of the account's templates bounds it; by default, the first. Nothing is copied from it."""
    labels: Labels | None = None
    """The account's own labels, for lists and usage. They mean nothing to Kubernetes."""
    expires_at: AwareDatetime | None = None
    """When it ends. One that the API made is then deleted with its files; any other turns Expired."""

    def digest_of(self, field: str) -> str:
        value = json.dumps(
            self.model_dump(mode="json", include={field}, exclude_defaults=True), sort_keys=True
        )
        return hashlib.sha256(value.encode()).hexdigest()[:16]


class KeyStatus(Model):
    name: str
    """The key's name."""
    state: Literal["Active", "Expired"]
    """Whether the key works."""
    secret_name: str | None = None
    """For a minted key, the Secret with EXECBAY_URL and EXECBAY_KEY. Deleting it rotates the key."""


class Sizes(Model):
    cpu: Quantity
    """Processor time, in cores."""
    memory: Quantity
    """Memory."""
    storage: Quantity
    """The volume's size."""

    @classmethod
    def of(cls, spec: Blueprint) -> Self:
        limits = spec.resources.limits
        return cls(cpu=limits.cpu, memory=limits.memory, storage=spec.storage.size)


class BudgetStatus(Model):
    runtime: Duration
    """How long the executor may run in one window."""
    window: Duration
    """How long a window lasts. It opens at the first start after the last one closed."""
    seconds_left: int
    """`timeLeft`, as a number."""
    renews_at: AwareDatetime | None = None
    """When the window closes; absent while none is open."""


class WorkspaceStatus(Status):
    state: Literal[State, "Expired"] | None = None
    """The executor's state."""
    account: str | None = None
    """The account that has admitted it."""
    accepted: dict[str, str] | None = None
    """Where a template must be kept to: a digest of each field as it was accepted."""
    plan: str | None = None
    """The plan in force."""
    start: Start | None = None
    """How the executor is started."""
    time_left: str | None = None
    """How long the executor may still run. While it runs this is rounded down, to the minute at most."""
    budget: BudgetStatus | None = None
    """Absent where the plan has none."""
    keeps_work: bool = False
    """Whether the jail's /work survives a stop."""
    limits: Sizes | None = None
    """The spec's, with a default brought down to the plan's ceiling; and the volume's real size."""
    outgoing_ip: Annotated[str | None, Field(alias="outgoingIP")] = None
    """The address that the world sees, where it is known."""
    url: str | None = None
    """The workspace's base URL."""
    storage_kind: StorageKind | None = None
    """The kind in force. A volume that exists, or a pod that runs without one, wins over the spec."""
    volume_claim_name: str | None = None
    """The PersistentVolumeClaim that holds the files."""
    when_deleted: Literal["Retain", "Delete"] | None = None
    """What a deletion would do to the files now. It follows `spec.storage.whenDeleted` within moments."""
    system: SystemStatus | None = None
    """The changes to the system that the volume holds, from `storage.keepSystem` or from a snapshot."""
    keys: list[KeyStatus] = []
    """The keys, in the order of the spec."""


class Workspace(Resource):
    """A durable Linux workspace for an agent: its image, limits, files and keys."""

    model_config = ConfigDict(json_schema_extra=named_as_a_label("Workspace"))

    plural: ClassVar = "workspaces"
    short_names: ClassVar = ["ws"]
    columns: ClassVar = [
        Column("Plan", ".status.plan"),
        Column("State", ".status.state"),
        Column("Time left", ".status.timeLeft"),
        Column("Outgoing IP", ".status.outgoingIP"),
        condition_column("Ready"),
        condition_column("Ready", "reason", "Reason"),
        Column("Account", ".spec.account", wide=True),
        Column("Expires", ".spec.expiresAt", wide=True),
        Column("Image", ".spec.image", wide=True),
        Column("URL", ".status.url", wide=True),
    ]

    spec: WorkspaceSpec = WorkspaceSpec()
    """What the workspace should be. Every field is optional."""
    status: WorkspaceStatus = WorkspaceStatus()
    """What the operator last saw."""

    @property
    def creator(self) -> str | None:
        """None for one that a person or Git declared."""
        return self.metadata.annotations.get(CREATOR_ANNOTATION)

    @property
    def is_ephemeral(self) -> bool:
        return (self.status.storage_kind or self.spec.storage.kind) == "Ephemeral"

    @property
    def awaited_until(self) -> datetime | None:
        with contextlib.suppress(KeyError, ValueError):
            return datetime.fromisoformat(self.metadata.annotations[AWAITED_ANNOTATION]).astimezone(UTC)
        return None

    def expired(self, now: datetime) -> bool:
        return self.spec.expires_at is not None and self.spec.expires_at <= now

    def is_over(self, now: datetime) -> bool:
        """Whether it is as good as deleted, also while the operator is down."""
        return self.metadata.deletion_timestamp is not None or (self.expired(now) and bool(self.creator))

    def is_accepted(self, *fields: str) -> bool:
        """False from an edit until the operator has held it against the template."""
        accepted = self.status.accepted
        return accepted is None or all(accepted.get(each) == self.spec.digest_of(each) for each in fields)

    def child_metadata(self, name: str, **labels: str) -> Manifest:
        """For an object that is deleted with this Workspace."""
        return {
            "namespace": self.metadata.namespace,
            "name": name,
            "labels": {WORKSPACE_LABEL: self.metadata.name, **labels},
            "ownerReferences": [self.as_owner()],
        }


def base_url(public_url: str, namespace: str, name: str) -> str:
    return f"{public_url.rstrip('/')}/w/{namespace}/{name}"
