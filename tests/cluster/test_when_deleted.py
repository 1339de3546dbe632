"""Pins, counted uses and the accepted Hosts table stay or go with the files, by the latest `whenDeleted`."""

import asyncio

import pytest

from execbay_crds.hosts import Hosts
from execbay_crds.workspace import Workspace
from execbay_kube import owner, records
from tests.cluster import kubectl as cluster
from tests.cluster.admission import broken_webhook
from tests.cluster.in_process import connected
from tests.waiting import eventually


def with_records(workspace):
    async def write():
        found = Workspace.model_validate(workspace.get())
        async with connected() as client:
            await records.change(client, found, lambda old: old.model_copy(update={"uses": {"a": {"b": 1}}}))
            await owner.accept_hosts(client, found, Hosts())

    workspace.await_condition("Ready")
    asyncio.run(write())
    return workspace


def kept(workspace):
    children = workspace.children("configmaps,pvc")
    return sorted(each["metadata"]["name"].partition(".")[2] or "files" for each in children)


def delete_and_await_collection(workspace):
    workspace.kubectl("delete", "workspace", workspace.name, "--cascade=foreground")


@pytest.mark.parametrize(
    ("before", "after", "left"),
    [("Delete", "Retain", ["files", "hosts", "records"]), ("Retain", "Delete", [])],
)
def test_a_change_reaches_what_was_stored_before_it(new_workspace, before, after, left):
    workspace = with_records(new_workspace(plan="free", storage={"whenDeleted": before}))

    workspace.patch(storage={"whenDeleted": after})
    workspace.await_condition("Ready")
    delete_and_await_collection(workspace)

    eventually(lambda: kept(workspace) == left, every=0.3)
    assert not any(each["metadata"].get("ownerReferences") for each in workspace.children("configmaps,pvc"))


def test_a_deletion_that_overtakes_the_change_to_retain_is_refused(new_workspace):
    workspace = with_records(new_workspace(plan="free", storage={"whenDeleted": "Delete"}))

    # It holds the operator back, as if that were busy or down.
    with broken_webhook("execbay.dev/workspace", workspace.name, ["configmaps"], ["UPDATE"]):
        workspace.patch(storage={"whenDeleted": "Retain"})
        assert "would delete its files" in cluster.attempt("delete", "workspace", workspace.name).stderr

    workspace.kubectl("wait", f"workspace/{workspace.name}", "--for=jsonpath={.status.whenDeleted}=Retain")
    delete_and_await_collection(workspace)
    assert kept(workspace) == ["files", "hosts", "records"]


def test_a_configmap_of_the_teams_own_is_not_taken_along(new_workspace):
    workspace = with_records(new_workspace(plan="free"))
    metadata = {"name": f"{workspace.name}.theirs", "labels": {"execbay.dev/workspace": workspace.name}}
    cluster.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})

    workspace.patch(storage={"whenDeleted": "Delete"})
    workspace.await_condition("Ready")
    delete_and_await_collection(workspace)

    eventually(lambda: kept(workspace) == ["theirs"], every=0.3)
