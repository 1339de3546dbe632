"""A NetworkPolicy binds one interface, so a pod with a route through another takes no command."""

import subprocess

from tests.cluster.agent import refused
from tests.cluster.network import needs_outside
from tests.cluster.workspaces import BUSYBOX, assert_reported

pytestmark = needs_outside

# Both ends of the link are in the pod, so the route leads nowhere.
SECOND_INTERFACE = """
link add v4if0 type veth peer name void
link set void up
link set v4if0 up
address add 169.254.172.2/22 dev v4if0
route add default via 169.254.172.1 metric 9
"""


def process_in(workspace):
    """The local node's processes are also the host's."""
    search = f"grep -ls pod{workspace.pod()['metadata']['uid']} /proc/[0-9]*/cgroup | cut -d/ -f3"
    return min(subprocess.check_output(search, shell=True, text=True).split(), key=int)


def test_the_probe_fails_with_the_remedy_and_a_new_pod_runs(new_workspace):
    workspace = new_workspace(image=BUSYBOX).running()
    agent, pod = workspace.agent(), workspace.pod()["metadata"]["name"]
    in_pod = ["nsenter", "--target", process_in(workspace), "--net"]
    subprocess.run([*in_pod, "ip", "-batch", "-"], input=SECOND_INTERFACE, text=True, check=True)

    # Each new container is probed.
    agent.exec("kill 1", wait=0)

    assert_reported(workspace, "NotIsolated", "ENABLE_V4_EGRESS")
    assert workspace.conditions()["NetworkIsolated"]["reason"] == "SecondInterface"
    assert "second network interface" in refused(agent.exec("true"), 409, "executor_not_ready")
    workspace.kubectl("delete", "pod", pod)
    workspace.await_condition("NetworkIsolated", "True")
