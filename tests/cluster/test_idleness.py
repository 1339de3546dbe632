import time

from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.cli import set_password
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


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


def test_a_call_that_races_the_idle_stop_is_served(new_workspace):
    workspace = new_workspace(image=BUSYBOX, idleTimeout="1s")
    agent, hosts = workspace.agent(), set()

    # Each pause lands on another moment of the stop.
    pauses = [0.95, 1.0, 1.02, 1.05, 1.1, 1.3, 2.5]
    for pause in pauses:
        hosts.add(agent.sh("echo ran >>runs; hostname"))
        time.sleep(pause)

    assert agent.sh("wc -l <runs") == str(len(pauses))
    assert len(hosts) > 1
