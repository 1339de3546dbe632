"""Limits are exact, a retry makes one workspace, and a creation that fails leaves nothing."""

import collections
import contextlib
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster import accounts
from tests.cluster import kubectl as cluster
from tests.cluster.accounts import POD_FREE
from tests.cluster.agent import ok, refused
from tests.waiting import eventually

# Its pod waits for a node for good, which costs nothing.
NEVER_READY = {"nodeSelector": {"no-such": "node"}}


@pytest.fixture(scope="module")
def make():
    with accounts.made() as maker:
        yield maker


@pytest.fixture(scope="module")
def pod_free(make):
    return make.template(workspace={**POD_FREE, "storage": {"size": "1Gi"}})


@pytest.fixture(scope="module")
def never_ready(make):
    return make.template(workspace=NEVER_READY)


@pytest.fixture(scope="module")
def urls():
    with cluster.replica_urls() as found:
        yield found


def at_once(account, urls, count, headers=None, **body):
    clients = [account.client(url, account.http.key) for url in urls]

    def post(number):
        return clients[number % len(clients)].post("v1/workspaces", json=body, headers=headers)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(post, range(count)))


def outcomes(replies):
    return collections.Counter(each.json().get("error", each.status_code) for each in replies)


def assert_nothing_is_left(account, name):
    assert name not in account.workspaces()
    kinds = ("pods", "pvc", "secrets", "configmaps", "executors", "networkpolicies")
    eventually(
        lambda: not any(cluster.items(kind, f"execbay.dev/workspace={name}") for kind in kinds), 60, 0.5
    )


def test_forty_at_once_over_two_replicas_against_a_limit_of_ten_give_ten(make, pod_free, urls):
    account = make.account(templates=[pod_free], limits={"workspaces": 10})

    replies = at_once(account, urls, 40)

    assert outcomes(replies) == {201: 10, "quota_exceeded": 30}
    names = sorted(each.json()["name"] for each in replies if each.is_success)
    assert sorted(account.workspaces()) == names
    # The API has refused the others, and not the operator: none of them was ever made.
    assert [each["message"] for each in accounts.audit_trail(account) if each["result"] == "ok"] == [
        "workspace.create"
    ] * 10

    first, second = (account.client(url) for url in urls)
    ok(first.delete(f"v1/workspaces/{names[0]}"))
    ok(second.post("v1/workspaces"))
    refused(first.post("v1/workspaces"), 429, "quota_exceeded")


def test_the_limits_of_storage_and_of_running_are_as_exact(make, pod_free, never_ready, urls):
    stores = make.account(templates=[pod_free], limits={"storage": "3Gi"})
    runs = make.account(templates=[never_ready], limits={"running": 2})

    assert outcomes(at_once(stores, urls, 8)) == {201: 3, "quota_exceeded": 5}
    assert outcomes(at_once(runs, urls, 8, wait=0)) == {201: 2, "quota_exceeded": 6}

    first, _ = runs.workspaces()
    assert ok(runs.http.post(f"v1/workspaces/{first}/stop"))["state"] == "stopped"
    third = runs.create(wait=0)["name"]
    refused(runs.http.post(f"v1/workspaces/{first}/start"), 429, "quota_exceeded")
    refused(runs.at(first).exec("true"), 429, "quota_exceeded")
    ok(runs.http.delete(f"v1/workspaces/{third}"))
    assert ok(runs.http.post(f"v1/workspaces/{first}/start", json={"wait": 0}))["state"] == "starting"


@pytest.mark.parametrize("is_named", [False, True])
def test_retries_at_once_on_both_replicas_make_one_also_in_the_last_place(make, pod_free, urls, is_named):
    account = make.account(templates=[pod_free], limits={"workspaces": 1})
    body, once = {"name": f"{account.name}-one"} if is_named else {}, {"Idempotency-Key": "once"}

    replies = at_once(account, urls, 6, once, **body)
    replies.append(account.post("once", wait=0, **body))

    assert outcomes(replies) == {201: 7}
    ((name, key),) = {(each.json()["name"], each.json()["key"]) for each in replies}
    assert list(account.workspaces()) == [name]
    for other in ({**body, "ttl": 60}, {"name": f"{account.name}-two"}):
        refused(account.post("once", **other), 409, "idempotency_conflict")

    refused(account.http.delete("v1/workspaces"), 422, "invalid_request")
    assert ok(account.http.delete("v1/workspaces", headers=once))["name"] == name
    refused(account.http.delete("v1/workspaces", headers=once), 404, "workspace_not_found")
    assert account.create(idempotency_key="once", **body)["key"] != key


