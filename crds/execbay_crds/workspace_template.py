from collections.abc import Callable
from typing import Annotated, ClassVar, get_args

from pydantic import ConfigDict, Field

from execbay_crds.account import Account
from execbay_crds.duration import Duration
from execbay_crds.meta import (
    Column,
    Metadata,
    Model,
    Resource,
    Status,
    condition_column,
    keyed_by,
    named_as_a_label,
    rules,
)
from execbay_crds.target import Destination
from execbay_crds.workspace import Blueprint, Key, Permission, Storage

BUILT_IN = "default"

_FOR_MANY = rules(
    (
        "!has(self.keys) || self.keys.all(key, !has(key.sha256))",
        "a key of your own names one workspace, so a template's keys can't have sha256",
    )
)
ImagePattern = Annotated[str, Field(max_length=512, pattern=r"^[-A-Za-z0-9._:@/*]+$")]


class WorkspaceTemplateSpec(Model):
    workspace: Annotated[Blueprint, Field(json_schema_extra=_FOR_MANY)] = Blueprint()
    """A Workspace's spec. `start` is OnDemand by default, and the files are always deleted with it."""
    images: Annotated[list[ImagePattern], Field(max_length=64)] = []
    """Images that a caller may choose instead. `*` is any text without a slash; a last `/*`, any at all."""
    max_ttl: Annotated[Duration | None, Field(alias="maxTTL")] = None
    """The longest life of a workspace, from its creation, and the default. Without it there is no end."""
    targets: Annotated[list[Destination], Field(max_length=16, json_schema_extra=keyed_by("ref"))] = []
    """SSHTargets that each workspace gets, if the API makes it."""


class WorkspaceTemplateStatus(Status):
    accounts: list[str] = []
    """The accounts that list it."""


class WorkspaceTemplate(Resource):
    """What an account's workspaces are made from, and how far a caller may depart from that."""

    model_config = ConfigDict(json_schema_extra=named_as_a_label("WorkspaceTemplate"))

    plural: ClassVar = "workspacetemplates"
    short_names: ClassVar = ["wt"]
    columns: ClassVar = [
        Column("Image", ".spec.workspace.image"),
        Column("Pool", ".spec.workspace.pool"),
        Column("Max TTL", ".spec.maxTTL"),
        condition_column("Ready"),
        condition_column("Ready", "reason", "Reason"),
    ]

    spec: WorkspaceTemplateSpec = WorkspaceTemplateSpec()
    """A change reaches only the workspaces that are made after it."""
    status: WorkspaceTemplateStatus = WorkspaceTemplateStatus()
    """What the operator last saw."""


_BUILT_IN_SPEC = WorkspaceTemplateSpec(
    workspace=Blueprint(
        start="OnDemand",
        storage=Storage(keep_system=True),
        keys=[Key(name="agent", permissions=list(get_args(Permission)))],
    )
)


def templates_of(
    account: Account, find: Callable[[str, str], WorkspaceTemplate | None]
) -> dict[str, WorkspaceTemplate | None]:
    """By name, the default first. The built-in one never stands in for one that is missing."""
    namespace = account.metadata.namespace
    if not account.spec.templates:
        metadata = Metadata(name=BUILT_IN, namespace=namespace)
        return {BUILT_IN: WorkspaceTemplate(metadata=metadata, spec=_BUILT_IN_SPEC)}
    return {name: find(namespace, name) for name in account.spec.templates}
