"""Retries, the limits on commands and records, and who owns a handle."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.agent import ok, refused
from tests.cluster.kubectl import replica_urls


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return module_workspace(keys=[{"name": "agent"}, {"name": "other"}]).running()


def test_twenty_retries_across_both_replicas_run_the_command_once(workspace, agent):
    with replica_urls() as urls, ThreadPoolExecutor(20) as pool:
        callers = [workspace.client(url, agent.key) for url in urls * 10]
        command, headers = "echo ran >>runs; echo $RANDOM$RANDOM", {"Idempotency-Key": "k" * 128}
        replies = list(pool.map(lambda caller: ok(caller.exec(command, headers)), callers))

    assert len({(reply["id"], reply["output"], reply["offset"]) for reply in replies}) == 1
    assert agent.sh("cat runs") == "ran"


def test_an_idempotency_key_is_bound_to_its_body_and_its_credential(workspace, agent):
    headers = {"Idempotency-Key": "bound"}
    first = ok(agent.exec("echo one", headers, env={"A": "1", "B": "2"}))

    assert ok(agent.exec("echo one", headers, env={"B": "2", "A": "1"}, boot_id=first["boot_id"])) == first
    refused(agent.exec("echo two", headers), 409, "idempotency_conflict")
    assert ok(workspace.agent("other").exec("echo two", headers))["output"] == "two\n"


def test_a_refused_command_does_not_use_up_its_idempotency_key(agent):
    headers = {"Idempotency-Key": "later"}
    refused(agent.exec("pwd", headers, cwd="later"), 422, "invalid_request")
    agent.sh("mkdir later")

    assert ok(agent.exec("pwd", headers, cwd="later"))["output"] == "/workspace/later\n"


def test_16_commands_run_at_once(workspace, agent):
    sessions = [agent.start("sleep 300", headers={"Idempotency-Key": f"slot{n}"}) for n in range(16)]

    response = workspace.agent("other").exec("true")
    assert "16" in refused(response, 429, "too_many_commands")
    assert response.headers["Retry-After"] == "1"
    assert agent.start("sleep 300", headers={"Idempotency-Key": "slot0"})["id"] == sessions[0]["id"]

    agent.cancel(sessions.pop())
    assert agent.sh("echo room") == "room"
    for session in sessions:
        agent.cancel(session)


def test_64_records_are_kept_and_a_running_one_is_never_evicted(agent):
    running = agent.start("sleep 300")
    finished = [agent.run(f"echo {n}") for n in range(64)]

    listed = ok(agent.get("v1/sessions"))["sessions"]
    assert [each["id"] for each in listed] == [each["id"] for each in [running, *finished[1:]]]
    assert (listed[0]["command"], listed[0]["state"]) == ("sleep 300", "running")
    refused(agent.get(f"v1/sessions/{finished[0]['id']}"), 404, "session_not_found")
    assert agent.read(finished[1])["output"] == "1\n"
    agent.cancel(running)


def test_only_the_credential_that_started_a_command_can_continue_it(workspace, agent):
    session, other = agent.start("cat"), workspace.agent("other")

    refused(other.get(f"v1/sessions/{session['id']}"), 404, "session_not_found")
    refused(other.input(session, text="x"), 404, "session_not_found")
    refused(other.delete(f"v1/sessions/{session['id']}"), 404, "session_not_found")
    assert session["id"] not in other.get("v1/sessions").text
    assert agent.read(session)["state"] == "running"
    agent.cancel(session)
