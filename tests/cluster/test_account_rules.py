"""What the operator holds a declared Workspace to, once that names an Account."""

import json
import time
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from tests.cluster import accounts
from tests.cluster import kubectl as cluster
from tests.cluster.accounts import POD_FREE
from tests.cluster.agent import ok, refused
from tests.cluster.workspaces import BUSYBOX, Workspace, assert_reported, epoch
from tests.waiting import eventually

OFF = {"image": BUSYBOX, **POD_FREE}
CREDENTIAL = {"name": "a", "url": "https://outside.test", "env": "A"}


@pytest.fixture
def make():
    with accounts.made() as maker:
        yield maker


def ready(kind, name):
    found = cluster.get(kind, name)
    assert found["status"]["observedGeneration"] == found["metadata"]["generation"]
    condition = found["status"]["conditions"][0]
    return condition["status"], condition["reason"]


def soon(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def test_an_account_and_its_template_say_what_they_lack(make):
    name = f"late-{time.time_ns()}"
    account = make.account(templates=[name])
    eventually(lambda: ready("accounts", account.name) == ("False", "TemplateMissing"))

    make.template(name, {"plan": "gold"})
    eventually(lambda: ready("workspacetemplates", name) == ("False", "UnknownPlan"))
    make.template(name, {"plan": "solo"})
    eventually(
        lambda: ready("workspacetemplates", name) == ready("accounts", account.name) == ("True", "Ready")
    )

    assert cluster.get("workspacetemplates", name)["status"]["accounts"] == [account.name]
    row = cluster.kubectl("get", "acct", account.name, "--no-headers").split()
    assert row[:-1] == [account.name, "premium", "0", "100", "0", "0", "unlimited", "True", "Ready"]
    make.template(name, {"pool": name})
    eventually(lambda: ready("workspacetemplates", name) == ("True", "PoolNotFound"))
    accounts.declare("WorkspacePool", name, {"size": 0})
    try:
        eventually(lambda: ready("workspacetemplates", name) == ("True", "PoolMismatch"))
    finally:
        cluster.kubectl("delete", "workspacepool", name)
    account.patch(plan="gold")
    eventually(lambda: ready("accounts", account.name) == ("False", "UnknownPlan"))


@pytest.mark.parametrize(
    ("kind", "spec", "words"),
    [
        ("Account", {"limits": {"workspaces": -1}}, "spec.limits.workspaces"),
        ("Account", {"members": [{"role": "Owner"}]}, "set group or email"),
        ("Account", {"keys": [{"name": "a"}, {"name": "a"}]}, "Duplicate"),
        ("Workspace", {"credentials": [{**CREDENTIAL, "name": name} for name in "ab"]}, "the same env"),
        ("Workspace", {"credentials": [{**CREDENTIAL, "env": "PATH"}]}, "commands need"),
        ("Workspace", {"credentials": [{**CREDENTIAL, "allow": [{"path": "/a/**"}]}]}, "has **"),
        ("Workspace", {"credentials": [{**CREDENTIAL, "allow": [{"methods": []}]}]}, "at least 1"),
        ("WorkspaceTemplate", {"maxTTL": "1 day"}, "spec.maxTTL"),
        ("WorkspaceTemplate", {"workspace": {"account": "other"}}, "unknown field"),
        ("WorkspaceTemplate", {"workspace": {"keys": [{"name": "a", "sha256": "0" * 64}]}}, "sha256"),
    ],
)
def test_a_mistake_is_refused_by_name(kind, spec, words):
    manifest = {
        "apiVersion": "execbay.dev/v1alpha1",
        "kind": kind,
        "metadata": {"name": "mistaken"},
        "spec": spec,
    }

    result = cluster.attempt("create", "--dry-run=server", "--filename=-", stdin=json.dumps(manifest))

    assert words in result.stderr


def test_deleting_a_keys_secret_rotates_it_and_removing_the_key_deletes_it(make):
    account = make.account()
    old, secret = account.key(), f"{account.name}.account.key.app"

    cluster.kubectl("delete", "secret", secret)
    eventually(lambda: account.key() != old)
    account.patch(keys=[])

    eventually(lambda: cluster.attempt("get", "secret", secret).returncode)


def test_a_workspaces_own_plan_gives_it_nothing_beyond_its_accounts(make, new_workspace):
    account = make.account(plan="free")
    eventually(lambda: ready("accounts", account.name))

    workspace = new_workspace(account=account.name, plan="premium")

    assert "the account's plan free" in workspace.await_condition("Ready", reason="NoExecutor")["message"]


def test_a_workspace_waits_for_its_account(make, new_workspace):
    name = f"late-{time.time_ns()}"
    workspace = new_workspace(account=name, **OFF)
    assert_reported(workspace, "AccountMissing", name)
    assert workspace.children("pods,pvc") == []

    make.account(name)

    workspace.await_condition("Ready")
    assert workspace.status()["account"] == name


def test_declared_workspaces_keep_to_the_limits_exactly(make):
    account = make.account(limits={"workspaces": 3})
    members = [Workspace() for _ in range(8)]
    items = [
        {
            "apiVersion": "execbay.dev/v1alpha1",
            "kind": "Workspace",
            "metadata": {"name": each.name},
            "spec": spec,
        }
        for each in members
        for spec in [{"account": account.name, "storage": {"whenDeleted": "Delete"}, **OFF}]
    ]

    def by_reason(refused_count):
        found = {"Stopped": [], "OverAccountLimit": []}
        for name, each in account.workspaces().items():
            found.setdefault(each["status"].get("conditions", [{}])[0].get("reason"), []).append(name)
        assert {reason: len(names) for reason, names in found.items()} == {
            "Stopped": 3,
            "OverAccountLimit": refused_count,
        }
        return found

    cluster.apply({"apiVersion": "v1", "kind": "List", "items": items})
    first = eventually(lambda: by_reason(5), every=0.3)
    assert Workspace(first["OverAccountLimit"][0]).children("pvc") == []
    Workspace(first["Stopped"][0]).delete()
    second = eventually(lambda: by_reason(4), every=0.3)
    account.patch(limits={"workspaces": 1})

    eventually(lambda: ready("accounts", account.name))
    assert by_reason(4) == second
    eventually(
        lambda: account.status()["used"] == {"workspaces": 3, "running": 0, "storage": "30Gi", "snapshots": 0}
    )


def test_storage_is_limited_for_a_new_volume_and_for_a_growing_one(make, new_workspace):
    account = make.account(limits={"storage": "3Gi"})
    first = new_workspace(account=account.name, storage={"size": "2Gi"}, **OFF)
    first.await_condition("Ready")

    second = new_workspace(account=account.name, storage={"size": "2Gi"}, **OFF)
    assert_reported(second, "OverAccountLimit", "2Gi of its 3Gi")
    second.patch(storage={"size": "1Gi"})
    second.await_condition("Ready")
    first.patch(storage={"size": "3Gi"})

    assert_reported(first, "OverAccountLimit", "1Gi of its 3Gi")
    assert [each["spec"]["resources"]["requests"]["storage"] for each in first.children("pvc")] == ["2Gi"]


def test_only_so_many_run_however_they_are_started(make, new_workspace):
    account = make.account(limits={"running": 1})
    first = new_workspace(account=account.name, image=BUSYBOX).running()

    second = new_workspace(account=account.name, image=BUSYBOX)
    second.await_condition("Ready", reason="RunningLimit")
    second.scale(1)
    eventually(lambda: second.get("executor")["spec"]["replicas"] == 0)
    assert "running workspaces, 1" in refused(second.agent().exec("true"), 429, "quota_exceeded")
    assert second.children("pods") == []

    first.stop()
    assert second.agent().sh("echo served") == "served"


def test_retained_files_go_to_no_other_account(make, new_workspace):
    ours, theirs = make.account(), make.account()
    workspace = new_workspace(account=ours.name, **OFF)
    workspace.await_condition("Ready")
    (claim,) = workspace.children("pvc")
    workspace.delete()

    workspace.apply(account=theirs.name, storage={"whenDeleted": "Delete"}, **OFF)
    assert_reported(workspace, "FilesOfAnotherAccount", claim["metadata"]["name"])
    assert [each["metadata"].get("ownerReferences") for each in workspace.children("pvc")] == [None]
    workspace.delete()

    workspace.apply(account=ours.name, **OFF).await_condition("Ready")
    assert workspace.status()["volumeClaimName"] == claim["metadata"]["name"]


def test_a_declared_workspace_turns_expired_and_keeps_its_files(new_workspace):
    workspace = new_workspace(image=BUSYBOX)
    agent = workspace.agent()
    agent.sh("echo kept >note")

    workspace.patch(expiresAt=soon(2))

    workspace.await_condition("Ready", reason="Expired")
    assert (workspace.status()["state"], workspace.children("pods")) == ("Expired", [])
    assert "expired" in refused(agent.exec("true"), 409, "executor_not_ready")
    workspace.patch(expiresAt=None)
    workspace.await_condition("Ready", reason="Stopped")
    assert agent.sh("cat note") == "kept"


def test_an_account_has_one_budget_that_no_deletion_gives_back(make, new_workspace):
    account = make.account(plan="twenty")
    spec = {"account": account.name, "image": BUSYBOX, "start": "OnDemand"}
    first, second, late = (new_workspace(**spec, plan=plan) for plan in (None, "premium", None))
    for each in (first, second):
        each.agent()
        each.scale(1)
    stop_at = first.running().status("executor")["stopAt"]
    assert second.running().status("executor")["stopAt"] == stop_at
    pod = second.pod()
    assert epoch(pod["status"]["startTime"]) + pod["spec"]["activeDeadlineSeconds"] == epoch(stop_at)
    eventually(lambda: account.status().get("stopAt") == stop_at)

    first.delete()

    second.await_condition("Ready", reason="BudgetUsed")
    assert time.time() >= epoch(stop_at)
    eventually(lambda: account.status()["timeLeft"] == "0s" and "stopAt" not in account.status())
    assert "renews" in refused(late.agent().exec("true"), 409, "executor_not_ready")
    cluster.kubectl("delete", "account", account.name)
    account.apply(plan="twenty")
    eventually(lambda: account.status().get("timeLeft") == "0s")
    late.scale(1)
    late.await_condition("Ready", reason="BudgetUsed")
    assert late.children("pods") == []


def test_the_clock_stops_with_the_last_workspace_even_one_that_is_deleted(make, new_workspace):
    account = make.account(plan="solo")
    workspace = new_workspace(account=account.name, image=BUSYBOX, start="OnDemand")
    workspace.agent().sh("true")
    stop_at = workspace.status("executor")["stopAt"]
    ok(workspace.agent().post("v1/restart", timeout=90))
    assert workspace.status("executor")["stopAt"] == stop_at
    eventually(lambda: "stopAt" in account.status())

    workspace.delete()

    eventually(lambda: "stopAt" not in account.status())
    assert 3500 < account.status()["budget"]["secondsLeft"] < 3600


def test_the_trail_and_the_metrics_tell_who_did_what_and_for_how_long(make, new_workspace):
    def trail():
        selector = "--selector=app.kubernetes.io/component=operator"
        log = cluster.kubectl("logs", selector, "--tail=-1", namespace=cluster.RELEASE_NAMESPACE)
        entries = [json.loads(line) for line in log.splitlines() if f'"workspaces/{workspace.name}"' in line]
        return [(each["message"], each["who"], each["what"].get("reason")) for each in entries]

    def counted():
        (operator,) = cluster.component_pods("operator")
        served = httpx.get(f"http://{operator['status']['podIP']}:9090/metrics", trust_env=False).text
        lines = [each for each in served.splitlines() if f'account="{account.name}"' in each]
        return {each.partition("{")[0]: float(each.split()[-1]) for each in lines}

    account, began = make.account(), time.time()
    workspace = new_workspace(account=account.name, image=BUSYBOX, resources={"limits": {"cpu": "500m"}})
    workspace.running().stop()
    account.at(workspace.name).sh("true")
    workspace.patch(idleTimeout="1s")
    workspace.await_condition("Ready", reason="Idle")
    workspace.delete()

    expected = [
        ("workspace.create", "kubernetes:kubectl-client-side-apply", None),
        ("workspace.start", "kubernetes:kubectl-client-side-apply", "Created"),
        ("workspace.stop", "kubernetes", None),
        ("workspace.start", f"account:{account.name}/app", None),
        ("workspace.stop", "operator", "Idle"),
        ("workspace.delete", "kubernetes", None),
    ]
    eventually(lambda: len(trail()) >= len(expected), every=0.5)
    assert trail() == expected
    figures = eventually(
        lambda: (found := counted()).get("execbay_usage_running_seconds_total", 0) > 1 and found
    )
    assert figures["execbay_usage_running_seconds_total"] < time.time() - began
    assert figures["execbay_usage_cpu_seconds_total"] == pytest.approx(
        figures["execbay_usage_running_seconds_total"] / 2
    )
