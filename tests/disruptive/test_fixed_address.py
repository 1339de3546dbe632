"""With `egress.fixedIP`, everything leaves from one address, and nothing else does."""

import contextlib
import os

import httpx
import pytest

from tests.cluster import company, network
from tests.cluster import kubectl as cluster
from tests.cluster.network import FAR, FIXED, NEAR, SHARED, SSH, fetch, needs_outside
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

pytestmark = needs_outside

ON = {"fixedIP": True}
# The first thing that a container does.
SETUP = f"curl -fs http://{FAR}/$TAG/ >/tmp/first"


def address(workspace):
    return workspace.get("executor")["status"].get("outgoingIP")


def exit_name(public):
    return "execbay-exit-" + public.replace(".", "-")


@pytest.fixture(scope="module")
def pair(module_workspace):
    """They take both addresses. The first has the one behind the NAT."""
    started = [
        module_workspace(egress=ON, setup=SETUP, env=[{"name": "TAG", "value": network.new_tag()}])
        for _ in FIXED
    ]
    return sorted((each.running() for each in started), key=address, reverse=True)


@pytest.fixture(scope="module")
def workspace(pair):
    return pair[0]


def test_two_workspaces_show_two_addresses(pair):
    assert {address(each) for each in pair} == FIXED.keys()
    for workspace in pair:
        agent, public = workspace.agent(), address(workspace)

        assert fetch(agent, os.environ["OUTSIDE_URL"]) == (200, public)
        assert fetch(agent, "https://near.test") == (200, FIXED[public])
        assert workspace.get()["status"]["outgoingIP"] == public


def test_a_request_with_a_credential_leaves_from_the_address(pair):
    credentials = [{"name": "far", "url": "https://outside.test", "env": "FAR"}]
    for workspace in pair:
        workspace.patch(credentials=credentials, caBundle=company.authority("far"))
        try:
            agent = workspace.running().agent()
            assert eventually(lambda agent=agent: agent.sh("curl -fsS -m 2 $FAR/")) == address(workspace)
        finally:
            workspace.patch(credentials=None, caBundle=None)
            workspace.running()


def test_every_tool_shows_the_address_from_the_first_packet_over_three_restarts(workspace, agent):
    public, pods = address(workspace), set()
    network.give_ssh_key(agent)
    tools = f"""
        cd $(mktemp -d)
        curl -fsk https://outside.test/$TAG/ >curl &
        git -c http.sslVerify=false clone -q https://outside.test/$TAG/repo.git &
        pip -q download --no-cache-dir --trusted-host outside.test \
          -i https://outside.test/$TAG/simple/ greeting &
        {SSH} {os.environ["OUTSIDE_SSH"]} 'echo ${{SSH_CLIENT%% *}}' >ssh &
        wait; ls -d repo/README greeting*; cat /tmp/first; echo; cat curl; echo; cat ssh
    """

    for restart in range(4):
        if restart:
            workspace.stop()
            assert address(workspace) == public
            workspace.scale(1)
        pods.add(workspace.running().pod()["metadata"]["uid"])
        assert agent.sh(tools).split() == ["greeting-1.0-py3-none-any.whl", "repo/README", *[public] * 3]

    assert len(pods) == 4
    assert network.callers(agent.sh("echo $TAG")) == [public]


def test_the_address_outlasts_the_operator_and_a_lost_status(pair, agent):
    before = [address(each) for each in pair]

    with cluster.operator_down():
        assert fetch(agent, f"http://{FAR}") == (200, before[0])
        for workspace in pair:
            lost = '--patch={"status": {"outgoingIP": null}}'
            workspace.kubectl(
                "patch", f"executor/{workspace.name}", "--subresource=status", "--type=merge", lost
            )
        eventually(lambda: fetch(agent, f"http://{FAR}")[0] == 503)

    assert eventually(lambda: all(after := [address(each) for each in pair]) and after) == before
    eventually(lambda: fetch(agent, f"http://{FAR}") == (200, before[0]))


def test_without_the_proxy_variables_nothing_gets_out(agent):
    assert network.reached(agent, (FAR, 80), (FAR, 22), (NEAR, 443), ("10.200.0.1", 13129)) == []
    assert not network.resolves(agent)


def test_nothing_leaves_by_ipv6_or_reaches_the_node(workspace, agent):
    assert httpx.get("http://[2001:db8::80]", trust_env=False).text == "2001:db8::1"

    assert fetch(agent, "http://dual.test") == (200, FIXED[address(workspace)])
    assert fetch(agent, "http://six.test")[0] == 503
    for host in ("private.test", "loopback.test:2379", "10.200.0.1:6443", "198.51.100.10:6443"):
        assert fetch(agent, f"http://{host}")[0] == 403


