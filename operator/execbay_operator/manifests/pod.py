"""An executor's pod. Its spec holds nothing particular to a workspace but the claim: `env`, `setup` and the
process limit travel over the stream."""

from execbay_crds.executor import Executor
from execbay_crds.meta import GROUP, Manifest
from execbay_crds.quantity import amount
from execbay_crds.template import PodTemplate
from execbay_kube.pods import IMAGE_RUNTIME_PATH, INSTALLER, RUNTIME_PATH, SHELL, runtime_command
from execbay_operator.manifests.common import fingerprint, metadata_for
from execbay_operator.settings import Settings

TEMPLATE_ANNOTATION = f"{GROUP}/template"
PLAN_ANNOTATION = f"{GROUP}/plan"
# Set together with the pod's deadline.
STOP_AT_ANNOTATION = f"{GROUP}/stop-at"


def template_fingerprint(template: PodTemplate, settings: Settings) -> str:
    chosen = template.model_dump(include=set(PodTemplate.model_fields), exclude_none=True)
    return fingerprint(chosen, template.image or settings.workspace_image, settings.image_pull_secrets)


def build_pod(
    executor: Executor, template: PodTemplate, plan: str, claim_name: str, settings: Settings
) -> Manifest:
    return {
        "metadata": {
            **metadata_for(executor, owner=executor),
            "generateName": f"{executor.metadata.name}-",
            "annotations": {
                TEMPLATE_ANNOTATION: template_fingerprint(template, settings),
                PLAN_ANNOTATION: plan,
                "kubectl.kubernetes.io/default-container": SHELL,
            },
        },
        "spec": build_pod_spec(template, claim_name, settings),
    }


def build_pod_spec(template: PodTemplate, claim_name: str, settings: Settings) -> Manifest:
    return {
        **pod_settings(template, settings),
        "volumes": [
            {"name": "files", "persistentVolumeClaim": {"claimName": claim_name}},
            {"name": "supervisor", "emptyDir": {}},
        ],
        "initContainers": [_installer(template, settings)],
        "containers": [_shell(template, settings)],
    }


def pod_settings(template: PodTemplate, settings: Settings) -> Manifest:
    """What every pod of a workspace has, beside its volumes and containers."""
    chosen = template.manifest()
    pull_secrets = [*settings.image_pull_secrets, *(each.name for each in template.image_pull_secrets or [])]
    return {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": 10,
        # No fsGroup: it would rewrite the modes of the workspace's files at every start.
        "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
        "imagePullSecrets": [{"name": name} for name in dict.fromkeys(pull_secrets)],
        **{
            name: chosen[name]
            for name in ("nodeSelector", "tolerations", "runtimeClassName")
            if name in chosen
        },
    }


def _installer(template: PodTemplate, settings: Settings) -> Manifest:
    return {
        "name": INSTALLER,
        "image": settings.image,
        "imagePullPolicy": settings.image_pull_policy,
        "command": ["cp", "-R", f"{IMAGE_RUNTIME_PATH}/.", f"{RUNTIME_PATH}/"],
        # A pod is charged the larger of its init container and its others, so this adds nothing.
        "resources": _resources(template),
        "securityContext": {
            "runAsNonRoot": True,
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [{"name": "supervisor", "mountPath": RUNTIME_PATH}],
    }


def _shell(template: PodTemplate, settings: Settings) -> Manifest:
    return {
        "name": SHELL,
        "image": template.image or settings.workspace_image,
        **({} if template.image else {"imagePullPolicy": settings.image_pull_policy}),
        "command": runtime_command("execbay_executor"),
        "workingDir": "/workspace",
        "resources": _resources(template),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "runAsUser": 0,
            "runAsGroup": 0,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["NET_RAW"]},
        },
        "volumeMounts": [
            {"name": "files", "mountPath": "/workspace", "subPath": "workspace"},
            {"name": "files", "mountPath": "/root", "subPath": "root"},
            {"name": "supervisor", "mountPath": RUNTIME_PATH, "readOnly": True},
        ],
    }


def _resources(template: PodTemplate) -> Manifest:
    limits, requests = template.resources.limits.manifest(), template.resources.requests.manifest()
    return {
        "limits": limits,
        "requests": {name: min(requests[name], limits[name], key=amount) for name in limits},
    }
