"""The plans `twenty`, `renewing` and `small` are in hack/cluster/values.yaml."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.cluster.agent import ok, refused
from tests.cluster.workspaces import BUSYBOX, epoch
from tests.waiting import eventually


def test_at_zero_the_executor_stops_and_the_window_renews_it(new_workspace):
    workspace = new_workspace(plan="renewing", start="OnDemand", image=BUSYBOX)
    workspace.await_condition("Ready", reason="Stopped")
    agent = workspace.agent()
    assert (agent.executor()["remaining_seconds"], workspace.pod_uids()) == (3, [])

    session = agent.start("sleep 300")
    stop_at = epoch(agent.executor()["stop_at"])
    ended = agent.finish(session)

    assert (ended["state"], ended["error"]) == ("lost", "executor_stopped")
    assert 0 <= time.time() - stop_at < 3
    refusal = agent.exec("true")
    renews_at = agent.executor()["budget"]["renews_at"]
    assert renews_at in refused(refusal, 409, "executor_not_ready")
    assert 0 < int(refusal.headers["Retry-After"]) <= 20
    assert renews_at in refused(agent.ask("executor.start"), 409, "executor_not_ready")
    workspace.await_condition("Ready", reason="BudgetUsed")
    listed = workspace.kubectl("get", "workspaces", workspace.name).split()
    assert listed[:7] == ["NAME", "PLAN", "STATE", "TIME", "LEFT", "OUTGOING", "IP"]
    assert listed[11:14] == ["renewing", "Stopped", "0s"]

    eventually(lambda: workspace.status()["timeLeft"] == "3s", every=0.5)
    assert time.time() >= epoch(renews_at) - 1
    assert workspace.pod_uids() == []
    assert agent.sh("echo again") == "again"


def test_nothing_gives_time_back(new_workspace):
    spec = {"plan": "solo", "start": "OnDemand", "image": BUSYBOX, "storage": {"whenDeleted": "Delete"}}
    workspace = new_workspace(**spec)

    def switch_plan_and_back():
        workspace.patch(plan="premium")
        workspace.await_condition("Ready", reason="PlanChanged")
        workspace.patch(plan="solo")

    def recreate():
        workspace.delete()
        workspace.apply(**spec)

    left, renewals = 3600, set()
    for disturb in [
        lambda: workspace.kubectl("delete", "pod", workspace.pod()["metadata"]["name"]),
        lambda: workspace.kubectl("delete", "executor", workspace.name, "--cascade=foreground"),
        lambda: workspace.agent().run("kill 1; sleep 9"),
        switch_plan_and_back,
        recreate,
        lambda: None,
    ]:
        agent = workspace.agent()
        agent.sh("sleep 1")
        executor = agent.executor()
        assert executor["remaining_seconds"] < left
        left = executor["remaining_seconds"]
        renewals.add(executor["budget"]["renews_at"])
        disturb()

    assert len(renewals) == 1


def test_time_off_and_setup_are_not_charged(new_workspace):
    workspace = new_workspace(plan="solo", image=BUSYBOX, setup="until [ -e go ]; do sleep 0.1; done")
    agent = workspace.agent()
    assert "executor.start" in refused(agent.exec("true"), 409, "executor_not_ready")
    workspace.scale(1)
    workspace.await_condition("Running", "False", "SettingUp")
    assert workspace.status()["timeLeft"] == "1h"

    began = time.time()
    workspace.kubectl("exec", workspace.pod()["metadata"]["name"], "--", "touch", "go")
    session = workspace.running().agent().start("sleep 300")
    workspace.patch(plan="pro")
    assert agent.finish(session)["error"] == "executor_stopped"
    workspace.await_condition("Ready", reason="PlanChanged")

    assert 0 < workspace.ledger()["windows"]["solo"]["usedSeconds"] < time.time() - began
    assert workspace.status()["timeLeft"] == "12h"


def test_a_workspace_over_its_plan_is_refused_with_the_reason(new_workspace):
    def refusal(workspace, reason):
        message = workspace.await_condition("Stalled", reason=reason)["message"]
        assert workspace.children("pods") == workspace.children("pvc") == []
        return message

    limited = "workspaces-quota"
    unknown, forbidden = new_workspace(plan="gold"), new_workspace(namespace=limited, plan="premium")
    large = new_workspace(namespace=limited, image=BUSYBOX, resources={"limits": {"memory": "2Gi"}})

    assert "gold" in refusal(unknown, "UnknownPlan")
    assert "free, small" in refusal(forbidden, "PlanNotAllowed")
    refused(forbidden.agent().exec("true"), 409, "executor_unavailable")
    assert "memory is 2Gi, and the plan small allows at most 1Gi" in refusal(large, "OverPlan")
    assert "at most 1Gi" in refused(large.agent().exec("true"), 409, "executor_not_ready")
    assert "at most 1Gi" in refused(large.agent().get("files/"), 409, "executor_not_ready")

    large.apply(image=BUSYBOX).running()
    assert large.pod()["spec"]["containers"][0]["resources"]["limits"]["memory"] == "1Gi"
    assert ok(large.agent().get("v1/me"))["limits"]["storage_bytes"] == 2 * 2**30


def test_fifty_calls_start_one_pod_and_all_run(new_workspace):
    workspace = new_workspace(plan="solo", start="OnDemand", image=BUSYBOX)
    agent = workspace.agent()
    workspace.await_condition("Ready", reason="Stopped")

    with ThreadPoolExecutor(50) as pool:
        hosts = list(pool.map(lambda n: agent.sh(f"echo {n} >>ran; sleep 0.2; hostname"), range(50)))

    assert set(hosts) == {workspace.pod()["metadata"]["name"]}
    assert sorted(map(int, agent.sh("cat ran").split())) == list(range(50))


def test_a_default_size_follows_the_volume_across_plans(new_workspace):
    workspace = new_workspace(plan="small", image=BUSYBOX).running()

    workspace.patch(egress={"fixedIP": True})
    workspace.await_condition("Running", "False", "OverPlan")
    ok(workspace.agent().put("files/still", content="works", timeout=10))

    workspace.patch(plan="premium", egress=None)
    workspace.await_condition("Ready", reason="PlanChanged")
    assert workspace.status()["limits"]["storage"] == "2Gi"
    assert workspace.agent().executor()["message"] == "The executor is off. A command starts it."