def test_no_other_pod_can_use_the_address(pair, agent):
    public, tag = address(pair[0]), network.new_tag()
    own, other = (each.agent().sh("echo $http_proxy").removeprefix("http://").split("@")[0] for each in pair)
    user, others_password = own.split(":")[0], other.split(":")[1]
    pod = cluster.component_pods("api")[0]["metadata"]["name"]
    script = """
import base64, http.client, sys
for line in sys.stdin:
    service, url, *login = line.split()
    proxy = http.client.HTTPConnection(service + ".execbay.svc", 3128)
    headers = {"Proxy-Authorization": b"Basic " + base64.b64encode(each.encode()) for each in login}
    proxy.request("GET", url, headers=headers)
    print(proxy.getresponse().status)
"""
    wrong = ["", f"{user}:", f"{user}:{others_password}"]
    lines = [
        f"{via} http://{FAR}/{tag}/ {login}"
        for via in ("execbay-gateway", exit_name(public))
        for login in wrong
    ]
    lines += [f"{exit_name(public)} http://{FAR}/{tag}/ {other}", f"{exit_name(public)} http://{FAR}/ {own}"]

    output = cluster.kubectl(
        "exec", "-i", pod, "--", "python", "-c", script, namespace="execbay", stdin="\n".join(lines)
    )

    assert output.split() == [*["407"] * 6, "503", "200"]
    assert network.callers(tag) == []


@contextlib.contextmanager
def down(*deployments):
    def scale(replicas):
        cluster.kubectl("scale", "deployment", *deployments, f"--replicas={replicas}", namespace="execbay")

    scale(0)
    try:
        yield
    finally:
        scale(1)
        for each in deployments:
            cluster.kubectl("rollout", "status", f"deployment/{each}", namespace="execbay")


def test_with_the_gateway_down_nothing_leaves(pair, agent):
    public, tag = address(pair[0]), network.new_tag()
    url = f"http://{FAR}/{tag}/"

    with down(exit_name(public)):
        page = eventually(lambda: (reply := fetch(agent, url))[0] == 503 and reply[1])
        assert FAR in page
        assert f"the-exit-for-{public} failed" in page or "the exit for the fixed address is down" in page
        assert fetch(agent, url, "--proxytunnel")[0] == 0
        assert fetch(pair[1].agent(), f"http://{FAR}") == (200, address(pair[1]))
        with down("execbay-gateway"):
            eventually(lambda: fetch(agent, url, "-m 1")[0] == 0)
            assert network.reached(agent, (FAR, 80)) == []

    eventually(lambda: fetch(agent, url, "-m 1") == (200, public), 60)
    assert network.callers(tag) == [public]


def test_an_allow_list_narrows_a_fixed_address(workspace, agent):
    workspace.patch(egress={"allow": ["outside.test"]})

    try:
        eventually(lambda: fetch(agent, "http://other.test")[0] == 403, 5)
        assert fetch(agent, "https://outside.test") == (200, address(workspace))
    finally:
        workspace.patch(egress={"allow": None})
        eventually(lambda: fetch(agent, "http://other.test") == (200, address(workspace)))


def test_a_plan_without_fixed_addresses_gets_none(new_workspace):
    workspace = new_workspace(plan="solo", egress=ON, image=BUSYBOX)

    assert "fixedIP" in workspace.await_condition("Stalled")["message"]
    assert (address(workspace), workspace.children("pods")) == (None, [])


def test_a_third_workspace_waits_for_an_address_and_takes_it_over_whole(pair, new_workspace):
    giver, public = pair[1], address(pair[1])
    agent = giver.agent()
    network.give_ssh_key(agent)
    session = agent.start(f"{SSH} {os.environ['OUTSIDE_SSH']} 'echo connected; sleep 100'")
    agent.await_output(session, "connected")

    third = new_workspace(egress=ON, image=BUSYBOX, setup=f"wget -qO /tmp/first http://{FAR}")
    assert "egress.addresses" in third.await_condition("Running", "False", "NoAddressLeft")["message"]
    assert (address(third), third.children("pods")) == (None, [])

    giver.patch(egress={"fixedIP": False})

    assert agent.finish(session)["exit_code"] == 255
    assert third.running().agent().sh("cat /tmp/first") == public == address(third)
    assert (address(giver), fetch(agent, f"http://{FAR}")) == (None, (200, SHARED))

    # A deleted workspace's address is kept for its return only until another needs it.
    third.delete()
    giver.patch(egress=ON)
    eventually(lambda: fetch(agent, f"http://{FAR}", "-m 1") == (200, public))
