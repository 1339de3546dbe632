"""Jobs are listed, cancelled and followed through any replica, and one that never ran costs no use."""

import contextlib
import json
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from execbay import Client, JobFailedError
from tests.cluster import kubectl as cluster
from tests.cluster import network, vault
from tests.cluster.admission import broken_webhook
from tests.cluster.agent import failed, ok, printed, refused
from tests.cluster.cli import as_owner, execbay, set_password
from tests.cluster.ssh_login import Login
from tests.cluster.vault import BASTION
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

TOKEN = "the value of the token"


@pytest.fixture(scope="module")
def refs(store):
    return store(token=TOKEN, counted="the counted value")


def spec_with(refs):
    spec = vault.granted([refs.token, refs.counted])
    spec["keys"][0]["secrets"][1]["maxUses"] = 1000
    spec["keys"].append({"name": "other"})
    return spec


@pytest.fixture(scope="module")
def workspace(module_workspace, refs):
    return module_workspace(image=BUSYBOX, start="OnDemand", **spec_with(refs)).running()


@pytest.fixture(scope="module")
def replicas(workspace):
    with cluster.replica_urls() as urls:
        key = workspace.credentials()[1]
        yield [workspace.client(f"{url}/w/workspaces/{workspace.name}", key) for url in urls]


def route(agent, job):
    return f"{agent.project}/executor/jobs/{job['job_id']}"


def cancel(agent, job):
    return ok(agent.delete(route(agent, job)))


def listed(agent):
    return ok(agent.get(f"{agent.project}/executor/jobs"))["jobs"]


def uses_left(agent, ref):
    return next(each["uses_left"] for each in ok(agent.get("v1/me"))["secrets"] if each["ref"] == ref)


def read_up_to(agent, job, offset, ending):
    """What follows `offset`, and the page that had its end."""
    text = ""
    while not text.endswith(ending):
        page = agent.job(job, offset=offset, wait=30)
        assert page["output"], page
        text, offset = text + page["output"], page["next_offset"]
    return text, page


@contextlib.contextmanager
def every_turn_taken(agent):
    jobs = [agent.jail("sleep 295", wait=0) for _ in range(8)]
    try:
        yield
    finally:
        for job in jobs:
            agent.delete(route(agent, job))


def test_the_list_has_your_own_jobs_with_the_newest_first(workspace, replicas):
    first, second = replicas
    theirs = workspace.agent("other").jail("true")
    made = [first.jail(f"echo {number} {TOKEN}") for number in range(3)]

    jobs = listed(second)

    assert [(each["job_id"], each["command"], each["status"]) for each in jobs[:3]] == [
        (made[number]["job_id"], f"echo {number} ***", "done") for number in (2, 1, 0)
    ]
    assert theirs["job_id"] not in [each["job_id"] for each in jobs]
    refused(first.delete(route(first, theirs)), 404, "job_not_found")
    assert cancel(second, made[0]) == made[0]


def test_a_running_job_is_followed_and_cancelled_through_the_other_replica(replicas, refs):
    first, second = replicas
    half = 'printf "é $T" | head -c 9; until [ -e rest ]; do sleep 0.05; done'
    job = first.jail(f'{half}; echo "$T" | tail -c +7; sleep 296', env={"T": refs.token}, wait=0)

    text, page = read_up_to(second, job, 0, " ")
    assert (text, page["next_offset"], page["status"]) == ("é ", 3, "running")
    assert second.job(job, wait=0.1)["output"] == ""
    for offset in (1, 4):
        assert "offset" in refused(
            second.get(route(second, job), params={"offset": offset}), 422, "invalid_request"
        )
    printed(first.jail("touch rest"))
    assert read_up_to(second, job, 3, "\n")[0] == "***\n"

    ended = cancel(second, job)

    assert ("effects" in failed(ended, "cancelled"), ended["output"]) == (True, "é ***\n")
    assert first.job(job) == cancel(first, job) == ended
    assert first.job(job, offset=ended["next_offset"], wait=30)["output"] == ""
    eventually(lambda: printed(first.jail("grep -l 'sleep.29[6]' /proc/*/cmdline; true")) == "", 3)


