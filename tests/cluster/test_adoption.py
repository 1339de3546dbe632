"""Owners can be changed where that takes the right to delete, as on OpenShift and the local cluster."""

import json

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster.kubectl import NAMESPACE, RELEASE_NAMESPACE
from tests.cluster.network import needs_outside
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


def change_owner(component, *target, namespace=NAMESPACE):
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "another", "uid": "another"}
    patch = json.dumps({"metadata": {"ownerReferences": [owner]}})
    account = f"--as=system:serviceaccount:execbay:execbay-{component}"
    options = ["--type=merge", f"--patch={patch}", "--dry-run=server", account]
    return cluster.attempt("patch", *target, *options, namespace=namespace)


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return module_workspace(image=BUSYBOX, storage={"whenDeleted": "Delete"}).running()


@pytest.mark.parametrize("kind", ["executors", "pods", "secrets", "pvc"])
def test_what_has_lost_its_owner_is_adopted(workspace, kind):
    def owners():
        return {
            each["metadata"]["name"]: each["metadata"].get("ownerReferences")
            for each in workspace.children(kind)
        }

    before, patch = owners(), '--patch={"metadata": {"ownerReferences": null}}'
    assert before
    assert all(before.values())

    for name in before:
        workspace.kubectl("patch", kind, name, "--type=merge", patch)

    eventually(lambda: owners() == before)


@pytest.mark.parametrize("component", ["api", "operator"])
def test_records_can_follow_when_deleted(component):
    result = change_owner(component, "configmap", "kube-root-ca.crt")

    assert result.returncode == 0, result.stderr


@needs_outside
def test_the_local_cluster_demands_that_right(workspace):
    workspace.agent().jail("true")
    (job,) = workspace.children("executorjobs")

    assert "a resource you can't delete" in change_owner("api", "executorjob", job["metadata"]["name"]).stderr


def test_a_restored_lease_can_be_taken():
    result = change_owner("operator", "lease", "execbay-operator", namespace=RELEASE_NAMESPACE)

    assert result.returncode == 0, result.stderr
