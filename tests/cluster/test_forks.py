"""Workspaces and pools that start from a snapshot."""

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster import snapshots
from tests.cluster.agent import ok, refused
from tests.cluster.pools import Pool
from tests.cluster.snapshots import KEYS, SAVER, TREE, take
from tests.cluster.workspaces import BUSYBOX, assert_reported
from tests.waiting import eventually

PREPARE = "echo one >file; echo home >/root/note; mkdir -p /opt; echo tool >/opt/tool"


@pytest.fixture(scope="module")
def prepared(module_workspace):
    """A snapshot whose workspace is gone, the spec that names it, its tree, and that workspace's key."""
    with snapshots.clearing_up(module_workspace(**SAVER)) as source:
        agent = source.running().agent()
        agent.sh(PREPARE)
        tree, snapshot = agent.sh(TREE), take(agent)
        source.delete()
        yield {"from": {"snapshot": snapshot["name"]}}, tree, agent.key


def test_a_fork_has_the_image_the_files_and_keys_of_its_own_and_is_filled_once(prepared, new_workspace):
    origin, tree, key = prepared
    fork = new_workspace(**origin, keys=KEYS, setup="cat file >>/tmp/seen-by-setup")
    agent, route = fork.agent(), f"v1/snapshots/{origin['from']['snapshot']}"

    assert (agent.sh(TREE), agent.sh("cat /tmp/seen-by-setup; ls /bin/busybox")) == (
        tree,
        "one\n/bin/busybox",
    )
    assert fork.conditions()["FromSnapshot"]["status"] == "True"
    refused(fork.client(key=key).get("v1/me"), 401, "unauthorized")
    refused(agent.delete(route), 403, "forbidden")
    agent.sh("echo two >file")
    fork.stop()
    assert agent.sh("cat file /opt/tool; ls /bin/busybox") == "two\ntool\n/bin/busybox"
    ok(agent.post(f"{route}/restore"))
    assert agent.sh(TREE) == tree


def test_a_missing_snapshot_is_named_and_files_wait_for_the_filling(prepared, new_workspace):
    fork = new_workspace(**{"from": {"snapshot": "absent"}}, start="OnApproval")
    assert_reported(fork, "SnapshotUnusable", "absent")
    assert fork.children("pods,pvc") == []

    fork.patch(**prepared[0])

    fork.await_condition("Ready", reason="Stopped")
    assert fork.agent().get("files/file").text == "one\n"


def test_a_retained_volume_wins_over_the_snapshot(prepared, new_workspace):
    workspace = new_workspace(image=BUSYBOX)
    workspace.agent().sh("echo mine >file")
    workspace.delete()
    eventually(lambda: workspace.children("pods") == [], every=0.3)

    workspace.apply(image=BUSYBOX, **prepared[0])

    workspace.await_condition("FromSnapshot", "False", "VolumeRetained")
    assert workspace.running().agent().sh("cat file") == "mine"


def test_a_pool_keeps_prepared_workspaces_warm(prepared, new_workspace):
    origin, tree, _ = prepared
    pool = Pool()
    try:
        pool.apply(1, **{"from": {"snapshot": "absent"}})
        cluster.kubectl("wait", f"workspacepool/{pool.name}", "--for=condition=Stalled", "--timeout=60s")
        pool.apply(1, **origin)
        warm = pool.full()

        agent = new_workspace(pool=pool.name, image=BUSYBOX, **origin).agent()

        assert ({agent.sh("hostname")}, agent.sh(TREE)) == (warm, tree)
        assert new_workspace(pool=pool.name, image=BUSYBOX).agent().sh("ls") == ""
    finally:
        cluster.kubectl("delete", "workspacepool", pool.name, "--ignore-not-found")
