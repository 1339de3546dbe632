"""Of two operators, only the holder of the Lease acts."""

import re

from tests.cluster import kubectl as cluster
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


def in_release(*arguments):
    return cluster.kubectl(*arguments, namespace=RELEASE_NAMESPACE)


def holder():
    return cluster.get("lease", "execbay-operator", namespace=RELEASE_NAMESPACE)["spec"].get("holderIdentity")


def scale(replicas):
    in_release("scale", "deployment/execbay-operator", f"--replicas={replicas}")
    cluster.await_component("operator", replicas)


def passes(pod):
    metrics = in_release(
        "get", "--raw", f"/api/v1/namespaces/{RELEASE_NAMESPACE}/pods/{pod}:9090/proxy/metrics"
    )
    return sum(map(float, re.findall(r"^execbay_reconcile_seconds_count\S* (\S+)", metrics, re.MULTILINE)))


def test_a_standby_is_ready_does_nothing_and_takes_over(new_workspace, request):
    request.addfinalizer(lambda: scale(1))
    leader = eventually(holder)
    scale(2)
    (standby,) = {each["metadata"]["name"] for each in cluster.component_pods("operator")} - {leader}

    workspace = new_workspace(image=BUSYBOX).running()
    assert (holder(), passes(standby)) == (leader, 0)
    assert passes(leader) > 0

    # So that the leader is the one that goes.
    in_release("annotate", "pod", leader, "controller.kubernetes.io/pod-deletion-cost=-1")
    scale(1)
    eventually(lambda: holder() == standby)
    workspace.stop()
    assert passes(standby) > 0


def test_an_operator_gives_the_lease_up_as_it_ends():
    assert eventually(holder)

    with cluster.operator_down():
        assert holder() is None


def test_an_operator_that_loses_the_lease_ends():
    def restarts():
        (pod,) = cluster.component_pods("operator")
        return pod["status"]["containerStatuses"][0]["restartCount"]

    leader, before = eventually(holder), restarts()

    in_release("patch", "lease", "execbay-operator", "--type=merge", '-p={"spec": {"holderIdentity": null}}')

    eventually(lambda: restarts() > before and holder() == leader, 90, every=0.5)
    cluster.await_component("operator", 1)
