"""Accounts are apart, also in one namespace. No test here starts a pod."""

import base64
import hashlib
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster import accounts
from tests.cluster import kubectl as cluster
from tests.cluster.accounts import POD_FREE
from tests.cluster.agent import ok, refused
from tests.cluster.cli import set_password
from tests.cluster.tools import Tools, rpc
from tests.waiting import eventually

ABSENT = "no-such-workspace"


@pytest.fixture(scope="module")
def make():
    with accounts.made() as maker:
        yield maker


@pytest.fixture(scope="module")
def template(make):
    return make.template(workspace=POD_FREE)


@pytest.fixture(scope="module")
def ours(make, template):
    return make.account(templates=[template])


@pytest.fixture(scope="module")
def theirs(make, template):
    return make.account(templates=[template])


@pytest.fixture(scope="module")
def hidden(theirs):
    return theirs.create(idempotency_key="same", labels={"user": "ada"})


def routes(client, of_account):
    """Those of the API's own description that take a key."""
    return [
        (method.upper(), path)
        for path, methods in ok(client.get("openapi.json"))["paths"].items()
        for method, operation in methods.items()
        if ("Account" in operation["tags"]) == of_account and operation.get("security") != []
    ]


def filled(path, name):
    return re.sub(r"\{\w+\}", "x", path.replace("{project_id}", name).replace("{name}", name)).lstrip("/")


def test_another_accounts_workspace_is_as_absent_as_none_at_its_own_routes(ours, hidden):
    described = routes(ours.http, of_account=False)
    others = [("POST", "mcp"), ("PROPFIND", "dav/"), ("PUT", "dav/a"), ("GET", "a.txt"), ("GET", "files/a")]
    clients = {name: ours.at(name) for name in (hidden["name"], ABSENT)}

    def compare(method, path):
        first, second = (each.request(method, filled(path, name), json={}) for name, each in clients.items())
        assert (first.status_code, first.text) == (second.status_code, second.text), path
        # The owner's routes refuse every key before they look.
        if "Only the workspace's owner" not in first.text:
            assert first.status_code == 404, path
            assert method == "HEAD" or first.json()["error"] == "workspace_not_found", path

    # Each miss is confirmed by a live read, and calls at once share one.
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda route: compare(*route), [*described, *others]))
    assert len(described) > 30


def test_it_is_as_absent_at_the_accounts_routes(ours, theirs, hidden):
    named = [each for each in routes(ours.http, of_account=True) if "{name}" in each[1]]

    for method, path in named:
        replies = (
            ours.http.request(method, filled(path, name), json={}) for name in (hidden["name"], ABSENT)
        )
        assert len({refused(each, 404, "workspace_not_found") for each in replies}) == 1
    refused(
        ours.http.delete("v1/workspaces", headers={"Idempotency-Key": "same"}), 404, "workspace_not_found"
    )
    refused(ours.http.get("v1/workspaces/a,b=c"), 404, "workspace_not_found")

    assert len(named) == 6
    assert ok(ours.http.get("v1/workspaces", params={"label": "user"}))["workspaces"] == []
    assert hidden["name"] not in ours.http.get("v1/usage").text
    assert ok(theirs.at(hidden["name"]).get("v1/me"))["identity"] == f"account:{theirs.name}/app"


def test_it_is_as_absent_for_every_tool(ours, hidden):
    listed = ok(ours.http.post("mcp", json=rpc("tools/list")))["result"]["tools"]
    named = [each["name"] for each in listed if "workspace" in each["inputSchema"]["properties"]]

    def call(tool):
        Tools(ours.http).refused(tool, "workspace_not_found", workspace=hidden["name"])

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(call, named))
    assert len(named) == len(listed) - 5


def test_one_idempotency_key_gives_each_account_its_own(ours, hidden):
    own = ours.create(idempotency_key="same")["name"]
    ok(ours.http.delete(f"v1/workspaces/{own}"))

    assert own != hidden["name"]


def test_a_workspaces_key_opens_no_route_of_the_account(theirs, hidden):
    agent = theirs.client(key=hidden["key"])

    for method, path in routes(agent, of_account=True):
        refused(agent.request(method, filled(path, hidden["name"]), json={}), 403, "forbidden")
    Tools(agent).refused("workspace_create", "not_found")


def test_a_copied_hash_opens_nothing_of_the_account_that_copied_it(make, template, ours):
    digest = hashlib.sha256(ours.key().encode()).hexdigest()
    make.account(templates=[template], keys=[{"name": "app", "sha256": digest}])

    assert ok(ours.http.get("v1/account"))["name"] == ours.name


def test_a_name_that_is_held_is_never_taken_over(ours, theirs, hidden, new_workspace):
    declared = new_workspace(plan="free")

    for account, name in ((ours, hidden["name"]), (theirs, hidden["name"]), (ours, declared.name)):
        refused(account.post(name=name), 409, "name_taken")
    refused(ours.http.get(f"v1/workspaces/{declared.name}"), 404, "workspace_not_found")


