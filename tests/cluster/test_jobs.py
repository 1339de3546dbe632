"""A job runs once, and always comes to an end. /work lasts as long as the plan says."""

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster.agent import failed, ok, printed, refused
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

BLOCKED = "until [ -e go ]; do sleep 0.1; done"


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return module_workspace(image=BUSYBOX, start="OnApproval", shareWithSandbox=True)


def start(workspace):
    workspace.await_condition("Ready")
    workspace.scale(1)
    workspace.running()


def test_the_queue_is_bounded_and_a_stop_fails_what_is_in_it(workspace, agent):
    assert "executor.start" in refused(agent.submit("true"), 409, "executor_not_ready")
    start(workspace)
    done = agent.jail("echo kept | tee kept")

    replies = [agent.submit(BLOCKED) for _ in range(41)]

    refused(replies.pop(), 429, "too_many_jobs")
    jobs = [ok(reply) for reply in replies]
    assert [job["status"] for job in jobs] == ["running"] * 8 + ["queued"] * 32
    workspace.stop()
    for job in jobs:
        failed(agent.job(job, wait=20), "executor_stopped")
    assert agent.job(done) == done
    start(workspace)
    assert printed(agent.jail("cat kept")) == "kept"


def test_files_cross_where_the_workspace_shares_them(agent):
    agent.sh("echo from the shell >note")

    assert (
        printed(agent.jail("cp /workspace/note copy; touch /workspace/x 2>/dev/null || echo read-only"))
        == "read-only"
    )
    assert (
        agent.sh("cat /work/copy; touch /work/x 2>/dev/null || echo read-only") == "from the shell\nread-only"
    )


def test_queued_jobs_get_their_turn_and_outlast_a_replica_that_drains(workspace, agent):
    release = "until [ -e /workspace/go ]; do sleep 0.1; done; echo ran >>runs"
    jobs = [agent.jail(release, wait=0) for _ in range(9)]
    old = [pod["metadata"]["name"] for pod in cluster.component_pods("api")]

    cluster.kubectl("delete", "pods", *old, "--wait=false", namespace=cluster.RELEASE_NAMESPACE)
    cluster.await_component("api", 2)
    cluster.await_service()
    agent = workspace.agent()
    agent.sh("touch go")

    assert [agent.job(job, wait=30)["status"] for job in jobs] == ["done"] * 9
    assert printed(agent.jail("wc -l <runs")) == "9"


def test_a_job_whose_replica_vanished_has_an_unknown_outcome(workspace):
    agent = workspace.agent()
    job = agent.jail("echo ran >>once; sleep 299", wait=0)
    eventually(lambda: agent.jail("test -e once")["exit_code"] == 0)

    cluster.kill_api_pods()
    agent = workspace.agent()

    assert "effects" in failed(agent.job(job, wait=40), "outcome_unknown")
    assert printed(agent.jail("cat once; grep -l 'sleep.29[9]' /proc/*/cmdline; true")) == "ran"


def test_a_new_plan_erases_work_and_so_does_a_stop_on_solo(workspace):
    agent = workspace.agent()
    workspace.patch(plan="solo")
    workspace.await_condition("Running", "False", "PlanChanged")
    start(workspace)
    assert printed(agent.jail("ls -A; touch again")) == ""

    workspace.stop()

    eventually(lambda: len(workspace.children("pvc")) == 1)
    assert ok(agent.get(f"{agent.project}/executor/sandbox"))["work"]["survives_stop"] is False


def test_a_job_is_activity(new_workspace):
    workspace = new_workspace(image=BUSYBOX, idleTimeout="1s")

    assert printed(workspace.agent().jail("sleep 3; echo survived")) == "survived"
    workspace.await_condition("Ready", reason="Idle")
