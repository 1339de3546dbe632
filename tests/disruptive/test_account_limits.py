"""An account's limits and guards while a replica dies, or the operator is down."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import httpx
import pytest

from execbay_api.features.workspaces.book import Book, Place
from execbay_crds import account as declared
from execbay_crds.meta import Metadata
from tests.cluster import accounts, vault
from tests.cluster import kubectl as cluster
from tests.cluster.accounts import POD_FREE
from tests.cluster.agent import ok, refused
from tests.cluster.network import OPEN_NAMESPACE
from tests.waiting import eventually


@pytest.fixture
def make():
    with accounts.made() as maker:
        yield maker


def reserve_and_die(account):
    """Leaves what a replica does that is killed between its reservation and the creation."""
    book, limits = Book(datetime.now(UTC)), declared.Account(metadata=Metadata(name=account.name))
    book.reserve(limits, {}, Place(name="never-made", storage_bytes=1, is_running=False))
    metadata = declared.kept_for(account.namespace, account.name, "reservations")
    data = {"reservations.json": book.text()}
    cluster.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})


def test_a_killed_replica_leaks_no_quota(make):
    never_ready = make.template(workspace={"nodeSelector": {"no-such": "node"}})
    waiting = make.account(templates=[never_ready], limits={"workspaces": 4})
    started = make.account(templates=[never_ready])
    reserved = make.account(templates=[make.template(workspace=POD_FREE)], limits={"workspaces": 1})
    for account in (waiting, started, reserved):
        ok(account.http.get("v1/account"))

    with ThreadPoolExecutor(5) as pool:
        answerable = pool.submit(started.post)
        eventually(lambda: any(each.get("status", {}).get("keys") for each in started.workspaces().values()))
        # Without a key the others can't be answered, so they are still open when the kill comes.
        with cluster.operator_down():
            calls = [pool.submit(waiting.post) for _ in range(4)]
            eventually(lambda: len(waiting.workspaces()) == 4, every=0.2)
            reserve_and_die(reserved)
            refused(reserved.post(), 429, "quota_exceeded")
            cluster.kill_api_pods()
    assert all(isinstance(call.exception(), httpx.TransportError) for call in calls)

    eventually(lambda: not waiting.workspaces(), 60, every=0.5)
    assert [waiting.post(wait=0).status_code for _ in range(5)] == [201] * 4 + [429]
    ok(reserved.post())
    assert [ok(answerable.result())["name"]] == list(started.workspaces())


@pytest.fixture
def where_templates_bind():
    with (
        accounts.made(OPEN_NAMESPACE) as maker,
        vault.secret(
            {"given": "the template's", "other": "another team's"}, namespace=OPEN_NAMESPACE
        ) as refs,
        cluster.operator_with([f"accounts.requiredIn={{{OPEN_NAMESPACE}}}"], "EXECBAY_ACCOUNTS_REQUIRED_IN"),
    ):
        yield maker, refs


def test_while_the_operator_is_down_an_edit_opens_no_secret_and_a_ttl_still_ends(where_templates_bind):
    make, refs = where_templates_bind
    template = make.template(workspace={**POD_FREE, **vault.granted([refs.given])})
    account = make.account(templates=[template], limits={"workspaces": 2})
    edited, ending = (account.create()["name"] for _ in range(2))
    agent = account.at(edited)
    assert [each["ref"] for each in ok(agent.get("v1/me"))["secrets"]] == [refs.given]

    with cluster.operator_down():
        change = json.dumps({"spec": vault.granted([refs.given, refs.other])})
        cluster.kubectl(
            "patch", "workspace", edited, "--type=merge", "--patch", change, namespace=OPEN_NAMESPACE
        )
        ok(account.http.patch(f"v1/workspaces/{ending}", json={"ttl": 2}))

        eventually(lambda: ok(agent.get("v1/me"))["secrets"] == [])
        assert "not accepted" in refused(agent.submit("true", env={"T": refs.other}), 403, "secret_forbidden")
        eventually(lambda: ok(account.http.get("v1/account"))["used"]["workspaces"] == 1)
        refused(account.at(ending).get("v1/me"), 404, "workspace_not_found")
        assert ending in account.workspaces()

    eventually(lambda: ending not in account.workspaces(), 60, every=0.3)
    refused(agent.submit("true", env={"T": refs.other}), 403, "secret_forbidden")
