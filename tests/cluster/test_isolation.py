"""By default a workspace reaches the resolver and the internet, and nothing reaches it."""

import json
import socket

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster import network
from tests.cluster.network import FAR, LINK_LOCAL, OPEN_NAMESPACE, OPENED, PRIVATE, SHARED, needs_outside
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

SETUP = f"curl -s -m 0.3 http://{PRIVATE} >/tmp/private || true; curl -s http://{FAR} >/tmp/public"


@pytest.fixture(scope="module")
def pair(module_workspace):
    started = [module_workspace(setup=SETUP), module_workspace(namespace=OPEN_NAMESPACE)]
    return [each.running() for each in started]


@pytest.fixture(scope="module")
def workspace(pair):
    return pair[0]


def api_pod():
    return cluster.component_pods("api")[0]


@needs_outside
def test_only_the_resolver_and_the_internet_are_open(workspace, agent):
    api = (api_pod()["status"]["podIP"], 8080)
    inside = [api, ("execbay.execbay.svc", 80), ("kubernetes.default.svc", 443)]
    outside = [(PRIVATE, 80), (OPENED, 80), (LINK_LOCAL, 80), ("outside.test", 80), (FAR, 22)]

    assert network.reached(agent, *inside, *outside) == [("outside.test", 80), (FAR, 22)]
    assert network.fetch(agent, "https://outside.test") == (200, SHARED)
    assert workspace.conditions()["NetworkIsolated"]["status"] == "True"
    assert "outgoingIP" not in workspace.get("executor")["status"]


def test_the_cluster_is_closed_to_a_workspace_and_open_to_other_pods(new_workspace):
    agent, api = new_workspace().running().agent(), api_pod()
    dial = network.dial_command((api["status"]["podIP"], 8080), ("kubernetes.default.svc", 443))

    from_api = cluster.kubectl(
        "exec", api["metadata"]["name"], "--", *dial, namespace=cluster.RELEASE_NAMESPACE
    )

    assert (json.loads(from_api), json.loads(agent.run(argv=dial)["output"])) == ([True] * 2, [False] * 2)
    assert agent.run("getent hosts kubernetes.default.svc")["exit_code"] == 0


@needs_outside
def test_setup_is_already_isolated(agent):
    assert agent.sh("cat /tmp/private /tmp/public") == SHARED


@needs_outside
def test_nothing_comes_in(workspace, agent):
    server = agent.start("python -u -m http.server 8000")
    agent.await_output(server, "Serving")
    target = (workspace.pod()["status"]["podIP"], 8000)
    socket.create_connection(target, 5).close()

    command = ["exec", api_pod()["metadata"]["name"], "--", *network.dial_command(target, (FAR, 80))]

    assert json.loads(cluster.kubectl(*command, namespace=cluster.RELEASE_NAMESPACE)) == [False, True]
    agent.cancel(server)


@needs_outside
def test_the_chart_opens_ranges_for_one_namespace(pair):
    api = (api_pod()["status"]["podIP"], 8080)
    targets = [(OPENED, 80), api, (PRIVATE, 80), (LINK_LOCAL, 80)]

    assert network.reached(pair[1].agent(), *targets) == [(OPENED, 80), api]
    assert pair[1].conditions()["NetworkIsolated"]["status"] == "True"


@needs_outside
def test_a_changed_or_deleted_policy_is_put_back(workspace, agent):
    (policy,) = workspace.children("networkpolicies")
    name = f"networkpolicy/{policy['metadata']['name']}"

    for change in (["patch", name, "--type=merge", '--patch={"spec": {"egress": [{}]}}'], ["delete", name]):
        workspace.kubectl(*change)
        eventually(
            lambda: [each["spec"] for each in workspace.children("networkpolicies")] == [policy["spec"]]
        )

    eventually(lambda: network.reached(agent, (PRIVATE, 80), (FAR, 80)) == [(FAR, 80)])


def test_the_policy_outlasts_the_pod_of_a_deleted_workspace(new_workspace):
    workspace = new_workspace(image=BUSYBOX).running()
    pod = f"pod/{workspace.pod()['metadata']['name']}"
    workspace.kubectl("patch", pod, '--patch={"metadata": {"finalizers": ["execbay.dev/test"]}}')
    try:
        workspace.delete()
        eventually(lambda: workspace.pod()["status"]["phase"] != "Running")
        assert len(workspace.children("networkpolicies")) == 1
    finally:
        workspace.kubectl("patch", pod, "--type=merge", '--patch={"metadata": {"finalizers": null}}')

    eventually(lambda: not workspace.children("networkpolicies"))
