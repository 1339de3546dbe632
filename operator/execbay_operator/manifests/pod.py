"""An executor's pod. Its spec holds nothing particular to a workspace but the claims: `env`, `setup` and the
process limit travel over the stream."""

from typing import NamedTuple

from execbay_crds.executor import Executor
from execbay_crds.meta import GROUP, Manifest
from execbay_crds.mounts import Mount
from execbay_crds.quantity import amount, in_binary_units
from execbay_crds.system import RESET_ANNOTATION, SYSTEM_IMAGE_ANNOTATION
from execbay_crds.template import PodTemplate
from execbay_executor.protocol import image
from execbay_kube.pods import IMAGE_READER, SHELL, runtime_command
from execbay_operator.core.settings import Settings
from execbay_operator.manifests import gvisor, placement, runtime
from execbay_operator.manifests.common import fingerprint, metadata_for, pod_name_prefix
from execbay_operator.manifests.sandbox import DISK, WORK_MOUNT, build_sandbox, has_jails

TEMPLATE_ANNOTATION = f"{GROUP}/template"
PLAN_ANNOTATION = f"{GROUP}/plan"
# Set together with the pod's deadline.
STOP_AT_ANNOTATION = f"{GROUP}/stop-at"
# The sandbox's profile, or `refused` where admission would not have it, or this where there is no sandbox.
JAIL_ANNOTATION, NO_SANDBOX = f"{GROUP}/jail", "none"
# What the supervisor must still know in the next pod.
STATE_MOUNT = {"name": "files", "mountPath": "/var/lib/execbay", "subPath": "state"}
HOME_MOUNT = {"name": "files", "mountPath": "/root", "subPath": "root"}
# How long a pod may take to end, and one that must first save its system.
GRACE_SECONDS, SAVING_GRACE_SECONDS = 10, 60

_FINDINGS_MOUNT = {"name": "image", "mountPath": image.FINDINGS_FOLDER}
_ROOT_CONTEXT = {
    "runAsUser": 0,
    "runAsGroup": 0,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["NET_RAW"]},
}
# Lets ping work without NET_RAW.
_PING_SOCKETS = {"name": "net.ipv4.ping_group_range", "value": "0 2147483647"}


class Claims(NamedTuple):
    files: str | None
    # A pod without jails needs none.
    work: str | None
    # In place of both: how much of the node's disk the files may take.
    ephemeral_size: str | None = None
    # Whether an earlier pod has made both ready, so that this one need not install the runtime.
    have_runtime: bool = False


class System(NamedTuple):
    # In place of the template's: what the changes on the volume were made on.
    image: str | None = None
    is_kept: bool = False
    # The reset that the pod is made to carry out.
    reset: str | None = None


_AS_IN_THE_IMAGE = System()


def template_fingerprint(
    template: PodTemplate, settings: Settings, held: str | None = None, ephemeral_size: str | None = None
) -> str:
    """While a workspace is held to an image, asking for another changes nothing."""
    image_name = template.image or settings.workspace_image
    if held and image_name not in (held, image.name_of(held)):
        image_name = image.name_of(held)
        template = template.model_copy(update={"image": None if _is_ours(held, settings) else image_name})
    chosen = template.model_dump(include=set(PodTemplate.model_fields), exclude_none=True)
    added = placement.additions(template, settings.workspace_pods)
    return fingerprint(
        chosen, image_name, settings.image_pull_secrets, *filter(None, [added, ephemeral_size])
    )


def build_pod(
    executor: Executor,
    template: PodTemplate,
    plan: str,
    claims: Claims,
    settings: Settings,
    profile_refused: bool = False,
    system: System = _AS_IN_THE_IMAGE,
) -> Manifest:
    metadata = {
        **metadata_for(executor, owner=executor),
        "generateName": pod_name_prefix(executor.metadata.name, executor.metadata.uid),
        "annotations": {PLAN_ANNOTATION: plan},
    }
    return pod_for(metadata, template, claims, settings, profile_refused, system)