def test_a_job_has_no_input_for_a_program_to_search_and_knows_its_processors(agent):
    assert printed(agent.jail("test -c /dev/stdin && echo $OMP_NUM_THREADS")) == "1"


def test_a_job_that_nobody_follows_is_written_twice(workspace, agent):
    job = agent.jail("for n in 1 2 3; do echo $n; sleep 0.4; done")

    assert cluster.get("executorjob", job["job_id"])["metadata"]["generation"] == 2


def test_a_job_that_is_cancelled_in_the_queue_never_runs_and_costs_no_use(replicas, refs):
    first, second = replicas
    before, env = uses_left(first, refs.counted), {"A": refs.counted}
    with every_turn_taken(first):
        queued = first.jail("touch ran", env=env, wait=0)
        assert queued["status"] == "queued"

        assert "Nothing ran" in failed(cancel(second, queued), "cancelled")

    assert uses_left(first, refs.counted) == before
    assert printed(first.jail("test -e ran || echo absent", env=env)) == "absent"
    assert uses_left(first, refs.counted) == before - 1


def test_two_bodies_that_race_with_one_key_make_one_job_and_one_use(replicas, refs):
    def send(agent, word, key):
        body = {"command": f"echo {word}", "env": {"A": refs.counted}, "wait": 30}
        return agent.post(f"{agent.project}/executor/run", json=body, headers={"Idempotency-Key": key})

    before = uses_left(replicas[0], refs.counted)
    with ThreadPoolExecutor(2) as pool:
        for _ in range(5):
            replies = pool.map(send, replicas, ("a", "b"), [secrets.token_hex(8)] * 2)
            outcomes = [reply.json()["error"] or reply.json()["output"] for reply in replies]
            assert outcomes in (["a\n", "idempotency_conflict"], ["idempotency_conflict", "b\n"])

    assert uses_left(replicas[0], refs.counted) == before - 5


def test_a_job_that_kubernetes_refuses_to_record_costs_no_use(workspace, agent, refs):
    before = uses_left(agent, refs.counted)

    with broken_webhook("execbay.dev/workspace", workspace.name, ["executorjobs"]):
        assert agent.submit("true", env={"A": refs.counted}).is_server_error

    assert uses_left(agent, refs.counted) == before


@pytest.mark.parametrize(("lease_year", "error"), [(2999, "cancelled"), (2000, "outcome_unknown")])
def test_cancelling_ends_a_job_whose_replica_is_gone_and_keeps_its_output(
    workspace, agent, lease_year, error
):
    name = f"{workspace.name}-{lease_year}"
    cluster.apply(
        {
            "apiVersion": "execbay.dev/v1alpha1",
            "kind": "ExecutorJob",
            "metadata": {"name": name, "labels": {"execbay.dev/workspace": workspace.name}},
            "spec": {
                "workspace": workspace.name,
                "command": "a",
                "requester": {"name": "key:agent", "identity": "a"},
            },
            "status": {"state": "Running", "output": "so far", "leaseUntil": f"{lease_year}-01-01T00:00:00Z"},
        }
    )
    try:
        ended = cancel(agent, {"job_id": name})
    finally:
        cluster.kubectl("delete", "executorjob", name)

    assert ("effects" in failed(ended, error), ended["output"]) == (True, "so far")


def test_a_job_or_an_ssh_command_that_gets_no_jail_costs_no_use(workspace, agent, refs, tmp_path):
    login, before = Login(agent, tmp_path), uses_left(agent, refs.counted)
    ssh, counted = ["ssh", "-F", login.config, "jail"], f": ${{{refs.counted}}}"

    with contextlib.ExitStack() as stack:
        for _ in range(32):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            holder = stack.enter_context(subprocess.Popen([*ssh, "echo in; cat"], **pipes))
            assert holder.stdout.readline() == b"in\n"
        failed(agent.jail("true", env={"A": refs.counted}), "too_many_jails")
        result = login.ssh(counted)

    assert (result.returncode, "32 jails" in result.stderr) == (126, True)
    assert uses_left(agent, refs.counted) == before
    login.sh(counted)
    assert uses_left(agent, refs.counted) == before - 1


