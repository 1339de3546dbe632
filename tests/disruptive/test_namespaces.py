"""A namespace's quota or missing enforcement, which would bind every other test in it."""

from tests.cluster import kubectl as cluster
from tests.cluster import network
from tests.cluster.cli import doctor
from tests.cluster.network import OPEN_NAMESPACE
from tests.cluster.workspaces import BUSYBOX, assert_reported


def test_a_quota(new_workspace):
    namespace = "workspaces-quota"
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "small"}}
    cluster.apply({**quota, "spec": {"hard": {"limits.memory": "512Mi"}}}, namespace=namespace)
    try:
        cluster.kubectl("wait", "quota/small", "--for=jsonpath={.status.used}", namespace=namespace)
        workspace = new_workspace(namespace=namespace, image=BUSYBOX)
        assert_reported(workspace, "QuotaExceeded", "limits.memory", "small")
    finally:
        cluster.kubectl("delete", "quota/small", namespace=namespace)
    workspace.running()


def test_without_its_policy_a_workspace_gets_no_pod(new_workspace):
    namespace = "workspaces-quota"
    cluster.kubectl(
        "create", "quota", "none", "--hard=count/networkpolicies.networking.k8s.io=0", namespace=namespace
    )
    try:
        cluster.kubectl("wait", "quota/none", "--for=jsonpath={.status.used}", namespace=namespace)
        workspace = new_workspace(namespace=namespace, image=BUSYBOX)
        assert "NetworkPolicy" in workspace.await_condition("Running", "False", "QuotaExceeded")["message"]
        assert workspace.children("pods") == []
    finally:
        cluster.kubectl("delete", "quota/none", namespace=namespace)


@network.needs_outside
def test_nothing_runs_until_the_cluster_enforces_the_policy(new_workspace):
    with network.unenforced(OPEN_NAMESPACE):
        workspace = new_workspace(namespace=OPEN_NAMESPACE, image=BUSYBOX, setup="touch /tmp/ran")
        assert (
            "network.allowUnenforced"
            in workspace.await_condition("NetworkIsolated", "False", "NotEnforced")["message"]
        )
        assert workspace.conditions()["Running"]["reason"] == "WaitingForIsolation"
        assert workspace.kubectl("exec", workspace.pod()["metadata"]["name"], "--", "ls", "/tmp") == ""

    assert workspace.running().conditions()["NetworkIsolated"]["status"] == "True"
    assert workspace.agent().sh("ls /tmp") == "ran"


@network.needs_outside
def test_doctor_finds_a_cluster_that_ignores_policies():
    with network.unenforced("workspaces-open"):
        assert "NetworkPolicy" in doctor("-n", "workspaces-open", "--timeout", "10")["policy"]
