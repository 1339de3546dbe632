"""Commands outlive the API and the operator, and say so when they did not outlive their container."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.agent import ok, refused
from tests.waiting import eventually


@pytest.mark.parametrize(
    "sabotage",
    ["pkill -9 python", "pkill -9 -f '[p]ython'", "kill -9 -1", "kill -9 1; kill -INT 1; kill -STOP 1"],
)
def test_the_next_command_works_after_killing_everything(agent, sabotage):
    first = agent.run(f"echo before; {sabotage}; echo after")

    assert (first["state"], first["output"]) == ("exited", "before\nafter\n")
    second = agent.run("echo next")
    assert (second["output"], second["boot_id"]) == ("next\n", first["boot_id"])


def test_a_workspace_whose_image_is_wrecked_still_answers(new_workspace):
    agent = new_workspace().running().agent()
    agent.sh("rm -rf /usr/bin/python* /usr/lib/python3*")

    assert "Read-only" in agent.run("rm -f /execbay/ld.so")["output"]
    agent.sh("kill -9 -1; true")
    assert agent.sh("echo alive") == "alive"


def test_after_a_container_restart_old_handles_are_lost_and_a_retry_does_not_run(new_workspace):
    agent = new_workspace(setup="echo >>/root/setups").running().agent()
    command, headers = "echo ran >>runs; sleep 300", {"Idempotency-Key": "once"}
    old = agent.start(command, headers=headers)
    eventually(lambda: agent.run("cat runs")["exit_code"] == 0)

    agent.exec("kill 1", wait=0)
    eventually(lambda: agent.run("true")["boot_id"] != old["boot_id"], 60)

    lost = agent.read(old, offset=5)
    assert (lost["state"], lost["error"], lost["exit_code"]) == ("lost", "container_restarted", None)
    assert lost["next_offset"] == lost["available_offset"]
    retry = agent.start(command, headers=headers, boot_id=old["boot_id"])
    assert (retry["state"], retry["id"]) == ("lost", old["id"])
    assert ok(agent.delete(f"v1/sessions/{old['id']}"))["state"] == "lost"
    assert "restarted" in refused(agent.input(old, text="x"), 409, "not_running")
    assert agent.sh("cat runs; wc -l </root/setups") == "ran\n2"


def test_a_stop_ends_a_waiting_read_and_says_why(new_workspace):
    workspace = new_workspace().running()
    agent = workspace.agent()
    session = agent.start("sleep 300")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(agent.finish, session)
        workspace.stop()

        assert (waiting.result()["state"], waiting.result()["error"]) == ("lost", "executor_stopped")
    assert agent.read(session)["error"] == "executor_stopped"
    assert ok(agent.get("v1/sessions")) == {"sessions": [], "boot_id": None}
    assert agent.sh("echo started again") == "started again"
    assert agent.read(session)["error"] == "executor_stopped"
