from execbay_crds.meta import GROUP, Manifest
from execbay_crds.workspace import Workspace
from execbay_operator.manifests.common import metadata_for

VOLUME_LABEL = f"{GROUP}/volume"
FILES = "files"
# What the claim was made for. Its spec does not tell, since Kubernetes fills in the default class.
REQUEST_ANNOTATION = f"{GROUP}/request"


def claim_owner(workspace: Workspace) -> Workspace | None:
    """Kubernetes deletes an owned claim with its Workspace, also while the operator is down."""
    return workspace if workspace.spec.storage.when_deleted == "Delete" else None


def storage_request(workspace: Workspace) -> str:
    storage = workspace.spec.storage
    return f"{storage.size} of {storage.storage_class_name or 'the default class'}"


def build_claim(workspace: Workspace) -> Manifest:
    storage = workspace.spec.storage
    return {
        "metadata": {
            **metadata_for(workspace, claim_owner(workspace), **{VOLUME_LABEL: FILES}),
            "generateName": f"{workspace.metadata.name}-",
            "annotations": {REQUEST_ANNOTATION: storage_request(workspace)},
        },
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": storage.size}},
            **({"storageClassName": storage.storage_class_name} if storage.storage_class_name else {}),
        },
    }
