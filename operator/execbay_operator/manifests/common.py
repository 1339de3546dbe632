import hashlib
import json

from execbay_crds.meta import WORKSPACE_LABEL, Manifest, Resource

MANAGED = {"app.kubernetes.io/managed-by": "execbay"}


def pod_labels(workspace: str) -> dict[str, str]:
    """The workspace's label alone would also select a team's own pods that carry it."""
    return {**MANAGED, WORKSPACE_LABEL: workspace}


def metadata_for(workspace: Resource, owner: Resource | None, **labels: str) -> Manifest:
    return {
        "namespace": workspace.metadata.namespace,
        "labels": {**pod_labels(workspace.metadata.name), **labels},
        "ownerReferences": [owner.as_owner()] if owner else [],
    }


def fingerprint(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
