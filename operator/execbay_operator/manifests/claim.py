from execbay_crds.meta import ACCOUNT_LABEL, GROUP, Manifest
from execbay_crds.plans import Terms
from execbay_crds.quantity import amount
from execbay_crds.workspace import Volume, Workspace
from execbay_operator.manifests.common import metadata_for
from execbay_operator.manifests.pod import PLAN_ANNOTATION

VOLUME_LABEL = f"{GROUP}/volume"
FILES, WORK = "files", "work"
# What the claim was made for. Its spec does not tell, since Kubernetes fills in the default class.
REQUEST_ANNOTATION = f"{GROUP}/request"


def build_claim(workspace: Workspace) -> Manifest:
    storage = workspace.spec.storage
    return claim_for(_metadata(workspace, FILES, "", storage.when_deleted == "Delete"), storage.size, storage)


def build_work_claim(terms: Terms, most: str) -> Manifest:
    storage = terms.workspace.spec.storage
    metadata = _metadata(
        terms.workspace, WORK, "work-", storage.when_deleted == "Delete" or not terms.plan.keep_work
    )
    return claim_for(
        {**metadata, "annotations": {PLAN_ANNOTATION: terms.name}}, work_size(storage, most), storage
    )


def work_size(files: Volume, most: str) -> str:
    return min(most, files.size, key=amount)


def claim_for(metadata: Manifest, size: str, volume: Volume) -> Manifest:
    storage_class = volume.storage_class_name
    request = {REQUEST_ANNOTATION: f"{size} of {storage_class or 'the default class'}"}
    return {
        "metadata": {**metadata, "annotations": request | metadata.get("annotations", {})},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": size}},
            **({"storageClassName": storage_class} if storage_class else {}),
        },
    }


def _metadata(workspace: Workspace, volume: str, infix: str, goes_with_it: bool) -> Manifest:
    # Kubernetes deletes an owned claim with its Workspace, also while the operator is down.
    account = workspace.spec.account
    labels = {VOLUME_LABEL: volume, **({ACCOUNT_LABEL: account} if account else {})}
    metadata = metadata_for(workspace, workspace if goes_with_it else None, **labels)
    return {**metadata, "generateName": f"{workspace.metadata.name}-{infix}"}
