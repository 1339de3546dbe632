"""An account's snapshots and forks: its limit, and that no other account can name or share them."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import execbay
from execbay_api.features.workspaces.marks import generated_name
from execbay_crds.account import Account
from tests.cluster import accounts, cli, snapshots
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.snapshots import KEYS, TREE, restore, stored_bytes, take
from tests.cluster.tools import Tools
from tests.cluster.workspaces import BUSYBOX, Workspace, assert_reported
from tests.waiting import eventually

PREPARE = "echo one >file; echo home >/root/note; mkdir -p /opt; echo tool >/opt/tool; seq 50000 >numbers"
DEBIAN = "localhost/debian:dev"


@pytest.fixture(scope="module")
def make():
    with accounts.made() as make:
        yield make


@pytest.fixture(scope="module")
def templates(make):
    """The second gives its key no `snapshots`, and the third has another image."""
    blueprints = [{"keys": KEYS, "egress": {"allow": ["a.test", "b.test"]}}, {}, {"image": DEBIAN}]
    return [make.template(workspace=each) for each in blueprints]


@pytest.fixture(scope="module")
def both(make, templates):
    """Two accounts, each with a prepared workspace."""
    made = [make.account(templates=templates) for _ in range(2)]
    choices = {"labels": {"task": "7"}, "env": {"A": "b"}, "allow": ["a.test"], "ttl": 7200}
    for each in made:
        each.source = each.create(**choices, resources={"limits": {"memory": "512Mi"}})
        each.agent = each.at(each.source["name"])
        each.agent.sh(PREPARE)
    return made


@pytest.fixture
def account(both):
    yield both[0]
    for each in both:
        for name in each.workspaces().keys() - {each.source["name"]}:
            cluster.kubectl("delete", "workspace", name, "--ignore-not-found")
        for name in snapshots.names(each.http):
            cluster.kubectl("delete", "workspacesnapshot", name, "--ignore-not-found")
        each.patch(limits=None)
        eventually(lambda each=each: stored_bytes(shelf_of(each)) == 0, every=0.3)


def shelf_of(account):
    return f"{snapshots.STORE}/account.{account.name}"


def fork(account, name=None, key=None, **body):
    route, headers = f"v1/workspaces/{name or account.source['name']}/fork", key and {"Idempotency-Key": key}
    return account.http.post(route, json=body, headers=headers, timeout=200)


def limit(account, **limits):
    account.patch(limits=limits)
    eventually(lambda: limits.items() <= ok(account.http.get("v1/account"))["limits"].items())


def test_forks_are_copies_with_keys_of_their_own_and_a_retry_makes_no_more(account):
    source, tree = account.source, account.agent.sh(TREE)

    response = fork(account, key="once", count=2, labels={"attempt": "yes"})

    assert response.status_code == 201, response.text
    forks = response.json()["workspaces"]
    assert len({each["key"] for each in [source, *forks]}) == 3
    for each in forks:
        assert (each["state"], each["labels"]) == ("running", {"task": "7", "attempt": "yes"})
        assert all(each[field] == source[field] for field in ("template", "image", "allow", "limits"))
        assert source["expires_at"] <= each["expires_at"]
        agent = account.at(each["name"], each["key"])
        assert (agent.sh(TREE), agent.sh("echo $A; echo changed >file")) == (tree, "b")
        refused(account.at(each["name"], source["key"]).get("v1/me"), 401, "unauthorized")
        refused(account.at(source["name"], each["key"]).get("v1/me"), 401, "unauthorized")
    assert account.agent.sh(TREE) == tree
    eventually(lambda: snapshots.names(account.http) == [])
    again = ok(fork(account, key="once", count=2, labels={"attempt": "yes"}))["workspaces"]
    # Each has saved its system since.
    assert [each | {"system": None} for each in again] == [each | {"system": None} for each in forks]
    refused(fork(account, key="once", count=3), 409, "idempotency_conflict")
    assert len(account.workspaces()) == 3


def test_forks_are_made_all_or_none(account):
    limit(account, workspaces=3)
    told = refused(fork(account, count=3), 429, "quota_exceeded")
    assert f"3 workspaces were asked for, and the account {account.name} has room for 2" in told
    refused(fork(account, count=0), 422, "invalid_request")
    limit(account, workspaces=100)

    stored = Account.model_validate(cluster.get("account", account.name))
    in_the_way = Workspace(generated_name(stored, "partly\n1")).apply(start="OnApproval")
    try:
        refused(fork(account, key="partly", count=2), 409, "name_taken")
    finally:
        in_the_way.remove_all()

    eventually(lambda: list(account.workspaces()) == [account.source["name"]])
    eventually(lambda: snapshots.names(account.http) == [])


def test_a_snapshot_outlives_its_workspace_and_starts_others_but_no_namesake_sees_it(account, templates):
    name = f"{account.name}-first"
    account.create(name=name)
    account.at(name).sh(PREPARE)
    tree, snapshot = account.at(name).sh(TREE), take(account.at(name))
    ok(account.http.delete(f"v1/workspaces/{name}"))
    eventually(lambda: Workspace(name).children("pods,pvc") == [], every=0.3)

    namesake = account.at(name, account.create(name=name)["key"])
    started = account.create(from_snapshot=snapshot["name"], template=templates[1])

    assert (snapshots.names(namesake), snapshots.names(account.http)) == ([], [snapshot["name"]])
    refused(restore(namesake, snapshot), 404, "snapshot_not_found")
    assert (account.at(started["name"]).sh(TREE), started["image"]) == (tree, BUSYBOX)
    refused(account.post(from_snapshot=snapshot["name"], template=templates[2]), 403, "over_template")
    refused(account.post(from_snapshot=snapshot["name"], image=DEBIAN), 422, "invalid_request")
    refused(account.at(started["name"]).post("v1/snapshots"), 403, "forbidden")
    (copy,) = ok(fork(account, started["name"]))["workspaces"]
    assert account.at(copy["name"]).sh(TREE) == tree


def test_nothing_of_another_account_can_be_named_and_no_bytes_are_shared(account, both, new_workspace):
    other, ours = both[1], take(account.agent)
    same_files = take(other.agent)

    def answers(snapshot, workspace):
        route = f"v1/snapshots/{snapshot}"
        calls = [
            client.request(method, route)
            for client in (other.http, other.agent)
            for method in ("GET", "DELETE")
        ]
        calls += [
            other.agent.post(f"{route}/restore"),
            other.post(from_snapshot=snapshot),
            fork(other, workspace),
        ]
        return [(each.status_code, each.text) for each in calls]

    absent = answers("absent", "absent")
    assert answers(ours["name"], account.source["name"]) == absent
    assert {status for status, _ in absent} == {404}
    assert [snapshots.names(each.http) for each in both] == [[ours["name"]], [same_files["name"]]]
    assert same_files["new_bytes"] == same_files["bytes"] < stored_bytes(shelf_of(other))
    assert take(account.agent)["new_bytes"] < ours["bytes"] / 10

    declared = new_workspace(account=other.name, **{"from": {"snapshot": ours["name"]}})
    assert_reported(declared, "SnapshotUnusable", "There is no WorkspaceSnapshot")
    assert declared.children("pods,pvc") == []


def test_a_snapshot_without_an_account_is_no_account_keys(account, new_workspace):
    with snapshots.clearing_up(new_workspace(**snapshots.SAVER, start="OnApproval")) as workspace:
        name = take(workspace.agent())["name"]

        refused(account.post(from_snapshot=name), 404, "snapshot_not_found")
        refused(account.http.delete(f"v1/snapshots/{name}"), 404, "snapshot_not_found")


def test_the_limit_holds_against_a_crowd_and_for_declared_ones(account):
    limit(account, snapshots=2)
    declared = f"{account.name}-declared"

    with ThreadPoolExecutor(6) as threads:
        replies = list(
            threads.map(
                lambda agent: agent.post("v1/snapshots"),
                [account.at(account.source["name"]) for _ in range(6)],
            )
        )

    assert sorted(each.status_code for each in replies) == [201] * 2 + [429] * 4
    eventually(lambda: len(snapshots.names(account.http)) == 2)
    assert ok(account.http.get("v1/account"))["used"]["snapshots"] == 2
    eventually(lambda: account.status()["used"]["snapshots"] == 2)
    refused(fork(account), 429, "quota_exceeded")
    snapshots.declare(declared, workspace=account.source["name"])
    eventually(lambda: "QuotaExceeded" in json.dumps(snapshots.await_state(declared, "Pending")))

    ok(account.http.delete(f"v1/snapshots/{snapshots.names(account.http)[0]}"))

    assert snapshots.await_state(declared, "Ready")["account"] == account.name


def test_the_sdk_the_command_and_mcp_fork(account):
    def command(*words):
        variables = dict(zip(("EXECBAY_URL", "EXECBAY_KEY"), account.credentials(), strict=True))
        result = cli.execbay(*words, env=os.environ | variables)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    source, tools = account.source["name"], Tools(account.http)
    snapshot = command("snapshot", source)
    with execbay.Account(*account.credentials()) as client:
        (by_sdk,) = client.fork(source, wait=0)
        names = [
            command("fork", source, "--no-wait"),
            *tools.call("workspace_fork", workspace=source, wait=0)["workspaces"],
            json.loads(command("create", "--from-snapshot", snapshot, "--no-wait", "--json"))["name"],
        ]

        with by_sdk:
            assert by_sdk.run("cat file").output == "one\n"
        assert [account.at(each).sh("cat file /opt/tool") for each in names] == ["one\ntool"] * 3
        eventually(lambda: [each.name for each in client.snapshots.list()] == [snapshot])
        assert [each["name"] for each in json.loads(command("snapshot", names[2], "--list", "--json"))] == [
            snapshot
        ]
        assert command("snapshot", source, "--restore", snapshot) == f"Restored {snapshot}."
        assert tools.call("account_snapshot_list")["snapshots"] == json.loads(
            command("snapshot", "--list", "--json")
        )
        tools.call("account_snapshot_delete", name=snapshot)
        eventually(lambda: client.snapshots.list() == [])
