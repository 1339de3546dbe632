"""Accounts where the operator is away or set otherwise, and their fixed address."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.cluster import accounts
from tests.cluster import kubectl as cluster
from tests.cluster.accounts import POD_FREE
from tests.cluster.agent import ok, refused
from tests.cluster.network import FAR, FIXED, OPEN_NAMESPACE, needs_outside
from tests.cluster.workspaces import BUSYBOX, assert_reported
from tests.waiting import eventually


@pytest.fixture
def make():
    with accounts.made() as maker:
        yield maker


def test_an_expiry_needs_no_operator_and_no_second_is_counted_twice(make):
    account, began = make.account(templates=[make.template()]), time.time()
    ending, lasting = (account.create()["name"] for _ in range(2))
    running_at, agent = time.time(), account.at(ending)
    today = datetime.now(UTC).date()
    stale = f"{account.name}.account.usage.{today - timedelta(days=93)}"
    labels = {"execbay.dev/account": account.name, "execbay.dev/usage": str(today - timedelta(days=93))}
    cluster.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": stale, "labels": labels}})

    with cluster.operator_down():
        ok(account.http.patch(f"v1/workspaces/{ending}", json={"ttl": 1}))
        eventually(lambda: agent.exec("true").status_code == 404, every=0.2)
        refused(account.http.get(f"v1/workspaces/{ending}"), 404, "workspace_not_found")
        assert ending in account.workspaces()

    eventually(lambda: not cluster.items("pvc", f"execbay.dev/workspace={ending}"), 60, every=0.3)
    assert list(account.workspaces()) == [lasting]
    assert cluster.attempt("get", "configmap", stale).returncode
    asked_at = time.time()
    rows = ok(account.http.get("v1/usage", params={"by": "workspace"}))["rows"]
    seconds = {each["workspace"]: each["running_hours"] * 3600 for each in rows}
    assert asked_at - running_at - 1 <= seconds[lasting] <= time.time() - began + 1
    assert ending in seconds


def test_a_namespace_can_require_an_account_and_its_templates(new_workspace):
    given = {"image": BUSYBOX, "egress": {"allow": ["outside.test"]}, **POD_FREE}
    requiring = [f"accounts.requiredIn={{{OPEN_NAMESPACE}}}"]
    with (
        accounts.made(OPEN_NAMESPACE) as make,
        cluster.operator_with(requiring, "EXECBAY_ACCOUNTS_REQUIRED_IN"),
    ):
        template = make.template(workspace=given, maxTTL="1h")
        account = make.account(templates=[template])
        new_workspace(**given).await_condition("Ready")

        workspace = new_workspace(namespace=OPEN_NAMESPACE, image=BUSYBOX)
        assert_reported(workspace, "AccountRequired", "spec.account")
        workspace.patch(account=account.name)
        assert_reported(workspace, "OverTemplate", "egress.allow", "expiresAt")
        assert workspace.children("pods,pvc") == []
        workspace.patch(**given, expiresAt=(datetime.now(UTC) + timedelta(minutes=50)).isoformat())
        workspace.await_condition("Ready")

        made = account.create()["name"]
        ok(account.http.patch(f"v1/workspaces/{made}", json={"ttl": 600, "labels": {"a": "b"}, "allow": []}))
        make.template(template, {**given, "egress": {"allow": []}}, maxTTL="1h")
        workspace.patch(labels={"still": "accepted"})
        workspace.scale(1)
        agent = workspace.running().agent()

        workspace.patch(secrets=[{"ref": "vault://prod/token", "kind": "Value"}])
        message = workspace.await_condition("Ready", "False", "OverTemplate")["message"]
        assert "vault://prod/token" in message
        assert "egress" not in message
        eventually(lambda: refused(agent.exec("true"), 409, "executor_unavailable"))
        eventually(lambda: workspace.children("pods") == [])
        status = cluster.get("workspace", made, namespace=OPEN_NAMESPACE)["status"]
        assert "OverTemplate" not in json.dumps(status)


@needs_outside
def test_an_account_has_one_address_which_outlasts_its_workspaces(make, new_workspace):
    def seen_as(agent):
        return agent.sh(f"wget -qO- http://{FAR}")

    spec = {"image": BUSYBOX, "egress": {"fixedIP": True}}
    account = make.account(templates=[make.template(workspace=spec)])
    joiner = new_workspace(**spec).running()
    public = joiner.status()["outgoingIP"]

    joiner.patch(account=account.name)
    eventually(lambda: account.status().get("outgoingIP") == public and "address" not in joiner.ledger())
    made = account.create()["name"]
    assert seen_as(account.at(made)) == seen_as(joiner.agent()) == public

    restarts = squid_restarts(public)
    joiner.remove_all()
    ok(account.http.delete(f"v1/workspaces/{made}"))
    stranger = new_workspace(**spec).running()
    assert {public, seen_as(stranger.agent())} == FIXED.keys()
    waiting = new_workspace(**spec)
    waiting.await_condition("Running", "False", "NoAddressLeft")
    assert seen_as(account.at(account.create()["name"])) == public
    assert squid_restarts(public) == restarts

    cluster.kubectl("delete", "account", account.name)

    assert waiting.running().status()["outgoingIP"] == public
    eventually(lambda: seen_as(waiting.agent()) == public)


def squid_restarts(public):
    name = f"deployment/execbay-exit-{public.replace('.', '-')}"
    return cluster.kubectl("logs", name, namespace=cluster.RELEASE_NAMESPACE).count("has left its workspace")
