"""A job runs once, and always comes to an end. /work lasts as long as the plan says."""

import pytest

from tests.cluster.agent import failed, ok, printed, refused
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

BLOCKED = "until [ -e go ]; do sleep 0.1; done"


@pytest.fixture
def workspace(new_workspace):
    return new_workspace(image=BUSYBOX, start="OnApproval", shareWithSandbox=True)


@pytest.fixture
def agent(workspace):
    return workspace.agent()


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


def test_files_cross_where_the_workspace_shares_them(workspace, agent):
    start(workspace)
    agent.sh("echo from the shell >note")

    assert (
        printed(agent.jail("cp /workspace/note copy; touch /workspace/x 2>/dev/null || echo read-only"))
        == "read-only"
    )
    assert (
        agent.sh("cat /work/copy; touch /work/x 2>/dev/null || echo read-only") == "from the shell\nread-only"
    )


def test_a_new_plan_erases_work_and_so_does_a_stop_on_solo(workspace, agent):
    start(workspace)
    printed(agent.jail("touch before"))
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
