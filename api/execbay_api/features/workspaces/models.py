import hashlib
import json
import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from execbay_api.core.fields import Lowered, NoNul, ReplyBody, RequestBody, Time
from execbay_api.features.equipment import Equipment, equipment_of
from execbay_api.features.kept_system import KeptSystem
from execbay_api.features.sandbox import ExecutorReply
from execbay_crds import egress, extended, quantity
from execbay_crds.duration import length
from execbay_crds.executor_state import ExecutorState
from execbay_crds.meta import Label, ObjectName
from execbay_crds.workspace import LABEL_CHARACTERS, LABELS, Sizes, base_url

WAIT_SECONDS = 120
LONGEST_WAIT_SECONDS = 300
# Every replica and the operator keep each Workspace in memory.
ENV_BYTES = 64 * 1024
PAGE = 1000
FORKS = 200

_LONGEST_SECONDS = 10**8
_LABEL_KEY = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")


def _keys_are_plain(labels: Mapping[str, object]) -> Mapping[str, object]:
    for key in labels:
        if not _LABEL_KEY.fullmatch(key):
            raise ValueError(
                f"the key {key[:80]!r} must be 1 to 63 letters, digits, dots, dashes or underscores, "
                "with a letter or a digit at each end"
            )
    return labels


def _variables_fit(env: dict[str, str]) -> dict[str, str]:
    for name in env:
        if not 0 < len(name) <= 256 or "=" in name or "\0" in name:
            raise ValueError(f"the name {name[:80]!r} must have 1 to 256 characters, and no = or NUL")
    if sum(len(f"{name}{value}".encode()) for name, value in env.items()) > ENV_BYTES:
        raise ValueError(f"names and values may have {ENV_BYTES // 1024} KiB together")
    return env


def _is_destination(entry: str) -> str:
    if flaw := egress.flaw_of(entry):
        raise ValueError(flaw)
    return entry


def _is_quantity(text: str) -> str:
    if len(text) > 24 or not re.fullmatch(quantity.PATTERN, text):
        raise ValueError("must be a Kubernetes quantity, such as 500m, 2 or 1Gi")
    return text


def _number_as_text(given: object) -> object:
    return str(given).removesuffix(".0") if type(given) in (int, float) else given


Wait = Annotated[float, Field(ge=0, le=LONGEST_WAIT_SECONDS)]
Seconds = Annotated[int, Field(ge=1, le=_LONGEST_SECONDS)]
LabelValue = Annotated[str, Field(max_length=LABEL_CHARACTERS), NoNul]
PlainKeys = AfterValidator(_keys_are_plain)
Allow = Annotated[list[Annotated[str, AfterValidator(_is_destination)]], Field(max_length=256)]
Variables = Annotated[
    dict[str, Annotated[str, Field(max_length=32768), NoNul]],
    Field(max_length=100),
    AfterValidator(_variables_fit),
]
Amount = Annotated[
    str, AfterValidator(_is_quantity), BeforeValidator(_number_as_text, json_schema_input_type=str | float)
]
State = Annotated[Literal["starting", "running", "stopping", "stopped", "failed", "expired"], Lowered]
Selectors = Annotated[
    list[Annotated[str, Field(min_length=1, max_length=256)]],
    Field(max_length=LABELS, description="`key=value`, or `key` for any value. All of them must match."),
]


def matches(labels: Mapping[str, str], selectors: list[str]) -> bool:
    parts = (each.partition("=") for each in selectors)
    return all(labels.get(key) == value if is_exact else key in labels for key, is_exact, value in parts)


def labels_among(pairs: Mapping[str, str]) -> dict[str, str]:
    """As many of them as can be labels."""
    fitting = [
        (key, value)
        for key, value in pairs.items()
        if _LABEL_KEY.fullmatch(key) and len(value) <= LABEL_CHARACTERS and "\0" not in value
    ]
    return dict(fitting[:LABELS])


class Amounts(RequestBody):
    cpu: Amount | None = None
    """In cores, such as 2 or 500m."""
    memory: Amount | None = None
    """Such as 1Gi."""
    ephemeral_storage: Annotated[Amount | None, Field(alias="ephemeral-storage")] = None
    """Disk outside /workspace and /root."""


class LimitWishes(Amounts):
    """Also extended resources, such as `"nvidia.com/gpu": 1`."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="after")
    def _extras_are_extended(self) -> Self:
        for name, count in (self.model_extra or {}).items():
            if count is not None and (flaw := extended.flaw_of(name, count)):
                raise ValueError(flaw)
        return self


class ResourceWishes(RequestBody):
    limits: LimitWishes = LimitWishes()
    requests: Amounts = Amounts()


class Waiting(RequestBody):
    wait: Wait = WAIT_SECONDS
    """Seconds to wait until that has happened. Past them the reply has the state as it is."""


class Choices(RequestBody):
    """All that a caller may choose. The rest comes from the template alone."""

    template: Label | None = None
    """One of the account's; by default, its first."""
    name: Label | None = None
    """By default, one is made up."""
    labels: Annotated[dict[str, LabelValue], Field(max_length=LABELS), PlainKeys] = {}
    """Your own, for lists and usage."""
    env: Variables = {}
    """Environment variables of every command, beside the template's."""
    ttl: Seconds | None = None
    """Seconds until it is deleted with its files; by default, the most that the template allows."""
    idle_timeout: Seconds | None = None
    """Seconds without a command after which it stops, up to the template's. A command starts it again."""
    image: Annotated[str, Field(max_length=512, pattern=r"^[!-~]+$")] | None = None
    """One that the template allows."""
    from_snapshot: ObjectName | None = None
    """One of the account's snapshots. The template and the image are then by default its workspace's."""
    resources: ResourceWishes = ResourceWishes()
    """Up to the template's."""
    allow: Allow | None = None
    """The only hosts that it reaches, inside the template's list. An empty list closes the network."""


