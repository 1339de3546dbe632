import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from execbay_crds.meta import rfc3339
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.cli import as_owner, execbay
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

KEYS = [{"name": "agent", "permissions": ["exec"]}, {"name": "other", "permissions": []}]


@pytest.fixture
def workspace(new_workspace):
    return new_workspace(plan="solo", image=BUSYBOX, keys=KEYS)


@pytest.fixture
def agent(workspace):
    return workspace.agent()


def edit(request, **spec):
    return cluster.attempt(
        "patch", "accessrequest", request["id"], "--type=merge", "-p", json.dumps({"spec": spec})
    )


def permissions(agent):
    return ok(agent.get("v1/me"))["permissions"]


def test_an_approved_start_happens_once_and_grants_nothing_more(workspace, agent):
    refused(agent.exec("true"), 409, "executor_not_ready")
    reply = agent.ask("executor.start", reason="To run the tests")
    request = reply.json()
    assert (reply.status_code, request["status"]) == (201, "pending")

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(agent.requests, wait=60)
        assert agent.requests(wait=0.3) == {request["id"]: "pending"}
        assert edit(request, decision="Approved").returncode == 0
        assert waiting.result(timeout=10) == {request["id"]: "approved"}
    assert agent.sh("echo on") == "on"
    running = agent.ask("executor.start")
    assert (running.status_code, running.json()["status"]) == (200, "already_running")
    assert permissions(agent) == ["exec"]

    assert "stopped" in as_owner("stop", workspace.name)
    workspace.kubectl("delete", "executor", workspace.name)
    refused(agent.exec("true"), 409, "executor_not_ready")
    again = ok(agent.ask("executor.start"))
    assert (again["id"] != request["id"], workspace.pod_uids()) == (True, [])
    assert "running" in as_owner("start", workspace.name)
    assert agent.requests(wait=30)[again["id"]] == "approved"


def test_a_grant_is_one_credentials_and_ends_by_revocation_or_by_the_clock(workspace, agent):
    other = workspace.agent("other")
    request = ok(agent.ask("executor.run"))
    as_owner("approve", request["id"], "--for", "8h")
    eventually(lambda: permissions(agent) == ["exec", "executor.run"], 2)
    assert (permissions(other), other.requests()) == ([], {})
    assert ok(agent.ask("executor.run"))["id"] == request["id"]

    as_owner("deny", request["id"])
    eventually(lambda: permissions(agent) == ["exec"], 2)
    assert "final" in edit(request, decision="Approved").stderr
    assert "already denied" in execbay("approve", request["id"]).stderr

    short = ok(agent.ask("secrets.use", ref="vault://ovh/my-key", duration=3))
    as_owner("approve", short["id"])
    assert [each["ref"] for each in eventually(lambda: ok(agent.get("v1/me"))["grants"])] == [
        "vault://ovh/my-key"
    ]
    assert permissions(agent) == ["exec"]
    eventually(lambda: ok(agent.get("v1/me"))["grants"] == [], 4)
    assert agent.requests() == {request["id"]: "denied", short["id"]: "expired"}


def test_a_wait_ends_when_its_request_lapses_and_a_late_approval_starts_nothing(workspace, agent):
    request = ok(agent.ask("executor.start"))
    edit(request, expiresAt=rfc3339(datetime.now(UTC) + timedelta(seconds=3)))

    with ThreadPoolExecutor() as pool:
        assert pool.submit(agent.requests, wait=60).result(timeout=10) == {request["id"]: "expired"}

    edit(request, decision="Approved")
    eventually(lambda: "decidedAt" in cluster.get("accessrequest", request["id"])["spec"])
    refused(agent.exec("true"), 409, "executor_not_ready")
    edit(request, expiresAt="2020-01-01T00:00:00Z")
    eventually(lambda: workspace.children("accessrequests") == [])


def test_asking_twice_makes_one_request_and_pending_ones_are_capped(workspace, agent):
    with cluster.replica_urls() as urls, ThreadPoolExecutor(10) as pool:
        callers = [workspace.client(url, agent.key) for url in urls] * 5
        route, body = f"{agent.project}/access-requests", {"capability": "executor.start"}
        replies = list(pool.map(lambda caller: caller.post(route, json=body), callers))
        assert sorted(reply.status_code for reply in replies) == [200] * 9 + [201]
        assert len({reply.json()["id"] for reply in replies}) == 1

        list(pool.map(lambda n: ok(agent.ask("secrets.use", ref=f"vault://a/{n}")), range(19)))

    refused(agent.ask("executor.run"), 429, "too_many_access_requests")
    assert len(workspace.children("accessrequests")) == 20


def test_bad_requests_and_an_agents_words_in_a_terminal(workspace, agent):
    assert "ref" in refused(agent.ask("secrets.use"), 422, "invalid_request")
    assert "capability" in refused(agent.ask("root"), 422, "invalid_request")
    assert "reason" in refused(agent.ask("executor.run", reason="x" * 1001), 422, "invalid_request")
    assert "wait" in refused(agent.get("api/v1/access-requests?wait=121"), 422, "invalid_request")
    refused(agent.get("api/v1/projects/demo/executor/sandbox"), 404, "project_not_found")

    ok(agent.ask("executor.run", reason="é\x1b[2K\nforged\N{RIGHT-TO-LEFT OVERRIDE}"))

    _, row = as_owner("requests", workspace.name).splitlines()
    assert row.endswith(r"é\x1b[2K\nforged\u202e")
    assert "forged" not in cluster.kubectl("get", "accessrequests", "--output=wide")


def test_a_grant_is_not_listed_once_its_key_has_been_replaced(workspace, agent):
    as_owner("approve", grant := ok(agent.ask("executor.run"))["id"])
    assert grant in as_owner("requests", workspace.name)

    workspace.kubectl("delete", "secret", f"{workspace.name}.key.agent")

    eventually(lambda: grant not in as_owner("requests", workspace.name))
