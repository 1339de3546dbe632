import time

from tests.cluster.workspaces import BUSYBOX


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
