from execbay_crds.meta import GROUP, Manifest
from execbay_crds.plans import Terms
from execbay_crds.quantity import amount
from execbay_crds.workspace import Workspace
from execbay_operator.manifests.common import metadata_for
from execbay_operator.manifests.pod import PLAN_ANNOTATION

VOLUME_LABEL = f"{GROUP}/volume"
FILES, WORK = "files", "work"
# What the claim was made for. Its spec does not tell, since Kubernetes fills in the default class.
REQUEST_ANNOTATION = f"{GROUP}/request"


def build_claim(workspace: Workspace) -> Manifest:
    storage = workspace.spec.storage
    return _claim(workspace, FILES, "", storage.size, storage.when_deleted == "Delete", {})


def build_work_claim(terms: Terms, most: str) -> Manifest:
    storage = terms.workspace.spec.storage
    goes_with_it = storage.when_deleted == "Delete" or not terms.plan.keep_work
    size = min(most, storage.size, key=amount)
    return _claim(terms.workspace, WORK, "work-", size, goes_with_it, {PLAN_ANNOTATION: terms.name})


def _claim(
    workspace: Workspace, volume: str, infix: str, size: str, goes_with_it: bool, notes: dict[str, str]
) -> Manifest:
    storage_class = workspace.spec.storage.storage_class_name
    return {
        "metadata": {
            # Kubernetes deletes an owned claim with its Workspace, also while the operator is down.
            **metadata_for(workspace, workspace if goes_with_it else None, **{VOLUME_LABEL: volume}),
            "generateName": f"{workspace.metadata.name}-{infix}",
            "annotations": {REQUEST_ANNOTATION: f"{size} of {storage_class or 'the default class'}", **notes},
        },
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": size}},
            **({"storageClassName": storage_class} if storage_class else {}),
        },
    }
