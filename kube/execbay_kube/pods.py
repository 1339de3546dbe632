"""An executor's pod, reduced to what the operator and the API ask of it."""

from datetime import datetime, timedelta
from typing import Self

from pydantic import AwareDatetime

from execbay_crds.meta import Manifest, Metadata, Model
from execbay_executor.protocol.image import repository_of

SHELL = "shell"
SANDBOX = "sandbox"
INSTALLER = "install-supervisor"
IMAGE_READER = "read-image"
RUNTIME_PATH = "/execbay"

# A files-only pod has this one container. It runs our own image, and the runtime where that keeps it.
FILES_CONTAINER = "files"
IMAGE_RUNTIME_PATH = "/opt/runtime"

# After the grace period, a node that is up confirms a pod's end far sooner.
_CONFIRMATION = timedelta(minutes=1)


def runtime_command(module: str, files_only: bool = False) -> list[str]:
    """Runs a module on the runtime that the pod brings along, which needs nothing of the image."""
    root = IMAGE_RUNTIME_PATH if files_only else RUNTIME_PATH
    loader = [f"{root}/ld.so", "--library-path", f"{root}/lib"]
    return [*loader, f"{root}/bin/execbay", "-I", "-S", "-X", "utf8", "-m", module]


class Cause(Model):
    reason: str = ""
    message: str = ""


class Ending(Cause):
    exit_code: int = 0
    started_at: AwareDatetime | None = None
    finished_at: AwareDatetime | None = None


class Run(Model):
    started_at: AwareDatetime | None = None


class ContainerState(Model):
    waiting: Cause | None = None
    running: Run | None = None
    terminated: Ending | None = None


class Container(Model):
    name: str = ""
    restart_count: int = 0
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()

    @property
    def is_being_made(self) -> bool:
        """For the first time, and with no trouble so far."""
        waiting = self.state.waiting
        is_new = not (self.restart_count or self.ending)
        return is_new and waiting is not None and waiting.reason in ("ContainerCreating", "PodInitializing")

    @property
    def ending(self) -> Ending | None:
        """How it last ended."""
        return self.state.terminated or self.last_state.terminated


