from typing import Annotated, ClassVar

from pydantic import AwareDatetime, Field

from execbay_crds.meta import GROUP, Column, Model, Resource, Status, condition_column, scalable
from execbay_crds.text import printable
from execbay_crds.workspace import State

# The API sets it to ask for a files-only pod, and the operator removes it when that pod has been idle.
FILES_ANNOTATION = f"{GROUP}/files-wanted"
# The API sets it to a pod's UID, and the operator replaces that pod. It is never removed: no UID comes twice.
RESTART_ANNOTATION = f"{GROUP}/restart-pod"
# An owner sets it to keep the executor off. Its value is the reason that the agent is told, or empty.
SUSPENDED_ANNOTATION = f"{GROUP}/suspended"
SUSPENSION_REASON_LENGTH = 200

# The reasons of an EndedPod.
RESTARTED, EVICTED = "Restarted", "Evicted"


class ExecutorSpec(Model):
    replicas: Annotated[int, Field(ge=0, le=1)] = 1
    """1 runs the workspace's pod and 0 stops it. Files on a volume are kept either way."""


class EndedPod(Model):
    uid: str
    """The pod's."""
    reason: str
    """`Restarted`, on request, or `Evicted`, by Kubernetes."""
    message: str
    """The cause, in words. For an eviction it quotes Kubernetes."""


class ExecutorStatus(Status):
    state: State | None = None
    """The executor's state."""
    replicas: int = 0
    """How many pods it has that run commands."""
    selector: str | None = None
    """The label selector of its pods."""
    pod_name: str | None = None
    """Its pod."""
    files_pod_name: str | None = None
    """The pod that serves files while the executor is off."""
    stop_at: AwareDatetime | None = None
    """When the plan's budget runs out. Nothing is served after it."""
    outgoing_ip: Annotated[str | None, Field(alias="outgoingIP")] = None
    """The address that the world sees, where it is known."""
    ssh_port: int | None = None
    """The port for direct SSH, drawn for each pod."""
    stopped_pods: list[str] = []
    """The UIDs of the last few pods that were ended by a stop, so that their commands can say so."""
    ended_pods: list[EndedPod] = []
    """The last few pods that were restarted or evicted, the latest last."""
    reset: str | None = None
    """Names the last reset of the system that was carried out."""
    gateway_digest: str | None = None
    """The SHA-256 of the password by which the gateway knows this workspace."""
    forwarding_digest: str | None = None
    """The same, for the password with which the gateway itself reaches the hosts of `credentials`."""
    configured: str | None = None
    """A digest of the container and the settings that it last took, so that they are sent only once."""
    sandbox_configured: str | None = None
    """The same, for the sandbox container."""
    kept_runtime: str | None = None
    """A digest of the supervisor's copy on the volume, with which the next pod starts sooner."""

    def ending_of(self, pod_uid: str) -> EndedPod | None:
        return next((each for each in self.ended_pods if each.uid == pod_uid), None)


class Executor(Resource):
    """The switch of the Workspace with the same name. The operator makes it; scale it to 0 or 1."""

    plural: ClassVar = "executors"
    short_names: ClassVar = ["xe"]
    columns: ClassVar = [
        Column("Replicas", ".spec.replicas", "integer"),
        Column("State", ".status.state"),
        condition_column("Running", "reason", "Reason"),
        Column("Pod", ".status.podName"),
        Column("Stop at", ".status.stopAt"),
    ]
    subresources: ClassVar = scalable(".spec.replicas")

    spec: ExecutorSpec = ExecutorSpec()
    """Whether the executor should run."""
    status: ExecutorStatus = ExecutorStatus()
    """What the operator last saw."""

    @property
    def suspension(self) -> str | None:
        """What to tell of an owner's suspension. None if there is none."""
        if (reason := self.metadata.annotations.get(SUSPENDED_ANNOTATION)) is None:
            return None
        given = f" The reason: {printable(reason[:SUSPENSION_REASON_LENGTH])}" if reason else ""
        return f"The workspace's owner has suspended it, and only an owner can resume it.{given}"
