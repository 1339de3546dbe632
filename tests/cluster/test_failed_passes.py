"""When Kubernetes fails one of the operator's requests, a status says so."""

import secrets

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster.admission import broken_webhook
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

WORKSPACE_LABEL = "execbay.dev/workspace"
ISSUER = {"name": "key:agent", "identity": "gone"}


@pytest.fixture
def name():
    yield (name := f"test-{secrets.token_hex(4)}")
    kinds = "workspacepools,sharelinks,accessrequests,sshtargets"
    cluster.kubectl("delete", kinds, f"--selector=test={name}", "--wait=false")


def declare(kind, name, test, spec, labels=()):
    metadata = {"name": name, "labels": {"test": test, **dict(labels)}}
    cluster.apply({"apiVersion": "execbay.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})


def await_ready(kind, name, status, naming=""):
    def reached():
        conditions = cluster.get(kind, name)["status"].get("conditions", [])
        ready = next((each for each in conditions if each["type"] == "Ready"), {})
        assert ready.get("status") == status, ready
        assert naming in ready["message"]
        return ready

    return eventually(reached, every=0.3)


def test_a_workspace_names_a_broken_webhook_and_starts_once_that_has_gone(name, new_workspace):
    with broken_webhook(WORKSPACE_LABEL, name, ["pods"]) as webhook:
        workspace = new_workspace(name, image=BUSYBOX)

        for kind in ("workspace", "executor"):
            assert await_ready(kind, name, "False", webhook)["reason"] == "ReconcileFailed"
        assert webhook in workspace.conditions()["Running"]["message"]
        assert workspace.agent().get("v1/me").is_success
        (event,) = (each for each in workspace.events() if each["reason"] == "ReconcileFailed")
        assert webhook in event["message"]

    assert workspace.running().conditions()["Ready"]["status"] == "True"


def test_a_failure_that_commands_do_not_need_leaves_them_running(new_workspace):
    workspace = new_workspace(image=BUSYBOX).running()

    with broken_webhook(WORKSPACE_LABEL, workspace.name, ["secrets"]) as webhook:
        workspace.patch(keys=[{"name": "agent"}, {"name": "second"}])

        await_ready("workspace", workspace.name, "False", webhook)
        assert workspace.conditions()["Running"]["status"] == "True"
        assert workspace.agent().sh("echo served") == "served"

    await_ready("workspace", workspace.name, "True")


def test_a_pool_names_it(name):
    with broken_webhook("execbay.dev/pool", name, ["pods"]) as webhook:
        declare("WorkspacePool", name, name, {"size": 1, "template": {"image": BUSYBOX}})

        await_ready("workspacepool", name, "False", webhook)


def test_a_link_a_request_and_a_target_name_it_and_hold_up_no_other(name, new_workspace):
    workspace = new_workspace(name, plan="free")
    dead_link = {"path": "a", "issuer": ISSUER, "expiresAt": "2020-01-01T00:00:00Z"}
    request = {"capability": "executor.run", "requester": ISSUER, "expiresAt": "2999-01-01T00:00:00Z"}
    failing = {
        "ShareLink": dead_link,
        "AccessRequest": {**request, "decision": "Approved"},
        "SSHTarget": {"ref": "gone", "host": "a.test", "user": "a"},
    }
    resources = [f"{kind.lower()}s" for kind in failing]

    with broken_webhook("failing", name, resources, ["UPDATE", "DELETE"]) as webhook:
        for kind, spec in failing.items():
            labels = {"failing": name, "execbay.dev/source": "hosts"}
            declare(kind, f"{name}-a", name, {"workspace": workspace.name, **spec}, labels)
        declare("ShareLink", f"{name}-b", name, {"workspace": workspace.name, "path": "b"})

        for kind in failing:
            await_ready(kind, f"{name}-a", "False", webhook)
        await_ready("sharelink", f"{name}-b", "True")

    await_ready("accessrequest", f"{name}-a", "True")