class Pod(Model):
    metadata: Metadata
    phase: str = "Pending"
    # Why the pod as a whole failed or has no node.
    cause: Cause | None = None
    # Why Kubernetes is ending it or has ended it: a limit, a node's shortage, a drain or a preemption.
    eviction: Cause | None = None
    node_name: str | None = None
    # When Kubernetes gave up waiting for its node. The containers' states are then only the last known.
    node_lost_at: AwareDatetime | None = None
    claim_name: str | None = None
    work_claim_name: str | None = None
    # Whether the files are the pod's own, and go with it.
    is_ephemeral: bool = False
    files_only: bool = False
    # What `shell` runs, with its digest once that is known.
    image: str = ""
    # Kubernetes ends the pod when the second has passed since the first.
    started_at: AwareDatetime | None = None
    deadline_seconds: int | None = None
    # The first of our init containers that has not yet succeeded.
    installer: Container = Container()
    # Otherwise it runs the copy on its volume. The second names the copy that it has left there.
    installs_runtime: bool = True
    left_runtime: str | None = None
    shell: Container = Container()
    sandbox: Container | None = None
    sandbox_cpu: str | None = None

    @classmethod
    def read(cls, manifest: Manifest) -> Self:
        status = manifest.get("status", {})
        unscheduled = [
            each
            for each in status.get("conditions", [])
            if each["type"] == "PodScheduled" and each["status"] == "False"
        ]
        disruptions = [
            each
            for each in status.get("conditions", [])
            if each["type"] == "DisruptionTarget" and each["status"] == "True"
        ]
        # Admission webhooks may add volumes and containers, so ours are found by name.
        claims = {
            each["name"]: each.get("persistentVolumeClaim", {}).get("claimName")
            for each in manifest["spec"].get("volumes", [])
        }
        specs = {each["name"]: each for each in manifest["spec"]["containers"]}
        containers: dict[str, Manifest] = {name: {} for name in specs}
        for each in [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]:
            containers[each["name"]] = each
        preparing = (containers[name] for name in (INSTALLER, IMAGE_READER) if name in containers)
        installed = containers.get(INSTALLER, {}).get("state", {}).get("terminated", {})
        files_only = SHELL not in containers
        return cls.model_validate(
            {
                "metadata": manifest["metadata"],
                "phase": status.get("phase", "Pending"),
                "cause": status if status.get("reason") else next(iter(unscheduled), None),
                "eviction": status if status.get("reason") == "Evicted" else next(iter(disruptions), None),
                "node_name": manifest["spec"].get("nodeName"),
                "node_lost_at": _node_lost_at(status.get("conditions", [])),
                "claim_name": claims.get("files"),
                "work_claim_name": claims.get("work"),
                "is_ephemeral": "files" in claims and claims["files"] is None,
                "files_only": files_only,
                "image": _exact(specs.get(SHELL, {}).get("image", ""), containers.get(SHELL, {})),
                "started_at": status.get("startTime"),
                "deadline_seconds": manifest["spec"].get("activeDeadlineSeconds"),
                "installer": next(filter(_is_unfinished, preparing), {}),
                "installs_runtime": any(
                    each["name"] == INSTALLER for each in manifest["spec"].get("initContainers", [])
                ),
                "left_runtime": installed.get("message") if installed.get("exitCode") == 0 else None,
                "shell": containers.get(FILES_CONTAINER if files_only else SHELL, {}),
                "sandbox": containers.get(SANDBOX),
                "sandbox_cpu": specs.get(SANDBOX, {}).get("resources", {}).get("limits", {}).get("cpu"),
            }
        )

    @property
    def container_id(self) -> str:
        """Names one life of the container."""
        return f"{self.metadata.uid}/{self.shell.restart_count}"

    @property
    def finished(self) -> bool:
        return self.phase in ("Failed", "Succeeded")

    @property
    def has_run(self) -> bool:
        return bool(self.shell.state.running or self.shell.ending)

    @property
    def serving(self) -> bool:
        """Whether there is a supervisor to talk to."""
        is_over = self.finished or self.metadata.deletion_timestamp
        return bool(self.shell.state.running) and not is_over and not self.node_lost_at

    @property
    def awaits_node(self) -> bool:
        """Whether it is in line at the scheduler or for its volumes, rather than short of a node."""
        return self.node_name is None and (self.cause is None or "unbound" in self.cause.message)

    @property
    def is_unreported(self) -> bool:
        """Whether its containers are next to start, and may have started since the kubelet last looked."""
        is_next = self.phase == "Pending" and not self.installer.name and self.shell.is_being_made
        return is_next and not self.metadata.deletion_timestamp

    def as_running(self) -> Self:
        """For an unreported pod whose supervisors have answered."""
        running = {"state": ContainerState(running=Run())}
        sandbox = self.sandbox and self.sandbox.model_copy(update=running)
        return self.model_copy(update={"shell": self.shell.model_copy(update=running), "sandbox": sandbox})

    def out_of_reach_since(self, now: datetime) -> datetime | None:
        """Kubernetes marks only pods that were ready. Of the others, an unconfirmed end is the one sign."""
        if self.finished:
            return None
        due = self.metadata.deletion_timestamp
        return self.node_lost_at or (due if due and self.node_name and now > due + _CONFIRMATION else None)

    @property
    def lost_node_message(self) -> str:
        return (
            f"The node {self.node_name} does not answer, and the pod {self.metadata.name} may still run "
            "there. No other pod starts until the node is back, or an administrator who knows that it is off "
            "deletes the Node or taints it node.kubernetes.io/out-of-service."
        )


def _exact(image: str, status: Manifest) -> str:
    """An image that was loaded into the node has no digest by which it could be pulled."""
    source, _, digest = status.get("imageID", "").partition("@")
    # The runtime spells out the registry, and Docker's `library/`.
    is_its_own = f"/{source}".endswith("/" + repository_of(image).removeprefix("docker.io/"))
    return f"{image}@{digest}" if digest and is_its_own and "@" not in image else image


def _node_lost_at(conditions: list[Manifest]) -> str | None:
    """The node controller turns Ready alone to False. A kubelet that does so gives a reason."""
    by_type = {each["type"]: each for each in conditions}
    ready, containers = by_type.get("Ready", {}), by_type.get("ContainersReady", {})
    is_marked = (
        ready.get("status") == "False" and not ready.get("reason") and containers.get("status") == "True"
    )
    return ready.get("lastTransitionTime") if is_marked else None


def _is_unfinished(container: Manifest) -> bool:
    return bool(container.get("state", {}).get("terminated", {}).get("exitCode") != 0)
