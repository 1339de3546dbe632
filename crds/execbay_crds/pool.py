from typing import Annotated, ClassVar

from pydantic import ConfigDict, Field

from execbay_crds.meta import (
    GROUP,
    Column,
    Model,
    Resource,
    Status,
    condition_column,
    named_as_a_label,
    scalable,
)
from execbay_crds.system import Origin
from execbay_crds.template import PodTemplate
from execbay_crds.workspace import Volume, WorkspaceSpec

# On a pod and its claims while they wait; its value is the pool's name.
POOL_LABEL = f"{GROUP}/pool"
# Joins a warm pod and its claims. The pod keeps it for life, and with it the policy that closes everything.
WARM_LABEL = f"{GROUP}/warm"


class PoolStorage(Volume):
    keep_system: bool | None = None
    """Gives the pods more time to save when they are evicted. Workspaces need not agree with it."""


class PoolTemplate(PodTemplate):
    storage: PoolStorage = PoolStorage()
    """The volume for /workspace and /root."""
    from_: Annotated[Origin | None, Field(alias="from")] = None
    """What each pod is prepared with before it counts as ready."""

    def differences(self, spec: WorkspaceSpec) -> list[str]:
        """The fields in which a Workspace asks for something else."""
        ours, theirs = self.manifest(), PoolTemplate.model_validate(spec.manifest()).manifest()
        for each in (ours, theirs):
            each["storage"].pop("keepSystem", None)
        return [name for name in ours | theirs if ours.get(name) != theirs.get(name)]


class WorkspacePoolSpec(Model):
    size: Annotated[int, Field(ge=0, le=500)] = 1
    """How many warm pods wait."""
    template: PoolTemplate = PoolTemplate()
    """What they are made from. A Workspace gets one only if it asks for the same."""


class WorkspacePoolStatus(Status):
    replicas: int = 0
    """How many pods it has."""
    ready: int = 0
    """How many of them can be taken now."""
    selector: str | None = None
    """The label selector of its pods."""


class WorkspacePool(Resource):
    """Warm pods with their volumes. A new Workspace that names the pool takes one over."""

    model_config = ConfigDict(json_schema_extra=named_as_a_label("WorkspacePool"))

    plural: ClassVar = "workspacepools"
    short_names: ClassVar = ["wp"]
    columns: ClassVar = [
        Column("Size", ".spec.size", "integer"),
        Column("Ready", ".status.ready", "integer"),
        condition_column("Ready", "reason", "Reason"),
        Column("Image", ".spec.template.image", wide=True),
    ]
    subresources: ClassVar = scalable(".spec.size")

    spec: WorkspacePoolSpec = WorkspacePoolSpec()
    """How many pods, and of what kind."""
    status: WorkspacePoolStatus = WorkspacePoolStatus()
    """What the operator last saw."""
