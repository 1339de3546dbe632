"""An owner's decision is in the audit trail once, with who made it."""

import json

from execbay_kube import managers
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok
from tests.cluster.cli import as_owner, set_password
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


def trail(workspace, message):
    selector = "--selector=app.kubernetes.io/component in (api, operator)"
    log = cluster.kubectl("logs", selector, "--all-containers", "--tail=-1", namespace="execbay")
    entries = (json.loads(line) for line in log.splitlines() if f'"workspaces/{workspace.name}"' in line)
    return [each for each in entries if each["message"] == message]


def test_each_decision_has_one_line(new_workspace):
    workspace = new_workspace(image=BUSYBOX, plan="solo")
    workspace.await_condition("Ready")
    set_password(workspace, "the owner's own", "--owner")
    agent, console = workspace.agent(), workspace.client(auth=("owner", "the owner's own"))
    me = "kubernetes:" + cluster.kubectl("auth", "whoami", "--output=jsonpath={.status.userInfo.username}")
    start = ok(agent.ask("executor.start"))["id"]
    grant, last = (ok(agent.ask("secrets.use", ref=f"vault://a/{name}"))["id"] for name in "bc")

    def decisions():
        lines = trail(workspace, "request.decision")
        assert all(each["who"] == (each["what"]["decided_by"] or "kubernetes") for each in lines)
        return [(each["what"]["id"], each["result"], each["what"]["decided_by"]) for each in lines]

    for name in (start, grant):
        assert console.post(f"console/requests/{name}/approve").status_code == 204
    eventually(lambda: {start, grant} <= {each[0] for each in decisions()}, every=0.5)
    executor = cluster.get("executor", workspace.name, "--show-managed-fields")
    assert managers.writer(executor, "replicas") == "owner"
    as_owner("deny", grant)
    # One pass at a time serves a workspace's requests, so a repeat would come before this line.
    cluster.kubectl(
        "patch", "accessrequest", last, "--type=merge", '--patch={"spec": {"decision": "Denied"}}'
    )
    expected = [
        (start, "approved", "owner"),
        (grant, "approved", "owner"),
        (grant, "denied", me),
        (last, "denied", None),
    ]
    eventually(lambda: {each[:2] for each in decisions()} == {each[:2] for each in expected}, every=0.5)

    assert sorted(decisions(), key=str) == sorted(expected, key=str)
    assert sorted(each["what"]["name"] for each in trail(workspace, "owner.action")) == sorted([start, grant])
