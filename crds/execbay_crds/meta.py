"""What every resource has: metadata, conditions, and the way that a model describes its CRD."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

GROUP = "execbay.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

# On everything that the operator makes for a workspace; its value is the workspace's name.
WORKSPACE_LABEL = f"{GROUP}/workspace"
# On what is kept for an account, and on its workspaces' claims; its value is the account's name.
ACCOUNT_LABEL = f"{GROUP}/account"

DNS_LABEL = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
DNS_NAME = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"

Label = Annotated[str, Field(max_length=63, pattern=DNS_LABEL)]
ObjectName = Annotated[str, Field(max_length=253, pattern=DNS_NAME)]

Manifest = dict[str, Any]


def rules(*checks: tuple[str, str]) -> dict[str, Any]:
    """CEL rules, each with its message, as extra keys for a schema."""
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for rule, message in checks]}


def keyed_by(name: str) -> dict[str, Any]:
    """Makes the API server refuse two items with the same value of `name`."""
    return {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [name]}


def named_as_a_label(kind: str) -> dict[str, Any]:
    rule = "self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')"
    return rules((rule, f"a {kind}'s name must have at most 63 characters and no dot: it is used as a label"))


def scalable(count_path: str) -> Manifest:
    """The subresources of a kind that `kubectl scale` works on."""
    paths = {"statusReplicasPath": ".status.replicas", "labelSelectorPath": ".status.selector"}
    return {"status": {}, "scale": {"specReplicasPath": count_path, **paths}}


def is_label(text: str) -> bool:
    return len(text) <= 63 and re.fullmatch(DNS_LABEL, text) is not None


def is_object_name(text: str) -> bool:
    return len(text) <= 253 and re.fullmatch(DNS_NAME, text) is not None


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat()[:19] + "Z"


class Model(BaseModel):
    """Unknown fields are ignored, so that an old replica reads what a newer release wrote."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, use_attribute_docstrings=True, frozen=True
    )

    def manifest(self) -> Manifest:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class OwnerReference(Model):
    api_version: str
    kind: str
    name: str
    uid: str
    controller: bool = False


class Metadata(Model):
    name: str
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    resource_version: str = ""
    creation_timestamp: AwareDatetime | None = None
    deletion_timestamp: AwareDatetime | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)
    owner_references: list[OwnerReference] = Field(default_factory=list)

    @property
    def controller_uid(self) -> str | None:
        for owner in self.owner_references:
            if owner.controller:
                return owner.uid
        return None


class Condition(Model):
    type: str
    """What the condition is about."""
    status: Literal["True", "False", "Unknown"]
    """Whether it holds."""
    reason: str
    """The cause, as one word for programs."""
    message: str
    """The cause, and what to do about it."""
    last_transition_time: AwareDatetime
    """When `status` last changed."""
    observed_generation: int = 0
    """The generation of the resource that this describes."""


class Status(Model):
    # GitOps tools take a resource with no status for healthy, so the default says "not seen yet".
    observed_generation: int = -1
    """The generation of the spec that this status describes."""
    conditions: Annotated[list[Condition], Field(json_schema_extra=keyed_by("type"))] = []
    """`Ready`: the cluster matches the spec. `Running`: commands can run now."""

    def condition(self, condition_type: str) -> Condition | None:
        return next((each for each in self.conditions if each.type == condition_type), None)

    def holds(self, condition_type: str) -> bool:
        return any(each.type == condition_type and each.status == "True" for each in self.conditions)


@dataclass(frozen=True)
class Column:
    name: str
    path: str
    type: str = "string"
    wide: bool = False


class Resource(Model):
    plural: ClassVar[str]
    short_names: ClassVar[list[str]]
    columns: ClassVar[list[Column]]
    subresources: ClassVar[Manifest] = {"status": {}}

    metadata: Metadata

    def as_owner(self) -> Manifest:
        return OwnerReference(
            api_version=API_VERSION,
            kind=type(self).__name__,
            name=self.metadata.name,
            uid=self.metadata.uid,
            controller=True,
        ).manifest()


def condition_column(condition_type: str, field: str = "status", name: str | None = None) -> Column:
    return Column(name or condition_type, f'.status.conditions[?(@.type=="{condition_type}")].{field}')
