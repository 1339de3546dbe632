"""Parts fail under steady traffic from the SDK. Nothing that was acknowledged is lost, or happens twice."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

import execbay
from tests.cluster import kubectl as cluster
from tests.cluster import network
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.cluster.workspaces import BUSYBOX
from tests.disruptive.traffic import traffic
from tests.waiting import eventually


@pytest.fixture(scope="module")
def workspace(module_workspace):
    workspace = module_workspace(image=BUSYBOX, plan="solo", start="OnDemand")
    workspace.agent().sh("true")
    return workspace


def kill_a_pod(component, replicas):
    victim = cluster.component_pods(component)[0]["metadata"]["name"]
    cluster.kubectl("delete", "pod", victim, "--grace-period=1", namespace=RELEASE_NAMESPACE)
    cluster.await_component(component, replicas)


def kill_program(name):
    """Only this checkout's cluster shares our network namespace. Its node starts the program again."""

    def pids():
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                is_ours = (folder / "ns/net").readlink() == Path("/proc/self/ns/net").readlink()
                found += [int(folder.name)] * (is_ours and (folder / "comm").read_text().strip() == name)
        return found

    (pid,) = pids()
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: pids() not in ([], [pid]))
    eventually(
        lambda: (
            cluster.attempt("exec", "deployment/execbay-api", "--", "true", namespace="execbay").returncode
            == 0
        ),
        90,
        0.5,
    )
    for component, replicas in (("api", 2), ("operator", 1), ("gateway", 1), ("exit", 2)):
        cluster.await_component(component, replicas)
    cluster.await_service()


def roll_out():
    names = ["deployment/execbay-api", "deployment/execbay-operator"]
    cluster.kubectl("rollout", "restart", *names, namespace=RELEASE_NAMESPACE)
    for name in names:
        cluster.kubectl("rollout", "status", name, namespace=RELEASE_NAMESPACE)
    selector = "app.kubernetes.io/component=api"
    eventually(lambda: len(cluster.items("pods", selector, namespace=RELEASE_NAMESPACE)) == 2, 90, 0.5)


@pytest.mark.parametrize(
    "drill",
    [
        pytest.param(lambda: kill_a_pod("api", 2), id="an API pod"),
        pytest.param(lambda: kill_a_pod("operator", 1), id="the operator"),
        pytest.param(
            lambda: kill_program("kube-apiserver"), id="the API server", marks=network.needs_outside
        ),
        pytest.param(lambda: kill_program("kubelet"), id="the kubelet", marks=network.needs_outside),
        pytest.param(roll_out, id="an upgrade"),
    ],
)
def test_no_call_fails_and_the_pod_stays(workspace, drill):
    pods = workspace.pod_uids()

    with traffic(workspace) as steady:
        drill()

    assert (steady.failures, workspace.pod_uids()) == ([], pods)


def test_streams_that_are_cut_inside_a_frame(workspace):
    # The start of a DATA frame that promises more than will come, and then the stream's end.
    half = r"printf '\3\0\0\0\1\0\0\20\0ab' >/proc/$p/fd/1"
    with traffic(workspace) as steady:
        for _ in range(3):
            workspace.on_each_stream(f"{half}; kill -9 $p")
            steady.await_rounds()

    assert steady.failures == []


def test_an_evicted_executor_comes_back_with_its_files(workspace):
    pod = workspace.pod()["metadata"]
    eviction = f'{{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {{"name": "{pod["name"]}"}}}}'

    with traffic(workspace) as steady:
        cluster.kubectl(
            "create",
            "--raw",
            f"/api/v1/namespaces/workspaces/pods/{pod['name']}/eviction",
            "-f-",
            stdin=eviction,
        )
        eventually(lambda: workspace.pod_uids() not in ([], [pod["uid"]]), 60, 0.3)

    assert {type(each) for each in steady.failures} <= {execbay.CommandLostError}


@network.needs_outside
def test_a_full_disk_refuses_writes_until_there_is_room(new_workspace):
    storage = {"storageClassName": "bounded", "size": "32Mi"}
    workspace = new_workspace(image=BUSYBOX, plan="solo", start="OnDemand", storage=storage)
    workspace.agent().sh("true")

    with traffic(workspace) as steady:
        steady.client.run("cat /dev/zero >filler")
        eventually(lambda: steady.failures)
        steady.client.files.delete("filler")

    assert {each.code for each in steady.failures} == {"disk_full"}
