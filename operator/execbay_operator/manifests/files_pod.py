"""The small pod that serves a workspace's files while its executor is off. It runs no commands."""

from execbay_crds.executor import Executor
from execbay_crds.meta import Manifest
from execbay_crds.template import PodTemplate
from execbay_kube.pods import FILES_CONTAINER, runtime_command
from execbay_operator.core.settings import Settings
from execbay_operator.manifests.common import metadata_for, pod_name_prefix
from execbay_operator.manifests.pod import HOME_MOUNT, STATE_MOUNT, pod_metadata, pod_settings

# To reach any user's file and keep its owner and mode, and to restore devices and files with capabilities.
_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "MKNOD", "SETFCAP"]


def build_files_pod(
    executor: Executor, template: PodTemplate, claim_name: str, settings: Settings, held: str | None = None
) -> Manifest:
    metadata = {
        **metadata_for(executor, owner=executor),
        "generateName": pod_name_prefix(f"{executor.metadata.name}-files", executor.metadata.uid),
    }
    return {
        "metadata": pod_metadata(metadata, template, settings, held),
        "spec": {
            **pod_settings(template, settings),
            "volumes": [{"name": "files", "persistentVolumeClaim": {"claimName": claim_name}}],
            "containers": [_container(settings)],
        },
    }


def _container(settings: Settings) -> Manifest:
    return {
        "name": FILES_CONTAINER,
        "image": settings.image,
        "imagePullPolicy": settings.image_pull_policy,
        "command": [*runtime_command("execbay_executor", files_only=True), "--files-only"],
        "resources": {
            "limits": {"cpu": "1", "memory": "384Mi", "ephemeral-storage": "128Mi"},
            "requests": {"cpu": "10m", "memory": "48Mi", "ephemeral-storage": "16Mi"},
        },
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "runAsUser": 0,
            "runAsGroup": 0,
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"], "add": _CAPABILITIES},
        },
        "volumeMounts": [
            {"name": "files", "mountPath": "/workspace", "subPath": "workspace"},
            HOME_MOUNT,
            STATE_MOUNT,
        ],
    }
