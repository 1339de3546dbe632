"""What holds while the operator is away, and what its return changes."""

import json
import time
from datetime import UTC, datetime, timedelta

from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.kubectl import operator_down
from tests.cluster.workspaces import BUSYBOX, epoch
from tests.waiting import eventually


def test_commands_need_no_operator_and_its_return_restarts_nothing(workspace, agent):
    pod = workspace.pod()["metadata"]["uid"]
    with operator_down():
        session = agent.start("read line; echo $line")
    ok(agent.input(session, text="still here\n"))

    assert agent.finish(session)["output"] == "still here\n"
    assert workspace.pod()["metadata"]["uid"] == pod


def test_links_expire_with_the_operator_down_and_only_the_apis_are_cleared_away(workspace, request):
    def status_of(name):
        return cluster.get("sharelink", name)["status"]

    agent, stranger, declared = workspace.agent(), workspace.client(), f"{workspace.name}-declared"
    agent.sh("echo shared >report.txt")
    spec = {"workspace": workspace.name, "path": "report.txt"}
    cluster.apply(
        {
            "apiVersion": "execbay.dev/v1alpha1",
            "kind": "ShareLink",
            "metadata": {"name": declared},
            "spec": spec,
        }
    )
    request.addfinalizer(lambda: cluster.kubectl("delete", "sharelink", declared))
    made = ok(agent.post("v1/links", json={"path": "report.txt", "expires_in": 60}))
    urls = [eventually(lambda: status_of(declared).get("url")), made["url"]]
    with cluster.operator_down():
        expiry = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=3)
        for name in (declared, made["id"]):
            patch = json.dumps({"spec": {"expiresAt": expiry.isoformat()}})
            cluster.kubectl("patch", "sharelink", name, "--type=merge", "--patch", patch)

        eventually(lambda: [stranger.get(url).status_code for url in urls] == [404, 404])
        assert expiry <= datetime.now(UTC) < expiry + timedelta(seconds=2)

    eventually(lambda: status_of(declared)["state"] == "Expired")
    eventually(lambda: cluster.attempt("get", "sharelink", made["id"]).returncode)


def test_the_budget_holds_with_the_operator_down(new_workspace):
    workspace = new_workspace(plan="twenty", start="OnDemand", image=BUSYBOX)
    agent = workspace.agent()
    shell = agent.start("cat")
    stop_at, pod = workspace.status("executor")["stopAt"], workspace.pod()
    assert epoch(pod["status"]["startTime"]) + pod["spec"]["activeDeadlineSeconds"] == epoch(stop_at)

    with cluster.operator_down():
        assert agent.sh("echo served") == "served"
        served_at = []

        def is_refused():
            asked_at = time.time()
            if (reply := agent.exec("true")).is_success and reply.json()["state"] == "exited":
                served_at.append(asked_at)
            return not reply.is_success and reply

        assert "renews" in refused(eventually(is_refused, every=0.2), 409, "executor_not_ready")
        assert max(served_at) < epoch(stop_at) <= time.time()
        refused(agent.input(shell, text="more"), 409, "not_running")
        assert agent.read(shell)["error"] == "executor_stopped"
        assert agent.executor()["remaining_seconds"] == 0
        eventually(lambda: workspace.pod()["status"]["phase"] == "Failed", every=0.3)

    workspace.await_condition("Ready", reason="BudgetUsed")
    assert 19 <= workspace.ledger()["windows"]["twenty"]["usedSeconds"] <= 20


def test_a_status_is_rebuilt_and_a_restarted_operator_writes_nothing(new_workspace):
    def versions():
        objects = [workspace.get(), *workspace.children("executors,secrets,pvc")]
        return [each["metadata"]["resourceVersion"] for each in objects]

    workspace = new_workspace(image=BUSYBOX, setup="echo >>setups").running()
    for kind in ("executor", "workspace"):
        patch = '[{"op": "replace", "path": "/status", "value": {}}]'
        workspace.kubectl(
            "patch", kind, workspace.name, "--subresource=status", "--type=json", "--patch", patch
        )
    assert workspace.running().agent().sh("wc -l <setups") == "1"
    before = versions()

    with cluster.operator_down():
        witness = new_workspace(image=BUSYBOX)
        assert witness.get()["status"]["observedGeneration"] == -1
    witness.running()

    assert versions() == before