def test_the_sdk_lists_follows_and_cancels(workspace):
    with Client(*workspace.credentials()) as client:
        job = client.jobs.run("echo one; sleep 294", wait=False)
        output = client.jobs.follow(job.job_id)

        assert next(output) == "one\n"
        assert client.jobs.list()[0].command == "echo one; sleep 294"
        assert client.jobs.cancel(job.job_id).error == "cancelled"
        with pytest.raises(JobFailedError, match="cancelled"):
            next(output)


def test_the_command_runs_lists_follows_and_cancels(workspace, agent):
    name = workspace.name
    result = execbay("jobs", "run", name, "-e", "A=b", "--", "echo $A; exit 3")
    assert (result.returncode, result.stdout) == (3, "b\n")

    job_id = as_owner("jobs", "run", name, "--detach", "--", "echo two; sleep 293").strip()
    assert json.loads(as_owner("jobs", "list", name, "--json"))[0]["job_id"] == job_id
    agent.job({"job_id": job_id}, offset=0, wait=30)
    as_owner("jobs", "cancel", name, job_id)
    result = execbay("jobs", "follow", name, job_id)
    assert (result.returncode, result.stdout, "cancelled" in result.stderr) == (125, "two\n", True)


def test_an_interrupted_command_cancels_its_job(workspace, agent):
    command = ["execbay", "jobs", "run", workspace.name, "--", "echo in; sleep 292"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"in\n"
        process.terminate()

    failed(listed(agent)[0], "cancelled")


@network.needs_outside
def test_a_job_on_a_server_is_followed_and_cancelled(workspace, replicas, refs, store, monkeypatch):
    first, second = replicas
    spec, key = spec_with(refs), store(key=vault.outside_key()).key
    spec["secrets"].append({"ref": key, "kind": "SSHKey"})
    spec["keys"][0]["secrets"].append({"ref": key})
    workspace.patch(**spec)
    set_password(workspace, "the owner's own", "--owner")
    monkeypatch.setenv("EXECBAY_OWNER_PASSWORD", "the owner's own")
    as_owner("targets", "add", workspace.name, f"{BASTION['user']}@{BASTION['host']}", "--ref", "far")
    assert as_owner("jobs", "run", workspace.name, "--on", "far", "--", "hostname") == "far\n"
    job = first.ssh_run("far", "echo in; sleep 291", wait=0)

    assert read_up_to(second, job, 0, "\n")[0] == "in\n"
    failed(cancel(second, job), "cancelled")

    eventually(lambda: vault.on_the_bastion("pgrep -cfx 'sleep 291'; true") == "0", 5)
    (target,) = json.loads(as_owner("targets", "list", workspace.name, "--json"))["targets"]
    as_owner("targets", "remove", workspace.name, target["id"])
    eventually(lambda: first.targets()["targets"] == [])


def test_a_stop_in_the_queue_costs_no_use_and_a_call_that_leaves_a_cold_start_runs_nothing(
    workspace, agent, refs
):
    before = uses_left(agent, refs.counted)
    with every_turn_taken(agent):
        queued = agent.jail("true", env={"A": refs.counted}, wait=0)
        workspace.stop()
        failed(agent.job(queued, wait=20), "executor_stopped")
    left = uses_left(agent, refs.counted)

    with pytest.raises(httpx.ReadTimeout):
        agent.post(f"{agent.project}/executor/run", json={"command": "touch abandoned"}, timeout=0.5)
    workspace.running()

    outcome = printed(agent.jail("sleep 1; test -e abandoned || echo absent"))
    assert (outcome, left) == ("absent", before)
