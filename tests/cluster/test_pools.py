"""A warm pod is given out once, and is then a workspace's pod like any other."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster import network
from tests.cluster.agent import printed
from tests.cluster.pools import pool_of_two
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


@pytest.fixture(scope="module")
def pool():
    with pool_of_two() as pool:
        yield pool


@pytest.fixture
def own_pool():
    with pool_of_two() as pool:
        yield pool


def cold_reason(workspace):
    return eventually(
        lambda: [each["reason"] for each in workspace.events() if "starts cold" in each["message"]]
    )


def test_each_pod_is_given_out_once_and_the_rest_start_cold(pool, new_workspace):
    warm = pool.full()
    spec = {
        "pool": pool.name,
        "image": BUSYBOX,
        "env": [{"name": "A", "value": "b"}],
        "setup": "echo $A >set-up",
    }

    with ThreadPoolExecutor() as threads:
        workspaces = list(threads.map(lambda _: new_workspace(**spec), range(3)))

    assert [workspace.agent().sh("ls; cat set-up") for workspace in workspaces] == ["set-up\nb"] * 3
    pods = {workspace.pod()["metadata"]["name"]: workspace for workspace in workspaces}
    (cold,) = pods.keys() - warm
    assert (len(pods), cold_reason(pods[cold])) == (3, ["PoolEmpty"])
    assert printed(pods[min(warm)].agent().jail("echo jailed")) == "jailed"
    assert pool.full().isdisjoint(pods)


def test_the_volume_becomes_the_workspaces_and_then_wins_over_the_pool(pool, new_workspace):
    warm, workspace = pool.full(), new_workspace(pool=pool.name, image=BUSYBOX)
    assert workspace.agent().sh("echo kept >file; hostname") in warm
    workspace.delete()
    eventually(lambda: workspace.children("pods") == [], every=0.3)
    waiting = pool.full()

    workspace.apply(pool=pool.name, image=BUSYBOX)

    assert (workspace.running().agent().sh("cat file"), cold_reason(workspace)) == (
        "kept",
        ["VolumeRetained"],
    )
    assert pool.full() == waiting


@network.needs_outside
def test_the_policy_and_the_deadline_come_before_the_first_command(pool, new_workspace):
    warm, dial = pool.full(), f"nc -w 1 {network.FAR} 22 </dev/null 2>/dev/null"
    assert cluster.attempt("exec", min(warm), "--", "sh", "-c", dial).stdout == ""
    closed = new_workspace(
        pool=pool.name, image=BUSYBOX, plan="twenty", start="OnDemand", egress={"allow": []}
    )
    opened = new_workspace(pool=pool.name, image=BUSYBOX)
    closed.await_condition("Ready", reason="Stopped")
    assert closed.children("pvc") == []

    assert closed.agent().run(f"hostname; {dial}")["output"].strip() in warm

    assert closed.pod()["spec"]["activeDeadlineSeconds"] > 0
    assert closed.ledger()["run"]["plan"] == "twenty"
    assert opened.agent().sh(f"wget -qO- http://{network.FAR}") == network.SHARED
    assert opened.pod()["metadata"]["name"] in warm


def test_another_template_or_a_missing_pool_says_why(pool, new_workspace):
    other = new_workspace(
        pool=pool.name, image=BUSYBOX, resources={"limits": {"cpu": 1}}, storage={"size": "1Gi"}
    )
    missing = new_workspace(pool="absent", image=BUSYBOX)

    assert (cold_reason(other), cold_reason(missing)) == (["PoolMismatch"], ["PoolNotFound"])
    assert any("resources, storage" in each["message"] for each in other.running().events())


def test_a_pool_follows_its_template_scales_and_leaves_what_it_gave(own_pool, new_workspace):
    pool = own_pool
    before, workspace = pool.full(), new_workspace(pool=pool.name, image=BUSYBOX).running()

    cluster.kubectl("scale", f"workspacepool/{pool.name}", "--replicas=1")
    assert len(pool.full()) == 1
    pool.apply(1, image="localhost/absent:1")
    cluster.kubectl("wait", f"workspacepool/{pool.name}", "--for=condition=Stalled", "--timeout=60s")
    cluster.kubectl("delete", "workspacepool", pool.name)

    eventually(lambda: pool.children("pods,pvc") == [], every=0.3)
    assert workspace.agent().sh("hostname") in before
    assert not any("deletionTimestamp" in each["metadata"] for each in workspace.children("pods,pvc"))
