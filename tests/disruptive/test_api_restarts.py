"""What outlives the API's pods, and what is told of the rest."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import execbay
from tests.cluster import accounts
from tests.cluster import kubectl as cluster
from tests.cluster.agent import failed, ok, printed, refused
from tests.cluster.cli import set_password
from tests.cluster.console import Team, Terminal, opened_console
from tests.cluster.kubectl import kill_api_pods
from tests.cluster.uploads import MIB, assert_untouched, half_an_upload
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return module_workspace(shareWithSandbox=True).running()


def test_deleting_every_api_pod_loses_no_byte(workspace):
    agent = workspace.agent()
    agent.sh("rm -f runs enough")
    command = "echo ran >>runs; n=0; until [ -e enough ]; do echo $((n++)); sleep 0.01; done; echo $n >last"
    with execbay.Client(*workspace.credentials()) as client, ThreadPoolExecutor() as pool:
        result = pool.submit(client.run, command)
        eventually(lambda: agent.run("cat runs")["exit_code"] == 0)
        kill_api_pods()
        with execbay.Client(*workspace.credentials()) as second:
            second.run("touch enough")
            lines = result.result().output.split()
            assert lines == [str(n) for n in range(int(second.run("cat last").output))]
            assert second.run("cat runs").output == "ran\n"


def test_an_open_console_and_its_terminal_outlast_every_api_pod():
    with accounts.made() as maker:
        team = Team(maker)
        with opened_console(team.workspace, "/terminal", team.session()) as page:
            terminal, overview = Terminal(page).open(), page.context.new_page()
            terminal.run("kept=$((6 * 7)); echo set:$kept", "set:42")
            overview.goto(f"{team.workspace.url}/console")

            with page.expect_websocket(timeout=120_000):
                kill_api_pods()

            terminal.run("echo still:$kept", "still:42")
            team.account.at(team.workspace.name).start("sleep 290", wait=0)
            expect(overview.get_by_label("Running now")).to_contain_text("sleep 290", timeout=60_000)
            expect(overview.locator("#stale")).to_be_hidden()


def test_an_upload_cut_short_by_an_api_restart(workspace):
    agent = workspace.agent()
    agent.sh("find . -mindepth 1 -delete; echo old >kept")
    with half_an_upload(agent, "kept", 40 * MIB):
        cluster.kill_api_pods()

        assert_untouched(workspace.agent())


def test_queued_jobs_get_their_turn_and_outlast_a_replica_that_drains(workspace):
    agent = workspace.agent()
    agent.sh("rm -f go")
    release = "until [ -e /workspace/go ]; do sleep 0.1; done; echo ran >>turns"
    jobs = [agent.jail(release, wait=0) for _ in range(9)]
    old = [pod["metadata"]["name"] for pod in cluster.component_pods("api")]

    cluster.kubectl("delete", "pods", *old, "--wait=false", namespace=cluster.RELEASE_NAMESPACE)
    cluster.await_component("api", 2)
    cluster.await_service()
    agent = workspace.agent()
    agent.sh("touch go")

    assert [agent.job(job, wait=30)["status"] for job in jobs] == ["done"] * 9
    assert printed(agent.jail("wc -l <turns")) == "9"


def test_a_job_whose_replica_vanished_has_an_unknown_outcome(workspace):
    agent = workspace.agent()
    job = agent.jail("echo ran >>once; sleep 299", wait=0)
    eventually(lambda: agent.jail("test -e once")["exit_code"] == 0)

    cluster.kill_api_pods()
    agent = workspace.agent()

    assert "effects" in failed(agent.job(job, wait=40), "outcome_unknown")
    assert printed(agent.jail("cat once; grep -l 'sleep.29[9]' /proc/*/cmdline; true")) == "ran"


def test_commands_and_transfers_are_activity_and_looking_is_not(new_workspace):
    workspace = new_workspace(image=BUSYBOX, idleTimeout="2s")
    set_password(workspace, "the owner's own", "--owner")
    agent, owner = workspace.agent(), workspace.client(auth=("owner", "the owner's own"))
    session = agent.start("read line")
    pods = workspace.pod_uids()

    def slowly():
        yield b"first"
        ok(agent.input(session, text="\n"))
        for _ in range(20):
            time.sleep(0.25)
            yield b"."

    cluster.kill_api_pods()
    assert eventually(lambda: ok(workspace.agent().get("v1/sessions")))["sessions"][0]["state"] == "running"
    assert ok(agent.put("files/slow", content=slowly()))["size"] == 25
    assert workspace.pod_uids() == pods

    def looked_until_stopped():
        ok(agent.get("health"))
        ok(agent.get("v1/me"))
        refused(agent.exec("true", nonsense=1), 422, "invalid_request")
        agent.get(f"v1/sessions/{session['id']}", params={"offset": 99})
        assert owner.get("console").status_code == 200
        return agent.executor()["state"] == "stopped"

    eventually(looked_until_stopped, 15, every=0.2)
    workspace.await_condition("Ready", reason="Idle")
