"""What an executor's pod is made from. Nothing here can ask for privilege, a host mount or a Secret."""

from typing import Annotated, Literal

from pydantic import Field

from execbay_crds.extended import WithExtended
from execbay_crds.meta import Model, ObjectName, rules
from execbay_crds.mounts import Mounts
from execbay_crds.quantity import Quantity, at_least
from execbay_crds.scheduling import AS_IN_A_POD, Affinity, LabelValue, ShortText, Spread

AnnotationValue = Annotated[str, Field(max_length=4096)]
Request = Annotated[Quantity, Field(json_schema_extra=rules(at_least("0")))]


class Limits(WithExtended):
    cpu: Annotated[Quantity, Field(json_schema_extra=rules(at_least("50m")))] = "1750m"
    """Processor time, in cores."""
    memory: Annotated[Quantity, Field(json_schema_extra=rules(at_least("128Mi")))] = "2560Mi"
    """Memory for all commands together. Near it, the largest process is killed."""
    ephemeral_storage: Annotated[
        Quantity, Field(alias="ephemeral-storage", json_schema_extra=rules(at_least("128Mi")))
    ] = "10Gi"
    """Disk outside /workspace and /root. Past it, Kubernetes evicts the pod."""


class Requests(Model):
    cpu: Request = "50m"
    """Processor time, in cores."""
    memory: Request = "128Mi"
    """Memory."""
    ephemeral_storage: Annotated[Request, Field(alias="ephemeral-storage")] = "128Mi"
    """Disk outside /workspace and /root."""


class Resources(Model):
    limits: Limits = Limits()
    """The most that the workspace may use. It also takes extended resources, such as `nvidia.com/gpu: 1`."""
    requests: Requests = Requests()
    """What the scheduler sets aside. A request above its limit counts as the limit."""


class Toleration(Model):
    key: ShortText | None = None
    """The taint's key; none matches every key."""
    operator: Literal["Equal", "Exists"] | None = None
    """How the value is compared."""
    value: ShortText | None = None
    """The taint's value."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """The taint's effect; none matches every effect."""
    toleration_seconds: int | None = None
    """How long the pod stays after a `NoExecute` taint appears."""


class PullSecret(Model):
    name: ObjectName
    """A Secret in the workspace's namespace."""


SANDBOX_IS_OFF = "The Workspace has sandbox: false. Remove that, and restart."


class PodTemplate(Model):
    image: Annotated[str, Field(max_length=512, pattern=r"^\S+$")] | None = None
    """Any Linux image. The default has Bash, Python, Node, git and build tools."""
    resources: Resources = Resources()
    """Processor, memory and disk. A change takes effect at the next start."""
    node_selector: Annotated[dict[str, LabelValue], Field(max_length=32)] | None = None
    """Labels that the pod's node must have."""
    tolerations: Annotated[list[Toleration], Field(max_length=32)] | None = None
    """Taints that the pod's node may have."""
    affinity: Annotated[Affinity | None, Field(json_schema_extra=AS_IN_A_POD)] = None
    """As in a pod, but without `namespaces` and `namespaceSelector`. The chart's holds too."""
    topology_spread_constraints: Annotated[
        Annotated[list[Spread], Field(max_length=8)] | None, Field(json_schema_extra=AS_IN_A_POD)
    ] = None
    """As in a pod, beside the chart's. Without a `labelSelector`, all of execbay's pods count."""
    priority_class_name: ObjectName | None = None
    """A PriorityClass that the chart's `workspacePods.allowed` lists."""
    pod_labels: Annotated[dict[str, LabelValue], Field(max_length=32)] | None = None
    """Labels for the pod, whose keys the chart's `workspacePods.allowed` lists."""
    pod_annotations: Annotated[dict[str, AnnotationValue], Field(max_length=32)] | None = None
    """Annotations for the pod, whose keys the chart's `workspacePods.allowed` lists."""
    runtime_class_name: ObjectName | None = None
    """A RuntimeClass, such as one for gVisor or Kata Containers."""
    image_pull_secrets: Annotated[list[PullSecret], Field(max_length=16)] | None = None
    """Credentials for pulling `image`, beside those in the chart's values."""
    mounts: Mounts | None = None
    """Claims that commands see, such as a data set. A change takes effect at the next start."""
    # Not `bool = False`, which would change the fingerprint of every pod that runs.
    allow_sudo: bool | None = None
    """Lets setuid programs such as sudo work, so any user in the workspace may become its root."""
    sandbox: bool | None = None
    """With `false` the pod has no `sandbox` container and no disk for /work, so no jails and no SSH."""
    share_with_sandbox: bool = False
    """Lets commands read /work, and jails read /workspace. A change takes effect at the next start."""
