"""What Argo CD and Flux rely on."""

import json
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.cluster import accounts
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, printed
from tests.cluster.workspaces import BUSYBOX, Workspace
from tests.waiting import eventually

FOLDER = "examples/gitops"
TRACKING = {"app.kubernetes.io/instance": "shop-app", "argocd.argoproj.io/instance": "shop-app"}
TEMPLATE = ["helm", "template", "execbay", "charts/execbay", "--namespace=execbay"]

needs_lua = pytest.mark.skipif(not shutil.which("lua5.1"), reason="lua5.1 is not installed")


def health(kind, name):
    """Argo CD's verdict, from the shipped rule."""

    def lua(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"[ {lua(key)} ] = {lua(each)}" for key, each in value.items()) + "}"
        if isinstance(value, list):
            return "{" + ", ".join(map(lua, value)) + "}"
        return f"[==[{value}]==]" if isinstance(value, str) else json.dumps(value)

    rules = yaml.safe_load(Path("examples/argocd/health.yaml").read_text())["data"]
    rule = rules[f"resource.customizations.health.execbay.dev_{kind}"]
    script = f"obj = {lua(cluster.get(kind, name))}\nprint((function()\n{rule}\nend)().status)"
    return subprocess.check_output(["lua5.1", "-"], input=script, text=True).strip()


def is_current(kind, name):
    """What kstatus, and so Flux's `wait`, asks of a kind that it does not know."""
    found = cluster.get(kind, name)
    holding = {each["type"] for each in found["status"]["conditions"] if each["status"] == "True"}
    is_seen = found["status"]["observedGeneration"] == found["metadata"]["generation"]
    return is_seen and holding & {"Ready", "Stalled", "Reconciling"} == {"Ready"}


@pytest.fixture
def shop():
    yield (workspace := Workspace("shop"))
    cluster.kubectl("delete", "--filename", FOLDER, "--ignore-not-found")
    workspace.remove_all()
    # The next test uses the same names.
    eventually(lambda: not workspace.children("pods,pvc"), 60, 0.5)


def test_the_chart_renders_the_same_bytes_twice():
    everything = [*TEMPLATE, "--values=hack/cluster/values.yaml", "--set=monitoring.alerts=true"]

    assert subprocess.check_output(everything) == subprocess.check_output(everything)


@needs_lua
def test_a_folder_converges_in_any_order_and_use_changes_nothing_in_it(shop):
    target, workspace, secret = sorted(Path(FOLDER).iterdir())
    cluster.kubectl("apply", "--filename", target)
    assert health("SSHTarget", "shop-web1") == "Progressing"
    cluster.kubectl("apply", "--filename", workspace)
    shop.kubectl("label", "workspace", "shop", *map("=".join, TRACKING.items()))
    shop.await_condition("SecretsFound", "False")
    cluster.kubectl("apply", "--filename", secret)

    shop.await_condition("SecretsFound")
    declared = [("Workspace", "shop"), ("SSHTarget", "shop-web1"), ("ShareLink", "shop-report")]
    eventually(lambda: [health(*each) for each in declared] == ["Healthy"] * 3, 60, 0.3)
    agent = shop.agent()
    agent.sh("echo kept >report.txt")
    printed(agent.jail("true", env={"A": "vault://shop/token"}))
    ok(agent.post("v1/links", json={"path": "report.txt"}))
    ok(agent.post(f"{agent.project}/executor/ssh-access"))
    ok(agent.ask("executor.run"))
    children = shop.children("execbay,pods,pvc,secrets,configmaps,networkpolicies")
    shop.stop()

    assert (
        cluster.kubectl("diff", "--filename", FOLDER),
        cluster.kubectl("apply", "--filename", FOLDER).count("unchanged"),
    ) == ("", 4)
    assert len(children) > 10
    assert not any(TRACKING.keys() & each["metadata"]["labels"].keys() for each in children)


@needs_lua
def test_pruning_keeps_the_files_and_a_failure_is_degraded(shop):
    cluster.kubectl("apply", "--filename", FOLDER)
    shop.running().agent().sh("echo kept >report.txt")
    shop.delete()
    cluster.kubectl("apply", "--filename", FOLDER)
    assert shop.running().agent().sh("cat report.txt") == "kept"

    shop.patch(plan="gold")

    eventually(lambda: health("Workspace", "shop") == "Degraded")


@needs_lua
def test_an_account_waits_for_its_template_and_an_expiry_is_no_failure(new_workspace):
    template = f"late-{secrets.token_hex(3)}"
    with accounts.made() as make:
        account = make.account(templates=[template])
        eventually(account.status)
        assert health("Account", account.name) == "Progressing"

        make.template(template)
        expired = new_workspace(account=account.name, image=BUSYBOX, expiresAt="2020-01-01T00:00:00Z")

        eventually(lambda: expired.get().get("status", {}).get("state") == "Expired")
        declared = [("Account", account.name), ("WorkspaceTemplate", template), ("Workspace", expired.name)]
        eventually(lambda: [health(*each) for each in declared] == ["Healthy"] * 3, every=0.3)
        assert all(is_current(*each) for each in declared)


def test_viewers_see_neither_links_nor_jobs():
    def may(role, verb, resource):
        question = ["auth", "can-i", verb, f"{resource}.execbay.dev", f"--as={role}"]
        return cluster.attempt(*question).stdout.strip() == "yes"

    for role in ("view", "edit", "admin"):
        cluster.kubectl("create", "rolebinding", f"test-{role}", f"--clusterrole={role}", f"--user={role}")
    try:
        asked = [
            ("list", "workspaces"),
            ("patch", "workspaces"),
            ("get", "sharelinks"),
            ("get", "executorjobs"),
        ]
        assert [may("view", *each) for each in asked] == [True, False, False, False]
        assert all(may(role, *each) for each in asked for role in ("edit", "admin"))
    finally:
        cluster.kubectl("delete", "rolebinding", "test-view", "test-edit", "test-admin")
