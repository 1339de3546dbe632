"""An agent reads its allow-list, and asks the owner for a host."""

import json
import os
import re

import pytest

from execbay import Client
from tests.cluster import kubectl as cluster
from tests.cluster import network
from tests.cluster.agent import ok, refused
from tests.cluster.cli import as_owner, execbay, set_password
from tests.cluster.network import NEAR, fetch, needs_outside
from tests.cluster.tools import Tools
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

LISTED = ["near.test", "*.down.outside.test"]
KEYS = [{"name": "agent"}, {"name": "second"}]


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return module_workspace(egress={"allow": LISTED}, keys=KEYS).running()


def allow(agent):
    return ok(agent.get("v1/me"))["allow"]


def await_status(agent, host, status):
    eventually(lambda: fetch(agent, f"http://{host}")[0] == status, 15)


def with_key(workspace, *words):
    url, key = workspace.credentials()
    result = execbay(*words, env={"PATH": os.environ["PATH"], "EXECBAY_URL": url, "EXECBAY_KEY": key})
    assert result.returncode == 0, result.stderr
    return result.stdout


@needs_outside
def test_a_host_is_open_from_its_approval_until_it_is_revoked(workspace, agent):
    set_password(workspace, "the owner's own", "--owner")
    console, second = workspace.client(auth=("owner", "the owner's own")), workspace.agent("second")
    status, body = fetch(agent, "http://outside.test")
    assert (status, "capability egress.allow" in body) == (403, True)
    assert "capability egress.allow" in agent.run("curl -sik https://outside.test")["output"]

    words = ["ask", "--for=egress.allow", "--host= Outside.TEST. ", "--json"]
    asked = json.loads(with_key(workspace, *words))
    assert (asked["status"], asked["host"]) == ("pending", "outside.test")
    assert (
        Tools(agent).call("request_access", capability="egress.allow", host="outside.test")["id"]
        == asked["id"]
    )
    assert "egress.allow outside.test for 1h" in as_owner("requests", workspace.name)
    assert "outside.test" in cluster.kubectl("get", "accessrequest", asked["id"]).split()
    eventually(lambda: "reach outside.test" in re.sub("<.*?>", "", console.get("console").text))
    assert (allow(agent), fetch(agent, "http://outside.test")[0]) == (LISTED, 403)

    assert console.post(f"console/requests/{asked['id']}/approve").status_code == 204
    await_status(second, "outside.test", 200)
    assert fetch(agent, "https://outside.test")[0] == 200
    assert fetch(agent, "http://other.test")[0] == 403
    opened = [*LISTED, "outside.test"]
    assert allow(second) == Tools(agent).call("me")["allow"] == opened
    assert ", ".join(opened) in with_key(workspace, "status")
    own, others = (ok(each.ask("egress.allow", host="outside.test")) for each in (agent, second))
    assert (own["id"], own["status"]) == (asked["id"], "approved")
    assert (others["status"], others["expires_at"]) == ("already_open", own["expires_at"])

    as_owner("deny", asked["id"])
    await_status(agent, "outside.test", 403)
    assert allow(agent) == LISTED


@needs_outside
def test_a_host_closes_when_its_time_is_up(workspace, agent):
    with Client(*workspace.credentials()) as client:
        asked = client.requests.ask("egress.allow", host="other.test", duration=5)
        as_owner("approve", asked.id)
        await_status(agent, "other.test", 200)
        await_status(agent, "other.test", 403)

        assert (asked.host, client.me().allow) == ("other.test", LISTED)


@needs_outside
def test_a_host_closes_with_the_key_that_asked(workspace, agent):
    workspace.patch(keys=[*KEYS, {"name": "brief"}])
    as_owner("approve", ok(workspace.agent("brief").ask("egress.allow", host=NEAR))["id"])
    await_status(agent, NEAR, 200)

    workspace.patch(keys=KEYS)

    await_status(agent, NEAR, 403)
    assert allow(agent) == LISTED


@needs_outside
def test_a_grant_opens_no_closed_range(agent):
    tag, name = network.new_tag(), ok(agent.ask("egress.allow", host="private.test"))["id"]
    as_owner("approve", name)

    eventually(lambda: "network.openRanges" in fetch(agent, f"http://private.test/{tag}/")[1], 15)

    assert network.callers(tag, NEAR) == []
    as_owner("deny", name)
    eventually(lambda: allow(agent) == LISTED)


@pytest.mark.parametrize("host", ["NEAR.test", "a.down.outside.test", "*.a.down.outside.test"])
def test_a_listed_host_needs_no_request(agent, host):
    reply = agent.ask("egress.allow", host=host)

    assert (reply.status_code, reply.json()["status"]) == (200, "already_open")
    assert f"{host.lower()} is on the allow-list" in reply.json()["message"]


def test_the_owner_is_shown_what_a_range_really_is(agent):
    asked = ok(agent.ask("egress.allow", host="192.0.2.7/8"))

    assert cluster.get("accessrequest", asked["id"])["spec"]["host"] == "192.0.0.0/8"


@pytest.mark.parametrize(
    ("capability", "host", "cause"),
    [
        ("egress.allow", "https://outside.test/simple", "is a URL"),
        ("egress.allow", "outside.test:443", "has a port"),
        ("egress.allow", "a.test b.test", "one host name"),
        ("egress.allow", "fe80::1%text", "one host name"),
        ("egress.allow", "", "one host name"),
        ("egress.allow", None, "send host"),
        ("executor.run", "outside.test", "only with that"),
    ],
)
def test_a_wrong_host_is_refused_with_the_cause(agent, capability, host, cause):
    assert cause in refused(agent.ask(capability, host=host), 422, "invalid_request")


def test_without_an_allow_list_there_is_nothing_to_ask_for(new_workspace):
    workspace = new_workspace(image=BUSYBOX, plan="solo")
    agent = workspace.agent()

    assert (allow(agent), Tools(agent).call("me")["allow"]) == (None, None)
    assert "has no allow-list" in with_key(workspace, "ask", "--for=egress.allow", "--host=outside.test")
    assert agent.requests() == {}