def test_a_retry_does_not_get_a_workspace_whose_deletion_has_begun(make, pod_free):
    account = make.account(templates=[pod_free])
    first = account.create(idempotency_key="once")
    cluster.kubectl("annotate", "workspace", first["name"], "execbay.dev/deleted-by=someone")

    second = account.create(idempotency_key="once")

    assert second["key"] != first["key"]
    assert ok(account.client(second["url"], second["key"]).get("v1/me"))["project_id"] == second["name"]


@pytest.mark.parametrize(
    ("workspace", "cause"),
    [({"image": "Not/An:Image"}, "ImagePullFailed"), ({"setup": "echo no luck; exit 3"}, "no luck")],
    ids=["image", "setup"],
)
def test_a_failed_creation_names_the_cause_and_leaves_nothing(make, workspace, cause):
    account = make.account(templates=[make.template(workspace=workspace)])

    assert cause in refused(account.post(name=account.name), 409, "executor_not_ready")

    assert_nothing_is_left(account, account.name)


@contextlib.contextmanager
def open_creation(account, **body):
    """Yields the workspace's name. At the end the caller leaves."""
    url, content = account.http.base_url, json.dumps(body)
    heads = f"Host: x\r\nAuthorization: Bearer {account.http.key}\r\nIdempotency-Key: once"
    with socket.create_connection((url.host, url.port)) as connection:
        request = (
            f"POST /v1/workspaces HTTP/1.1\r\n{heads}\r\nContent-Length: {len(content)}\r\n\r\n{content}"
        )
        connection.sendall(request.encode())
        yield next(iter(eventually(account.workspaces, every=0.2)))


def test_an_abandoned_creation_leaves_nothing(make, never_ready):
    account = make.account(templates=[never_ready], limits={"workspaces": 1})

    with open_creation(account) as name:
        eventually(lambda: cluster.items("pods", f"execbay.dev/workspace={name}"))

    eventually(lambda: not account.workspaces(), 10, every=0.2)
    assert_nothing_is_left(account, name)
    assert [(each["message"], each["what"].get("reason")) for each in accounts.audit_trail(account)] == [
        ("workspace.create", None),
        ("workspace.start", "Created"),
        ("workspace.delete", "CreationAbandoned"),
    ]
    assert account.create(wait=0)["state"] == "starting"


def test_what_a_retry_was_given_stays_when_the_first_call_leaves(make, never_ready):
    account = make.account(templates=[never_ready])

    with open_creation(account) as name:
        given = account.create(idempotency_key="once", wait=1)

    assert (given["name"], given["state"]) == (name, "starting")
    # This waits for longer than the first call takes to notice.
    assert account.create(idempotency_key="once", wait=2)["key"] == given["key"]
    assert "execbay.dev/awaited-until" not in account.workspaces()[name]["metadata"]["annotations"]


def test_a_call_that_leaves_takes_nothing_from_an_earlier_one_that_still_waits(make, never_ready):
    account = make.account(templates=[never_ready])

    def waiters():
        notes = [each["metadata"]["annotations"] for each in account.workspaces().values()]
        return [len(each.get("execbay.dev/awaited-by", "").split()) for each in notes]

    with open_creation(account):
        with open_creation(account):
            eventually(lambda: waiters() == [2], every=0.2)
        eventually(lambda: waiters() == [1], every=0.2)
    eventually(lambda: waiters() == [], every=0.2)


def test_a_workspace_ends_with_its_ttl(make, pod_free):
    account = make.account(templates=[pod_free])
    made = account.create(ttl=60)

    ok(account.http.patch(f"v1/workspaces/{made['name']}", json={"ttl": 2}))

    eventually(lambda: not account.workspaces(), every=0.3)
    refused(account.client(made["url"], made["key"]).get("v1/me"), 401, "unauthorized")
    assert_nothing_is_left(account, made["name"])


def test_the_list_has_pages_and_filters(make, pod_free):
    account = make.account(templates=[pod_free])
    labels = [{"user": "ada", "job": "a=b"}, {"user": "ada"}, {"user": ""}, {}]
    names = [account.create(name=f"{account.name}-{n}", labels=each)["name"] for n, each in enumerate(labels)]

    def listed(**query):
        page = ok(account.http.get("v1/workspaces", params=query))
        return [names.index(each["name"]) for each in page["workspaces"]], page["next_cursor"]

    assert listed() == listed(state="stopped", limit=4) == ([0, 1, 2, 3], None)
    assert listed(limit=3) == ([0, 1, 2], names[2])
    assert listed(limit=3, cursor=names[2]) == ([3], None)
    assert listed(label="user") == ([0, 1, 2], None)
    assert listed(label="user=") == ([2], None)
    assert listed(label=["user=ada", "job=a=b"]) == ([0], None)
    assert listed(state="running") == ([], None)
    for query in ({"limit": 1001}, {"state": "asleep"}, {"label": ""}):
        refused(account.http.get("v1/workspaces", params=query), 422, "invalid_request")
