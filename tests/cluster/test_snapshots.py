"""Taking, restoring and deleting snapshots, through every door."""

import json
import os
from datetime import UTC, datetime

import pytest

import execbay
from execbay_crds.meta import rfc3339
from tests.cluster import cli, snapshots
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.snapshots import KEYS, SAVER, TREE, restore, shelf_of, stored_bytes, take
from tests.cluster.test_gitops import health, needs_lua
from tests.cluster.tools import Tools
from tests.waiting import eventually

MIB = 2**20


@pytest.fixture(scope="module")
def shared(module_workspace):
    return module_workspace(**{**SAVER, "keys": [*KEYS, {"name": "old"}]}).running()


@pytest.fixture
def workspace(shared):
    shared.agent().sh("rm -rf /workspace/* /opt")
    with snapshots.clearing_up(shared):
        yield shared
    eventually(lambda: stored_bytes(shelf_of(shared)) == 0, every=0.3)


@pytest.fixture
def agent(workspace):
    return workspace.agent()


def test_a_restore_takes_back_the_files_and_the_system_and_a_retry_does_nothing(agent):
    agent.sh("echo one >file; echo home >/root/note; mkdir /opt; echo tool >/opt/tool; ln -s file link")
    before, snapshot = agent.sh(TREE), take(agent, description="before <b>")
    agent.sh("echo two >file; touch later /etc/later; rm -r /opt /root/note")
    running, once = agent.start("sleep 600"), {"Idempotency-Key": "back"}

    restored = ok(restore(agent, snapshot, headers=once))

    assert (snapshot["state"], snapshot["description"], snapshot["bytes"] > 0) == (
        "ready",
        "before <b>",
        True,
    )
    assert (agent.sh(TREE), agent.run("test -e /etc/later")["exit_code"]) == (before, 1)
    assert (restored["state"], restored["boot_id"]) == ("running", agent.run("touch after")["boot_id"])
    assert agent.read(running)["state"] != "running"
    assert ok(restore(agent, snapshot, headers=once)) == restored
    assert agent.sh("ls after") == "after"


def test_bytes_are_stored_once_and_freed_with_the_last_snapshot_that_has_them(workspace, agent):
    agent.sh("head -c 12000000 /dev/urandom >large; echo one >small")
    first = take(agent)
    agent.sh("echo two >small")
    second, expected = take(agent), agent.sh(TREE)

    assert first["new_bytes"] == first["bytes"] > 11 * MIB
    assert second["new_bytes"] < MIB < 11 * MIB < second["bytes"]
    assert stored_bytes(shelf_of(workspace)) < 13 * MIB
    assert snapshots.names(agent) == [second["name"], first["name"]]

    both = stored_bytes(shelf_of(workspace))
    ok(agent.delete(f"v1/snapshots/{first['name']}"))
    eventually(lambda: stored_bytes(shelf_of(workspace)) < both, every=0.3)
    agent.sh("rm large")
    ok(restore(agent, second))
    assert agent.sh(TREE) == expected
    refused(restore(agent, first), 404, "snapshot_not_found")

    ok(agent.delete(f"v1/snapshots/{second['name']}"))
    eventually(lambda: stored_bytes(shelf_of(workspace)) == 0, every=0.3)


def test_a_damaged_piece_stops_a_restore_and_the_next_snapshot_mends_it(workspace, agent):
    agent.sh("head -c 3000000 /dev/urandom >large")
    snapshot, saved = take(agent), agent.sh(TREE)
    damage = "printf damage | dd of=$(ls -S | head -1) bs=1 seek=1000 conv=notrunc 2>&1"
    snapshots.in_worker(f"cd {shelf_of(workspace)}/pieces; {damage}")
    agent.sh("echo mine >later")
    before, boot = agent.sh(TREE), agent.run("true")["boot_id"]

    message = refused(restore(agent, snapshot), 409, "restore_failed")

    assert "does not match its digest" in message
    assert (agent.sh(TREE), agent.run("true")["boot_id"]) == (before, boot)
    agent.sh("rm later")
    take(agent)
    ok(restore(agent, snapshot))
    assert agent.sh(TREE) == saved


def test_a_stopped_workspace_is_saved_and_restored_and_stays_off(workspace, agent):
    agent.sh("echo one >file")
    workspace.stop()

    snapshot = take(agent)
    ok(agent.put("files/file", content=b"two"))
    restored = ok(restore(agent, snapshot))

    assert (restored["state"], restored["boot_id"], workspace.status()["state"]) == (
        "stopped",
        None,
        "Stopped",
    )
    assert (agent.get("files/file").text, agent.sh("cat file")) == ("one\n", "one")


