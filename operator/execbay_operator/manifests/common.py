import hashlib
import json

from execbay_crds.meta import GROUP, WORKSPACE_LABEL, Manifest, Resource

MANAGED = {"app.kubernetes.io/managed-by": "execbay"}
# Why the operator turned an Executor off.
STOPPED_ANNOTATION = f"{GROUP}/stopped-for"
# Kubernetes cuts a longer generateName.
_LONGEST_PREFIX = 58


def pod_labels(workspace: str) -> dict[str, str]:
    """The workspace's label alone would also select a team's own pods that carry it."""
    return {**MANAGED, WORKSPACE_LABEL: workspace}


def metadata_for(workspace: Resource, owner: Resource | None, **labels: str) -> Manifest:
    return {
        "namespace": workspace.metadata.namespace,
        "labels": {**pod_labels(workspace.metadata.name), **labels},
        "ownerReferences": [owner.as_owner()] if owner else [],
    }


def pod_name_prefix(label: str, owner: str) -> str:
    """The start of a pod's name, whose rest must have no dash. Nobody may be able to choose `owner`.

    The network policy agent of Amazon's VPC CNI gives one set of rules to all pods whose names are equal up
    to the last dash.
    """
    suffix = f"-{fingerprint(owner)[:10]}-"
    return label[: _LONGEST_PREFIX - len(suffix)].rstrip("-.") + suffix


def fingerprint(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
