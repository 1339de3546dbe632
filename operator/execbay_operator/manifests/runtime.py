"""How the supervisor's runtime gets into a pod: from an init container, or from the copy that an earlier
pod's init container has left on the files volume.

That copy is in a folder which no container can write but that init container, since all others mount only
other folders of the volume.
"""

from execbay_crds.meta import Manifest
from execbay_executor.protocol import image
from execbay_kube.pods import INSTALLER, RUNTIME_PATH
from execbay_operator.core.settings import Settings
from execbay_operator.manifests.common import fingerprint

SCRATCH_VOLUME = "supervisor"


def copy_name(settings: Settings) -> str | None:
    """None where each start must pull our image, whose name then says nothing about what it holds."""
    return None if settings.image_pull_policy == "Always" else fingerprint(settings.image)


def mount(is_kept: bool, settings: Settings) -> Manifest:
    """Read-only wherever the workspace's image runs: `sandbox` runs the same files, and holds secrets."""
    kept = {"name": "files", "subPath": f"runtime/{copy_name(settings)}"}
    return {**(kept if is_kept else {"name": SCRATCH_VOLUME}), "mountPath": RUNTIME_PATH, "readOnly": True}


def build_installer(resources: Manifest, work: Manifest, has_claim: bool, settings: Settings) -> Manifest:
    name = copy_name(settings) if has_claim else None
    return {
        "name": INSTALLER,
        "image": settings.image,
        "imagePullPolicy": settings.image_pull_policy,
        "command": ["sh", "/opt/install-runtime.sh", *([name] if name else [])],
        "resources": resources,
        "securityContext": {
            "runAsUser": 0,
            "runAsGroup": 0,
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"], "add": ["CHOWN"]},
        },
        "volumeMounts": [
            {"name": SCRATCH_VOLUME, "mountPath": RUNTIME_PATH},
            work,
            *([{"name": "files", "mountPath": image.VOLUME}] if name else []),
        ],
    }