def pod_for(
    metadata: Manifest,
    template: PodTemplate,
    claims: Claims,
    settings: Settings,
    profile_refused: bool,
    system: System = _AS_IN_THE_IMAGE,
) -> Manifest:
    jail = "refused" if profile_refused else settings.sandbox.profile
    notes = {
        JAIL_ANNOTATION: NO_SANDBOX if template.sandbox is False else jail,
        "kubectl.kubernetes.io/default-container": SHELL,
    }
    made_for = {SYSTEM_IMAGE_ANNOTATION: system.image, RESET_ANNOTATION: system.reset}
    notes |= {name: note for name, note in made_for.items() if note}
    if profile_refused:
        settings = settings.model_copy(
            update={"sandbox": settings.sandbox.model_copy(update={"profile": "off"})}
        )
    return {
        "metadata": pod_metadata(
            {**metadata, "annotations": metadata["annotations"] | notes},
            template,
            settings,
            system.image,
            claims.ephemeral_size,
        ),
        "spec": build_pod_spec(template, claims, settings, system),
    }


def build_pod_spec(
    template: PodTemplate, claims: Claims, settings: Settings, system: System = _AS_IN_THE_IMAGE
) -> Manifest:
    if system.image and (template.image or not _is_ours(system.image, settings)):
        template = template.model_copy(update={"image": system.image})
    ours = runtime.mount(claims.have_runtime, settings)
    sandbox = build_sandbox(
        template, settings.sandbox, settings.workspace_image, settings.image_pull_policy, ours
    )
    common = pod_settings(template, settings)
    if system.is_kept:
        common["terminationGracePeriodSeconds"] = SAVING_GRACE_SECONDS
    # Sandboxed runtimes may refuse a pod that sets any sysctl.
    if not template.runtime_class_name:
        common["securityContext"]["sysctls"] = [_PING_SOCKETS]
    # What it holds counts as the container's memory, and outlasts the process that is killed for it.
    shared_memory = str(int(amount(template.resources.limits.memory)) // 2)
    on_node = _on_the_node(claims.ephemeral_size, template, settings)
    return {
        **common,
        "volumes": [
            _volume("files", claims.files, on_node),
            _volume("work", claims.work, on_node),
            {"name": runtime.SCRATCH_VOLUME, "emptyDir": {}},
            {"name": "agents", "emptyDir": {}},
            {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": shared_memory}},
            *([{"name": "image", "emptyDir": {}}] if template.image else []),
            *(
                {"name": name, "persistentVolumeClaim": {"claimName": each.claim, "readOnly": each.read_only}}
                for name, each in _mounts(template).items()
            ),
        ],
        "initContainers": [
            *([] if claims.have_runtime else [_installer(template, settings, on_node)]),
            *([_image_reader(template, ours)] if template.image else []),
        ],
        "containers": [
            _shell(template, settings, system.image, ours),
            *([] if template.sandbox is False else [sandbox]),
        ],
    }


def pod_metadata(
    own: Manifest,
    template: PodTemplate,
    settings: Settings,
    held: str | None = None,
    ephemeral_size: str | None = None,
) -> Manifest:
    """What every pod of a workspace has, around the metadata of its kind."""
    return {
        **own,
        "labels": placement.labels(template, settings.workspace_pods) | own["labels"],
        "annotations": {
            **placement.annotations(template, settings.workspace_pods),
            **own.get("annotations", {}),
            TEMPLATE_ANNOTATION: template_fingerprint(template, settings, held, ephemeral_size),
        },
    }


def pod_settings(template: PodTemplate, settings: Settings) -> Manifest:
    """What every pod of a workspace has, beside its volumes and containers."""
    pull_secrets = [*settings.image_pull_secrets, *(each.name for each in template.image_pull_secrets or [])]
    return {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": GRACE_SECONDS,
        # No fsGroup: it would rewrite the modes of the workspace's files at every start.
        "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
        "imagePullSecrets": [{"name": name} for name in dict.fromkeys(pull_secrets)],
        **({"runtimeClassName": template.runtime_class_name} if template.runtime_class_name else {}),
        **placement.scheduling(template, settings.workspace_pods),
    }


def _is_ours(name: str, settings: Settings) -> bool:
    """Whether it is the default image, of any release."""
    return image.repository_of(name) == image.repository_of(settings.workspace_image)


def _on_the_node(size: str | None, template: PodTemplate, settings: Settings) -> dict[str, str]:
    """The sizes of the volumes that an ephemeral workspace has in place of claims."""
    if size is None:
        return {}
    work = {"work": min(settings.sandbox.work_size, size, key=amount)}
    return {"files": size, **(work if has_jails(template, settings.sandbox) else {})}


def _volume(name: str, claim_name: str | None, on_node: dict[str, str]) -> Manifest:
    if claim_name:
        return {"name": name, "persistentVolumeClaim": {"claimName": claim_name}}
    if name in on_node:
        return {"name": name, "emptyDir": {"sizeLimit": on_node[name]}}
    return {"name": name, "emptyDir": {"medium": "Memory", "sizeLimit": "1Mi"}}


def _mounts(template: PodTemplate) -> dict[str, Mount]:
    return {f"mount-{position}": each for position, each in enumerate(template.mounts or [])}


def _installer(template: PodTemplate, settings: Settings, on_node: dict[str, str]) -> Manifest:
    # A pod is charged the larger of its init container and its others, so these add nothing.
    resources = _resources(template)
    if on_node:
        # Those volumes count against the pod's limit. Raising that here leaves each container's as it is.
        sizes = [template.resources.limits.ephemeral_storage, DISK, *on_node.values()]
        resources["limits"]["ephemeral-storage"] = in_binary_units(int(sum(map(amount, sizes))))
    return runtime.build_installer(resources, WORK_MOUNT, not on_node, settings)


def _image_reader(template: PodTemplate, runtime_mount: Manifest) -> Manifest:
    """Sees the image's own /root and WORKDIR, which `shell` can't. The default image has nothing there."""
    return {
        "name": IMAGE_READER,
        "image": template.image,
        "command": runtime_command("execbay_executor.image"),
        "resources": _resources(template),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": _ROOT_CONTEXT,
        "volumeMounts": [
            *(
                {**each, "mountPath": f"{image.VOLUME}/{each['subPath']}"}
                for each in (HOME_MOUNT, STATE_MOUNT)
            ),
            _FINDINGS_MOUNT,
            runtime_mount,
        ],
    }


def _shell(template: PodTemplate, settings: Settings, held: str | None, runtime_mount: Manifest) -> Manifest:
    return {
        "name": SHELL,
        "image": held or template.image or settings.workspace_image,
        **({} if template.image else {"imagePullPolicy": settings.image_pull_policy}),
        "command": runtime_command("execbay_executor"),
        "workingDir": "/workspace",
        "env": gvisor.LIMIT_VARIABLES,
        "resources": _resources(template, with_extended=True),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": _ROOT_CONTEXT | {"allowPrivilegeEscalation": bool(template.allow_sudo)},
        "volumeMounts": [
            {"name": "files", "mountPath": "/workspace", "subPath": "workspace"},
            HOME_MOUNT,
            STATE_MOUNT,
            runtime_mount,
            {"name": "shm", "mountPath": "/dev/shm"},
            *([{**_FINDINGS_MOUNT, "readOnly": True}] if template.image else []),
            *([{**WORK_MOUNT, "readOnly": True}] if template.share_with_sandbox else []),
            *([gvisor.TMP_ON_DISK_MOUNT] if template.runtime_class_name else []),
            *(
                {"name": name, "mountPath": each.path, "readOnly": each.read_only}
                for name, each in _mounts(template).items()
            ),
        ],
    }


def _resources(template: PodTemplate, with_extended: bool = False) -> Manifest:
    limits, requests = template.resources.limits.manifest(), template.resources.requests.manifest()
    extended = template.resources.limits.extended if with_extended else {}
    counts = {name: str(count) for name, count in extended.items()}
    return {
        "limits": {name: limits[name] for name in requests} | counts,
        "requests": {name: min(requests[name], limits[name], key=amount) for name in requests} | counts,
    }
