"""The result of an ended command outlives its container."""

import base64

import pytest

from tests.cluster.agent import ok, refused
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

RECORDS = "/var/lib/execbay/commands"


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return module_workspace(image=BUSYBOX, keys=[{"name": "agent"}, {"name": "other"}]).running()


def test_a_result_is_read_after_an_idle_stop_without_starting_the_executor(new_workspace):
    workspace = new_workspace(image=BUSYBOX, idleTimeout="1s")
    agent = workspace.agent()
    first = ok(agent.exec("echo out; echo err >&2; exit 3", split=True))
    workspace.await_condition("Ready", reason="Idle")

    assert agent.read(first) == first
    assert (first["exit_code"], first["stdout"], first["stderr"]) == (3, "out\n", "err\n")
    assert agent.read(first, offset=4)["next_offset"] == 8
    refused(agent.get(f"v1/sessions/{first['id']}", params={"offset": 9}), 422, "invalid_request")
    assert ok(agent.delete(f"v1/sessions/{first['id']}"))["exit_code"] == 3
    refused(agent.input(first, text="x"), 409, "not_running")
    assert workspace.get("executor")["spec"]["replicas"] == 0


def test_a_stop_keeps_results_and_retries_and_only_loses_what_ran(workspace, agent):
    command, headers = "echo ran >>runs; echo $RANDOM", {"Idempotency-Key": "kept"}
    running = agent.start("echo begun; sleep 300")
    agent.await_output(running, "begun")
    large = agent.run("seq 1000000")
    expected = agent.finish(agent.read(large))["bytes"]
    ended = ok(agent.exec(command, headers))

    workspace.stop()
    now = agent.run("true")

    assert agent.read(ended) == ended
    again = agent.read(large)
    assert again["truncated"]
    assert agent.finish(again)["bytes"] == expected
    assert len(expected) == 4 * 2**20
    lost = agent.read(running)
    assert (lost["state"], lost["error"], lost["exit_code"]) == ("lost", "executor_stopped", None)
    assert base64.b64decode(lost["output_base64"]) == b"begun\n"

    assert ok(agent.exec(command, headers)) == ended
    assert ok(agent.exec(command, headers, boot_id=ended["boot_id"])) == ended
    refused(agent.exec("true", headers, boot_id=ended["boot_id"]), 409, "idempotency_conflict")
    assert agent.sh("cat runs") == "ran"

    listed = ok(agent.get("v1/sessions"))
    states = {each["id"]: (each["state"], each["boot_id"]) for each in listed["sessions"]}
    assert states[ended["id"]] == ("exited", ended["boot_id"])
    assert states[running["id"]] == ("lost", ended["boot_id"])
    assert states[now["id"]] == ("exited", listed["boot_id"])
    other = workspace.agent("other")
    assert ok(other.get("v1/sessions"))["sessions"] == []
    refused(other.get(f"v1/sessions/{ended['id']}"), 404, "session_not_found")


def test_a_result_reaches_the_volume_without_a_stop_also_after_its_folder_was_deleted(agent):
    ended = agent.run(command := f"rm -rf {RECORDS}; echo written")

    # Past its first line, a record has the command and then the output.
    expected = f"{command}written\n"
    eventually(lambda: agent.run(f"tail -n1 {RECORDS}/{ended['id']}")["output"] == expected, every=0.3)
