"""Kills and full disks at each stage of a snapshot, a restore and a fork."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from devenv.release import ENTER_SERVER_PROCESS
from execbay_crds.snapshot import RESTORE_ANNOTATION, RESTORED_ANNOTATION, Restore
from tests.cluster import kubectl as cluster
from tests.cluster import snapshots
from tests.cluster.agent import ok, refused
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.cluster.snapshots import SAVER, TREE, in_worker, restore, settled, shelf_of, stored_bytes, take
from tests.cluster.workspaces import assert_reported
from tests.waiting import eventually

LARGE = "head -c 120000000 /dev/urandom >large; mkdir -p /opt; echo tool >/opt/tool"
WORKER = "deployment/execbay-snapshots"
_READ = "$(awk '/^rchar/ {print $2}' io)"
_WRITTEN = "$(awk '/^wchar/ {print $2}' io)"


@pytest.fixture(scope="module")
def shared(module_workspace):
    return module_workspace(**SAVER).running()


@pytest.fixture
def workspace(shared):
    shared.agent().sh(f"rm -rf /workspace/* /opt; {LARGE}")
    with snapshots.clearing_up(shared):
        yield shared
    eventually(lambda: stored_bytes(shelf_of(shared)) == 0, every=0.3)


@pytest.fixture
def agent(workspace):
    return workspace.agent()


def signal_worker(name):
    in_worker(f"{ENTER_SERVER_PROCESS}; kill -{name} $p")


@contextlib.contextmanager
def midway(begin, counter, then="CONT"):
    """Runs the block while the worker stands still, 10 MB into the transfer that `begin` causes."""
    start = int(in_worker(f"{ENTER_SERVER_PROCESS}; echo {counter}"))
    wait = f"for i in $(seq 5000); do [ {counter} -gt {start + 10**7} ] && break; sleep 0.01; done"
    with ThreadPoolExecutor() as threads:
        stopping = threads.submit(
            in_worker, f"{ENTER_SERVER_PROCESS}; touch /dev/shm/armed; {wait}; kill -STOP $p; echo {counter}"
        )
        eventually(lambda: "armed" in in_worker("rm -v /dev/shm/armed 2>/dev/null; true"))
        call = threads.submit(begin)
        try:
            assert 10**7 < int(stopping.result()) - start < 10**8
            yield call
        finally:
            signal_worker(then)
    cluster.await_component("snapshots", 1)


def kill_pod(workspace):
    workspace.kubectl("delete", "pod", workspace.pod()["metadata"]["name"], "--grace-period=1")


def test_a_snapshot_outlasts_the_worker_the_api_and_the_operator(agent):
    expected = agent.sh(TREE)

    with cluster.operator_down(), midway(lambda: take(agent, wait=0), _WRITTEN, then="KILL") as call:
        snapshot = call.result()
        cluster.kill_api_pods()

    assert settled(agent, snapshot)["state"] == "ready"
    agent.sh("rm -r large /opt")
    ok(restore(agent, snapshot))
    assert agent.sh(TREE) == expected


def test_a_snapshot_whose_pod_dies_fails_and_keeps_no_bytes(workspace, agent):
    with midway(lambda: agent.post("v1/snapshots"), _WRITTEN) as call:
        kill_pod(workspace)

    assert "container ended" in refused(call.result(), 409, "snapshot_failed")
    assert [each["state"] for each in ok(agent.get("v1/snapshots"))["snapshots"]] == ["failed"]
    eventually(lambda: stored_bytes(shelf_of(workspace)) == 0, every=0.3)


@pytest.mark.parametrize("victim", ["worker", "pod", "servers"])
def test_a_restore_that_is_cut_leaves_the_workspace_as_it_was_and_is_then_finished(victim, workspace, agent):
    saved, snapshot = agent.sh(TREE), take(agent)
    agent.sh("rm -r large /opt; echo mine >later")

    def ask():
        with contextlib.suppress(httpx.TransportError):
            return restore(agent, snapshot, headers={"Idempotency-Key": victim})

    with contextlib.ExitStack() as outage, midway(ask, _READ, "KILL" if victim == "worker" else "CONT"):
        assert workspace.kubectl("exec", workspace.pod()["metadata"]["name"], "--", "ls") == "later\n"
        if victim == "pod":
            kill_pod(workspace)
        elif victim == "servers":
            outage.enter_context(cluster.operator_down())
            cluster.kill_api_pods()

    ok(ask())
    assert agent.sh(TREE) == saved


def test_a_restore_that_took_effect_unreported_is_not_done_again(workspace, agent):
    """The note is put back as a worker leaves it that dies before its last write."""
    snapshot, once = take(agent), {"Idempotency-Key": "unreported"}
    ok(restore(agent, snapshot, headers=once))
    agent.sh("echo mine >later")
    done = Restore.model_validate_json(
        workspace.get("executor")["metadata"]["annotations"][RESTORED_ANNOTATION]
    )
    note = done.model_copy(update={"begun": True, "replaced_pod": None}).note()

    workspace.kubectl(
        "annotate", f"executor/{workspace.name}", f"{RESTORE_ANNOTATION}={note}", f"{RESTORED_ANNOTATION}-"
    )

    ok(restore(agent, snapshot, headers=once))
    assert agent.sh("cat later") == "mine"


def test_without_a_worker_commands_run_a_snapshot_waits_and_a_restore_that_was_given_up_never_happens(
    workspace, agent
):
    def asked():
        return RESTORE_ANNOTATION in workspace.get("executor")["metadata"].get("annotations", {})

    first = take(agent)
    cluster.kubectl("scale", WORKER, "--replicas=0", namespace=RELEASE_NAMESPACE)
    try:
        eventually(
            lambda: not cluster.items("pods", "app.kubernetes.io/component=snapshots", RELEASE_NAMESPACE)
        )
        agent.sh("echo mine >later")
        waiting = agent.post("v1/snapshots", json={"wait": 0.2})
        with pytest.raises(httpx.ReadTimeout):
            agent.post(f"v1/snapshots/{first['name']}/restore", timeout=1)
        eventually(lambda: not asked())
    finally:
        cluster.kubectl("scale", WORKER, "--replicas=1", namespace=RELEASE_NAMESPACE)
        cluster.await_component("snapshots", 1)

    assert (waiting.status_code, waiting.json()["state"]) == (202, "pending")
    assert (settled(agent, waiting.json())["state"], agent.sh("cat later")) == ("ready", "mine")


def test_a_fork_whose_filling_is_cut_starts_whole(agent, new_workspace):
    saved, origin = agent.sh(TREE), {"from": {"snapshot": take(agent)["name"]}}

    with midway(lambda: new_workspace(**origin), _READ, then="KILL") as call:
        fork = call.result()
        assert fork.status()["state"] == "Starting"
        kill_pod(fork)

    assert fork.running().agent().sh(TREE) == saved


def test_a_volume_that_is_too_small_fails_a_restore_and_a_fork_with_the_cause(new_workspace):
    small = {"storageClassName": "bounded", "size": "32Mi"}
    with snapshots.clearing_up(new_workspace(**SAVER, storage=small)) as workspace:
        agent = workspace.agent()
        agent.sh("head -c 20000000 /dev/urandom >large")
        snapshot = take(agent)
        agent.sh("head -c 20000000 /dev/urandom >large")
        before = agent.sh(TREE)

        assert "as it was" in refused(restore(agent, snapshot), 507, "disk_full")

        assert agent.sh(TREE) == before
        agent.sh("cat /dev/zero >filling; true")
        assert take(agent)["state"] == "ready"
        fork = new_workspace(**{"from": {"snapshot": snapshot["name"]}}, storage={**small, "size": "8Mi"})
        assert_reported(fork, "SnapshotNotApplied", snapshot["name"])


def test_a_full_store_fails_a_snapshot_and_harms_no_other(workspace, agent):
    def use(volume):
        change = [{"op": "replace", "path": "/spec/template/spec/volumes/0", "value": volume}]
        cluster.kubectl(
            "patch", WORKER, "--type=json", "--patch", json.dumps(change), namespace=RELEASE_NAMESPACE
        )
        cluster.kubectl("rollout", "status", WORKER, namespace=RELEASE_NAMESPACE)

    (usual,) = cluster.get(WORKER, namespace=RELEASE_NAMESPACE)["spec"]["template"]["spec"]["volumes"]
    claim = {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "small-store"},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": "bounded",
            "resources": {"requests": {"storage": "16Mi"}},
        },
    }
    cluster.apply(claim, namespace=RELEASE_NAMESPACE)
    try:
        use({"name": "store", "persistentVolumeClaim": {"claimName": "small-store"}})
        agent.sh("mv large /dev/shm/; echo one >file")
        saved, first = agent.sh(TREE), take(agent)
        size = stored_bytes(shelf_of(workspace))
        agent.sh("mv /dev/shm/large .")

        assert "store is full" in refused(agent.post("v1/snapshots"), 507, "disk_full")

        eventually(lambda: stored_bytes(shelf_of(workspace)) == size, every=0.3)
        ok(restore(agent, first))
        assert (agent.sh(TREE), take(agent)["state"]) == (saved, "ready")
    finally:
        use(usual)
        cluster.kubectl("delete", "pvc", "small-store", "--wait=false", namespace=RELEASE_NAMESPACE)