class CreateRequest(Choices):
    model_config = ConfigDict(json_schema_extra={"examples": [{"ttl": 3600, "labels": {"user": "ada"}}]})

    wait: Wait = WAIT_SECONDS
    """Seconds to wait until commands can run. Past them the reply has the state `starting`."""

    def fingerprint(self) -> str:
        """Defaults are left out, so that a release with a new field still knows an older retry."""
        return _digest(self.model_dump(exclude={"wait"}, exclude_defaults=True))


class ForkRequest(RequestBody):
    count: Annotated[int, Field(ge=1, le=FORKS)] = 1
    """How many copies."""
    labels: Annotated[dict[str, LabelValue], Field(max_length=LABELS), PlainKeys] = {}
    """Beside the source's."""
    ttl: Seconds | None = None
    """Seconds until they are deleted; by default, as long a life as the source has."""
    wait: Wait = WAIT_SECONDS
    """Seconds to wait until commands can run, after the source has been copied."""

    def fingerprint(self, source: str) -> str:
        return _digest([source, self.model_dump(exclude={"wait"}, exclude_defaults=True)])


def _digest(body: object) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:32]


class UpdateRequest(RequestBody):
    """What is left out stays as it is."""

    meaningful_nulls = ("ttl", "allow")

    ttl: Seconds | None = None
    """Seconds from now until it is deleted; null for as late as the template allows."""
    labels: Annotated[dict[str, LabelValue | None], Field(max_length=2 * LABELS), PlainKeys] = {}
    """They are merged with the present ones, and null removes one."""
    allow: Allow | None = None
    """A list inside the template's; null for the template's."""


class Resources(ReplyBody):
    cpu: float
    """In cores."""
    memory_bytes: int
    storage_bytes: int

    @classmethod
    def of(cls, sizes: Sizes) -> Self:
        cpu, memory, storage = map(quantity.amount, (sizes.cpu, sizes.memory, sizes.storage))
        return cls(cpu=float(cpu), memory_bytes=int(memory), storage_bytes=int(storage))


class WorkspaceInfo(Equipment):
    name: str
    url: str
    """Its base URL, where its own key and the account's work."""
    state: State
    message: str | None
    """Why it is not running."""
    template: str | None
    labels: dict[str, str]
    image: str | None
    """Null for the chart's."""
    allow: list[str] | None
    """Null where it may reach every public host."""
    idle_timeout: int | None
    limits: Resources
    declared: bool
    """Whether kubectl or Git made it, so that the account can only use, start and stop it."""
    suspended: bool
    """Whether an owner keeps it off. `message` then says why."""
    created_at: Time
    expires_at: Time | None
    system: KeptSystem | None = None
    """The saved changes to its system; null where none are kept."""

    @classmethod
    def of(cls, standing: ExecutorState, public_url: str, **more: object) -> Self:
        workspace = standing.workspace
        metadata, spec = workspace.metadata, workspace.spec
        return cls(
            name=metadata.name,
            url=base_url(public_url, metadata.namespace, metadata.name),
            state=state_of(standing),
            message=ExecutorReply.of(standing).message if standing.executor else None,
            template=spec.template,
            labels=spec.labels or {},
            image=spec.image,
            allow=spec.egress.allow,
            idle_timeout=seconds_in(spec.idle_timeout),
            limits=Resources.of(workspace.status.limits or Sizes.of(spec)),
            declared=workspace.creator is None,
            suspended=standing.suspension is not None,
            created_at=metadata.creation_timestamp or standing.now,
            expires_at=spec.expires_at,
            system=KeptSystem.of(workspace),
            **equipment_of(spec, workspace.status.storage_kind),
            **more,
        )


class CreatedWorkspace(WorkspaceInfo):
    key: str | None
    """Its own first key, for an agent that should have no other; null if the template gives it none."""


class Forked(ReplyBody):
    workspaces: list[CreatedWorkspace]


class ListQuery(RequestBody):
    model_config = ConfigDict(strict=False)

    label: Selectors = []
    state: State | None = None
    limit: Annotated[int, Field(ge=1, le=PAGE)] = PAGE
    cursor: Annotated[str, Field(max_length=63)] = ""
    """The previous reply's `next_cursor`."""


class WorkspaceList(ReplyBody):
    workspaces: list[WorkspaceInfo]
    """In the order of their names."""
    next_cursor: str | None


def state_of(standing: ExecutorState) -> str:
    return "expired" if standing.workspace.expired(standing.now) else standing.state.lower()


def seconds_in(duration: str | None) -> int | None:
    return int(length(duration).total_seconds()) if duration else None
