"""With `egress.allow`, a workspace reaches what is listed, through the gateway, and nothing else."""

import json
import os

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster import network
from tests.cluster.network import (
    FAR,
    NEAR,
    OPEN_NAMESPACE,
    OPENED,
    PRIVATE,
    SHARED,
    SSH,
    fetch,
    needs_outside,
)
from tests.cluster.workspaces import manifest
from tests.waiting import eventually

CLOSED = ["private.test", "mixed.test", "link-local.test", "loopback.test", "opened.test"]
# As people type them, and overlapping.
ALLOW = [
    "Outside.TEST.",
    "outside.test",
    "*.down.outside.test",
    "198.51.100.77/24",
    "10.0.0.0/8",
    "::/0",
    *CLOSED,
]


@pytest.fixture(scope="module")
def pair(module_workspace):
    started = [module_workspace(egress={"allow": ALLOW}), module_workspace(namespace=OPEN_NAMESPACE)]
    return [each.running() for each in started]


@pytest.fixture(scope="module")
def workspace(pair):
    return pair[0]


@pytest.mark.parametrize(
    "url",
    ["http://outside.test", "https://OUTSIDE.test.", "https://deep.down.outside.test", f"http://{NEAR}"],
)
@needs_outside
def test_what_is_listed_is_reached(agent, url):
    assert fetch(agent, url) == (200, "198.51.100.1" if NEAR in url else SHARED)


@pytest.mark.parametrize("host", ["other.test", "www.outside.test", "down.outside.test", FAR, "near.test"])
@needs_outside
def test_a_refusal_names_the_host_and_is_logged(workspace, agent, host):
    status, body = fetch(agent, f"http://{host}/secret-path")

    assert status == 403
    assert f"{host} is not on the allow-list" in body
    assert "spec.egress.allow" in body
    line = f"workspace=workspaces/{workspace.name} host={host} port=80 status=403"
    assert "secret-path" not in eventually(lambda: line in (log := network.gateway_log()) and log)


@needs_outside
def test_tunnels_are_refused_too(agent):
    assert "403" in agent.run("curl -sSk https://other.test")["output"]
    assert "other.test is not on the allow-list" in agent.run(f"{SSH} visitor@other.test true")["output"]


@needs_outside
def test_ssh_reaches_a_listed_host_and_one_behind_it(agent):
    network.give_ssh_key(agent)

    assert agent.sh(f"{SSH} visitor@outside.test hostname") == "far"
    assert agent.sh(f"{SSH} -J visitor@outside.test {os.environ['OUTSIDE_SSH_INNER']} hostname") == "inner"


@pytest.mark.parametrize("host", [*CLOSED, PRIVATE, f"[::ffff:{PRIVATE}]", "180944976"])
@needs_outside
def test_an_allowed_host_in_a_closed_range_stays_closed(agent, host):
    tag = network.new_tag()

    status, body = fetch(agent, f"http://{host}/{tag}/")

    assert status == 403
    assert "network.openRanges.workspaces " in body
    assert fetch(agent, f"https://{host}/{tag}/")[0] == 0
    assert network.callers(tag, NEAR) == []


@needs_outside
def test_there_is_no_way_around_the_gateway(agent):
    assert network.reached(agent, (FAR, 80), (NEAR, 80), (FAR, 22)) == []
    assert not network.resolves(agent)
    assert fetch(agent, "ftp://outside.test/", '-x "$http_proxy"')[0] == 403
    assert fetch(agent, "http://outside.test:3128/squid-internal-mgr/config")[0] == 403


@needs_outside
def test_a_refused_name_never_reaches_the_resolver(agent):
    refused, allowed = f"{network.new_tag()}.other.test", f"{network.new_tag()}.down.outside.test"

    assert fetch(agent, f"http://{refused}")[0] == 403
    assert fetch(agent, f"http://{allowed}") == (502, f"execbay: The name {allowed} does not resolve.")

    assert refused not in eventually(lambda: allowed in (log := network.queries()) and log)


@needs_outside
def test_changes_apply_to_a_running_workspace(pair):
    workspace = pair[1]
    agent, pod = workspace.agent(), workspace.pod()["metadata"]["uid"]

    def change(allow, **expected):
        workspace.patch(egress={"allow": allow})
        eventually(
            lambda: {host: fetch(agent, f"http://{host}.test", "-m 1")[0] for host in expected} == expected, 5
        )

    change(["outside.test", "opened.test", "private.test"], outside=200, other=403, opened=200, private=403)
    change(["other.test"], outside=403, other=200, opened=403)
    change([], outside=403, other=403)
    assert network.reached(agent, (FAR, 80), (OPENED, 80)) == []
    assert not network.resolves(agent)
    workspace.patch(egress={"allow": None})

    def goes_directly():
        # The gateway lets these pass as well, until the supervisor has dropped the proxy.
        settings = agent.sh("env | grep -ci _proxy; ssh -G outside.test 2>&1 | grep -c proxycommand; true")
        statuses = {fetch(agent, f"http://{host}.test", "-m 1")[0] for host in ("outside", "other", "opened")}
        return (settings, statuses) == ("0\n0", {200})

    eventually(goes_directly, 5)
    assert (workspace.pod()["metadata"]["uid"], network.resolves(agent)) == (pod, True)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("outside.test\nhttp_access allow all", "one host name"),
        ("outside.test\n", "one host name"),
        ('"/etc/passwd"', "one host name"),
        ("a.test, b.test", "without spaces"),
        ("*", "wildcard"),
        ("10.0.0.256", "address"),
        ("10.0.0.0/33", "range"),
        ("bücher.test", "ASCII"),
        ("https://outside.test/simple", "is a URL"),
        ("outside.test:443", "has a port"),
    ],
)
def test_a_value_that_is_no_destination_is_refused(value, cause):
    workspace = json.dumps(manifest("mistaken", egress={"allow": ["fine.test", value]}))

    result = cluster.attempt("apply", "--dry-run=server", "--filename=-", stdin=workspace)

    assert "spec.egress.allow[1]" in result.stderr
    assert cause in result.stderr


@needs_outside
def test_nothing_of_a_workspace_is_in_the_configuration_or_a_log(workspace, agent):
    password = agent.sh("echo $https_proxy").split("@")[0].rpartition(":")[2]
    pod = cluster.component_pods("gateway")[0]["metadata"]["name"]

    text = cluster.kubectl("exec", pod, "--", "sh", "-c", "cat /tmp/*/squid.conf", namespace="execbay")

    assert "http_access deny all" in text
    assert not any(word in text for word in ("outside.test", workspace.name))
    assert len(password) == 40
    assert password not in network.gateway_log() + json.dumps([workspace.get("executor"), workspace.pod()])
