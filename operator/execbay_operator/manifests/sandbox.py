"""The `sandbox` container, in which jails run. It has our image, whatever the workspace's is, and no root."""

from execbay_crds.meta import Manifest
from execbay_crds.quantity import amount
from execbay_crds.template import PodTemplate
from execbay_executor.protocol.jail import AGENTS_FOLDER, JAIL_USER, WORK
from execbay_kube.pods import SANDBOX, runtime_command
from execbay_operator.core.sandbox_values import SandboxValues

NOBODY = JAIL_USER
DISK = "128Mi"
WORK_MOUNT = {"name": "work", "mountPath": WORK, "subPath": "work"}

_REQUESTS = {"cpu": "10m", "memory": "32Mi", "ephemeral-storage": "16Mi"}


def has_jails(template: PodTemplate, values: SandboxValues) -> bool:
    return values.has_jails and template.sandbox is not False


def build_sandbox(
    template: PodTemplate, values: SandboxValues, image: str, pull_policy: str, runtime: Manifest
) -> Manifest:
    most = template.resources.limits
    shared = {"name": "files", "mountPath": "/workspace", "subPath": "workspace", "readOnly": True}
    return {
        "name": SANDBOX,
        "image": image,
        "imagePullPolicy": pull_policy,
        "command": [*runtime_command("execbay_executor"), "--sandbox"],
        "workingDir": "/",
        "resources": {
            # Never more than the workspace has, so a plan's ceilings bind it too.
            "limits": {
                "cpu": min(values.cpu, most.cpu, key=amount),
                "memory": min(values.memory, most.memory, key=amount),
                "ephemeral-storage": DISK,
            },
            "requests": _REQUESTS,
        },
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "runAsUser": NOBODY,
            "runAsGroup": NOBODY,
            "runAsNonRoot": True,
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
            **_profiles(values),
        },
        "volumeMounts": [
            WORK_MOUNT,
            {"name": "agents", "mountPath": AGENTS_FOLDER},
            runtime,
            *([shared] if template.share_with_sandbox else []),
        ],
    }


def _profiles(values: SandboxValues) -> Manifest:
    if values.profile == "unconfined":
        return {"seccompProfile": {"type": "Unconfined"}, "appArmorProfile": {"type": "Unconfined"}}
    named = {"seccompProfile": values.localhost.seccomp, "appArmorProfile": values.localhost.app_armor}
    return {
        field: {"type": "Localhost", "localhostProfile": name}
        for field, name in named.items()
        if name and values.profile == "localhost"
    }
