"""An owner keeps a workspace off, with a kubeconfig. The console's buttons are tested with the console."""

import pytest

from tests.cluster import accounts
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.cli import as_owner, execbay
from tests.waiting import eventually


@pytest.fixture
def account():
    with accounts.made() as make:
        yield make.account(templates=[make.template()])


def test_no_call_starts_a_suspended_workspace_and_the_agent_is_told_why(account):
    name = account.create()["name"]
    agent, route = account.at(name), f"v1/workspaces/{name}"
    agent.sh("echo kept >file")
    spec = cluster.get("workspace", name)["spec"]

    as_owner("suspend", name, "--reason", "It deleted\na branch.")

    ask = {"capability": "executor.start", "reason": "Please."}
    eventually(lambda: ok(account.http.get(route))["state"] == "stopped")
    for reply in (
        agent.exec("true"),
        agent.post("v1/restart"),
        agent.post("v1/reset"),
        agent.post(f"api/v1/projects/{name}/access-requests", json=ask),
        account.http.post(f"{route}/start"),
    ):
        assert r"The reason: It deleted\na branch." in refused(reply, 409, "executor_not_ready")
    assert ok(account.http.get(route))["suspended"] is True
    assert cluster.get("workspace", name)["spec"] == spec

    cluster.kubectl("scale", f"executor/{name}", "--replicas=1")
    eventually(lambda: is_seen(name))
    assert "podName" not in cluster.get("executor", name)["status"]

    as_owner("resume", name)
    eventually(lambda: not ok(account.http.get(route))["suspended"])
    assert agent.sh("cat file") == "kept"


def is_seen(name):
    executor = cluster.get("executor", name)
    return executor["status"]["observedGeneration"] == executor["metadata"]["generation"]


def test_what_git_suspended_only_git_resumes_and_a_reason_is_bounded(new_workspace):
    workspace = new_workspace(suspend=True)
    workspace.await_condition("Ready", reason="Suspended")

    assert "spec.suspend" in execbay("resume", workspace.name).stderr
    assert "at most 200" in execbay("suspend", workspace.name, "--reason", "x" * 201).stderr
    assert "execbay.dev/suspended" not in cluster.get("executor", workspace.name)["metadata"].get(
        "annotations", {}
    )