def test_only_a_key_that_lists_the_permission_has_it_and_only_for_its_workspace(
    workspace, agent, new_workspace
):
    snapshot, old = take(agent), workspace.agent("old")
    other = new_workspace(**SAVER, start="OnApproval").agent()
    route = f"v1/snapshots/{snapshot['name']}"
    calls = [("GET", route), ("DELETE", route), ("POST", f"{route}/restore")]

    for method, path in [("POST", "v1/snapshots"), ("GET", "v1/snapshots"), *calls]:
        assert "snapshots" in refused(old.request(method, path), 403, "forbidden")
    absent = refused(other.get("v1/snapshots/absent"), 404, "snapshot_not_found")
    for method, path in calls:
        assert refused(other.request(method, path), 404, "snapshot_not_found") == absent
    assert (snapshots.names(other), snapshots.names(agent)) == ([], [snapshot["name"]])


def test_a_retry_takes_one_and_an_expired_one_goes_with_its_bytes(workspace, agent):
    def post(**body):
        return agent.post("v1/snapshots", json=body, headers={"Idempotency-Key": "once"})

    agent.sh("echo one >file")
    first = post(wait=0, expires_in=6)

    assert (first.status_code, first.json()["state"] in ("pending", "taking")) == (201, True)
    assert ok(post(expires_in=6))["state"] == "ready"
    assert snapshots.names(agent) == [first.json()["name"]]
    refused(post(description="other"), 409, "idempotency_conflict")
    eventually(lambda: snapshots.names(agent) == [] and stored_bytes(shelf_of(workspace)) == 0, every=0.3)


@needs_lua
def test_a_declared_one_comes_back_from_a_backup_and_is_never_deleted_for_its_owner(workspace, agent):
    name, waiting = f"{workspace.name}-declared", f"{workspace.name}-waiting"
    agent.sh("echo one >file")
    snapshots.declare(waiting, workspace="absent")
    snapshots.declare(name, workspace=workspace.name)
    status = snapshots.await_state(name, "Ready")
    snapshots.await_state(waiting, "Pending")
    assert [health("WorkspaceSnapshot", each) for each in (name, waiting)] == ["Healthy", "Progressing"]
    cluster.kubectl("delete", "workspacesnapshot", waiting)
    refused(agent.delete(f"v1/snapshots/{name}"), 409, "snapshot_declared")
    moved = cluster.attempt(
        "patch", "wsnap", name, "--type=merge", '--patch={"spec": {"workspace": "other"}}'
    )
    assert "can't be changed" in moved.stderr

    agent.sh("echo two >file")
    cluster.kubectl(
        "patch", "wsnap", name, "--subresource=status", "--type=merge", '--patch={"status": null}'
    )
    recalled = snapshots.await_state(name, "Ready")
    assert [recalled[each] for each in ("takenAt", "bytes")] == [
        status[each] for each in ("takenAt", "bytes")
    ]

    snapshots.declare(name, workspace=workspace.name, expiresAt=rfc3339(datetime.now(UTC)))
    snapshots.await_state(name, "Expired")
    eventually(lambda: stored_bytes(shelf_of(workspace)) == 0, every=0.3)
    assert health("WorkspaceSnapshot", name) == "Healthy"
    refused(restore(agent, {"name": name}), 409, "snapshot_not_ready")


def test_the_sdk_the_command_and_mcp_save_and_go_back(workspace, agent):
    def command(*words):
        variables = dict(zip(("EXECBAY_URL", "EXECBAY_KEY"), workspace.credentials(), strict=True))
        result = cli.execbay("snapshot", *words, env=os.environ | variables)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    tools = Tools(agent)
    with execbay.Client(*workspace.credentials()) as client:
        client.run("echo sdk >file")
        by_sdk = client.snapshots.create("sdk")
        assert client.snapshots.get(by_sdk).description == "sdk"
        client.run("echo command >file")
        by_command = command("-m", "command")
        client.run("echo mcp >file")
        by_mcp = tools.call("snapshot_create", description="mcp")["name"]

        listed = json.loads(command("--list", "--json"))
        assert [each["description"] for each in listed] == ["mcp", "command", "sdk"]
        assert tools.call("snapshot_list")["snapshots"] == listed
        client.snapshots.restore(by_sdk)
        assert client.run("cat file").output == "sdk\n"
        command("--restore", by_command)
        assert client.run("cat file").output == "command\n"
        tools.call("snapshot_restore", name=by_mcp)
        assert client.run("cat file").output == "mcp\n"

        client.snapshots.delete(by_sdk)
        command("--delete", by_command)
        tools.call("snapshot_delete", name=by_mcp)
        eventually(lambda: client.snapshots.list() == [])
