"""An executor's pod, reduced to what the operator and the API ask of it."""

from typing import Self

from pydantic import AwareDatetime

from execbay_crds.meta import Manifest, Metadata, Model

SHELL = "shell"
INSTALLER = "install-supervisor"
RUNTIME_PATH = "/execbay"

# A files-only pod has this one container. It runs our own image, and the runtime where that keeps it.
FILES_CONTAINER = "files"
IMAGE_RUNTIME_PATH = "/opt/runtime"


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
    def ending(self) -> Ending | None:
        """How it last ended."""
        return self.state.terminated or self.last_state.terminated


class Pod(Model):
    metadata: Metadata
    phase: str = "Pending"
    # Why the pod as a whole failed or has no node.
    cause: Cause | None = None
    claim_name: str | None = None
    files_only: bool = False
    # Kubernetes ends the pod when the second has passed since the first.
    started_at: AwareDatetime | None = None
    deadline_seconds: int | None = None
    installer: Container = Container()
    shell: Container = Container()

    @classmethod
    def read(cls, manifest: Manifest) -> Self:
        status = manifest.get("status", {})
        unscheduled = [
            each
            for each in status.get("conditions", [])
            if each["type"] == "PodScheduled" and each["status"] == "False"
        ]
        claims = [each.get("persistentVolumeClaim") for each in manifest["spec"].get("volumes", [])]
        files_only = not any(each["name"] == SHELL for each in manifest["spec"]["containers"])
        supervised = FILES_CONTAINER if files_only else SHELL
        shells = [each for each in status.get("containerStatuses", []) if each["name"] == supervised]
        # Admission webhooks may add init containers; ours is the one that counts.
        installers = [each for each in status.get("initContainerStatuses", []) if each["name"] == INSTALLER]
        return cls.model_validate(
            {
                "metadata": manifest["metadata"],
                "phase": status.get("phase", "Pending"),
                "cause": status if status.get("reason") else next(iter(unscheduled), None),
                "claim_name": next((claim["claimName"] for claim in claims if claim), None),
                "files_only": files_only,
                "started_at": status.get("startTime"),
                "deadline_seconds": manifest["spec"].get("activeDeadlineSeconds"),
                "installer": next(iter(installers), {}),
                "shell": next(iter(shells), {}),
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
    def serving(self) -> bool:
        """Whether there is a supervisor to talk to."""
        return bool(self.shell.state.running) and not self.finished and not self.metadata.deletion_timestamp