def retained(new_workspace, account):
    """A workspace that is gone, and its claim."""
    earlier = new_workspace(account=account.name, **POD_FREE)
    claim = eventually(lambda: earlier.get().get("status", {}).get("volumeClaimName"))
    earlier.delete()
    return earlier, claim


def test_retained_files_go_only_to_their_own_account(ours, theirs, new_workspace):
    earlier, claim = retained(new_workspace, theirs)

    refused(ours.post(name=earlier.name), 409, "name_taken")
    theirs.create(name=earlier.name)

    eventually(lambda: earlier.status().get("volumeClaimName") == claim)
    assert earlier.get()["spec"]["storage"]["whenDeleted"] == "Delete"


def test_a_creation_that_fails_does_not_take_retained_files_with_it(make, template, new_workspace):
    account = make.account(templates=[template, broken := make.template(workspace={"image": "Not/An:Image"})])
    earlier, claim = retained(new_workspace, account)

    refused(account.post(name=earlier.name, template=broken), 409, "executor_not_ready")

    eventually(lambda: not earlier.children("secrets"))
    metadata = cluster.get("pvc", claim)["metadata"]
    assert metadata.keys() & {"ownerReferences", "deletionTimestamp"} == set()


@pytest.mark.parametrize("leftover", ["password", "target", "records"])
def test_nothing_else_of_a_predecessor_is_inherited(ours, new_workspace, leftover):
    earlier = new_workspace(plan="free", storage={"whenDeleted": "Delete"})
    eventually(lambda: earlier.children("secrets"))
    if leftover == "password":
        set_password(earlier, "the owner's own", "--owner")
        unowned = '--patch={"metadata": {"ownerReferences": null}}'
        earlier.kubectl("patch", "secret", f"{earlier.name}.passwords", "--type=merge", unowned)
    earlier.delete()
    if leftover == "target":
        earlier.add_target("web", host="203.0.113.80", user="visitor")
    elif leftover == "records":
        metadata = {"name": f"{earlier.name}.records", "labels": {"execbay.dev/workspace": earlier.name}}
        cluster.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    try:
        refused(ours.post(name=earlier.name), 409, "name_taken")
    finally:
        earlier.kubectl("delete", "secret", f"{earlier.name}.passwords", "--ignore-not-found")


def test_a_name_is_free_again_once_its_workspace_is_deleted(ours, theirs):
    name = theirs.create()["name"]
    ok(theirs.http.delete(f"v1/workspaces/{name}"))

    ours.create(name=name)

    refused(theirs.at(name).get("v1/me"), 404, "workspace_not_found")


def test_a_declared_workspace_can_be_used_but_not_changed(ours, new_workspace):
    declared = new_workspace(account=ours.name, labels={"from": "git"}, **POD_FREE)
    route = f"v1/workspaces/{declared.name}"
    eventually(lambda: ours.http.get(route).is_success)

    refused(ours.http.patch(route, json={"ttl": 1}), 409, "workspace_declared")
    refused(ours.http.delete(route), 409, "workspace_declared")
    assert ok(ours.http.post(f"{route}/stop"))["declared"] is True

    declared.patch(expiresAt="2020-01-01T00:00:00Z")
    eventually(lambda: ok(ours.http.get(route))["state"] == "expired")


def test_a_revoked_key_stops_within_seconds_at_every_workspace(make, template):
    account = make.account(templates=[template], keys=[{"name": "app"}, {"name": "old"}])
    names, old = [account.create()["name"] for _ in range(2)], account.key("old")
    basic = {"Authorization": "Basic " + base64.b64encode(f"any:{old}".encode()).decode()}
    with cluster.replica_urls() as urls:
        paths = ["v1/account", *(f"w/{account.namespace}/{name}/v1/me" for name in names)]
        clients = [account.client(url, old) for url in urls]

        def statuses():
            ways = [(each, path, way) for each in clients for path in paths for way in ({}, basic)]
            return {each.get(path, headers=way).status_code for each, path, way in ways}

        assert statuses() == {200}
        account.patch(keys=[{"name": "app"}])
        revoked = time.monotonic()
        eventually(lambda: {each.get(paths[-1]).status_code for each in clients} == {401}, 5)
        assert (time.monotonic() - revoked < 5, statuses()) == (True, {401})
    ok(account.at(names[0]).get("v1/me"))


def test_a_key_expires_and_a_minted_one_rotates(make, template):
    account = make.account(templates=[template])
    first = account.client()

    cluster.kubectl("delete", "secret", account.status()["keys"][0]["secretName"])
    eventually(lambda: first.get("v1/account").status_code == 401, 5)
    second = account.client()
    ok(second.get("v1/account"))

    account.patch(keys=[{"name": "app", "expiresAt": "2020-01-01T00:00:00Z"}])
    eventually(lambda: "expired at" in refused(second.get("v1/account"), 401, "unauthorized"), 5)
