"""The `execbay` command with an account's key, where no Kubernetes library is installed."""

import csv
import json

import pytest

from tests.cluster import accounts
from tests.cluster.accounts import POD_FREE
from tests.cluster.plain_python import PlainPython
from tests.waiting import eventually


@pytest.fixture(scope="module")
def make():
    with accounts.made() as make:
        yield make


@pytest.fixture(scope="module")
def pod_free(make):
    return make.template(workspace={**POD_FREE, "egress": {"allow": ["*.test"]}}, maxTTL="2h")


@pytest.fixture(scope="module")
def account(make, pod_free):
    return make.account(templates=[make.template(), pod_free], limits={"workspaces": 7}, plan="pro")


@pytest.fixture(scope="module")
def run(account, tmp_path_factory):
    python = PlainPython(tmp_path_factory.mktemp("packages"), *account.credentials())

    def run(*words, code=0):
        result = python.execbay(*words)
        assert (result.returncode, "Traceback" in result.stderr) == (code, False), result.stderr
        return json.loads(result.stdout) if "--json" in words else result.stderr if code else result.stdout

    return run


def test_a_workspace_from_its_creation_to_its_end(run, account, tmp_path):
    made = run("create", "-l", "task=life", "-e", "A=b", "--json")
    name = made["name"]
    (tmp_path / "given").write_text("given\n")
    run("cp", tmp_path / "given", f"{name}:")

    assert (made["state"], made["key"].split("_")[2]) == ("running", name)
    assert run("stop", name) == f"{name} is stopped.\n"
    assert run("list", "--state", "Stopped", "-l", "task=life").splitlines()[1].split()[:2] == [
        name,
        "stopped",
    ]
    assert run("start", name) == f"{name} is running.\n"
    assert run("exec", name, "--", "sh", "-c", "cat given; echo $A") == "given\nb\n"
    assert "with its files" in run("delete", name)
    assert name not in account.workspaces()
    assert "workspace_not_found" in run("get", name, code=1)

    eventually(lambda: run("usage", "-l", "task=life", "--json")["total"]["running_hours"], 90, 2)
    (row,) = csv.DictReader(run("usage", "--by", "workspace,label:task", "-l", "task", "--csv").splitlines())
    assert (row["workspace"], row["label:task"]) == (name, "life")
    table = run("usage", "--by", "label:task", "-l", "task")
    assert [line.split()[0] for line in table.splitlines()] == ["LABEL:TASK", "life", "total"]


def test_labels_the_allow_list_and_the_end(run, pod_free):
    words = ["create", "--template", pod_free, "--no-wait", "--ttl", "10m", "--allow", "a.test,b.test"]
    made = run(*words, "-l", "a=1", "--idempotency-key", pod_free, "--json")
    name = made["name"]

    assert name in run(*words, "-l", "a=1", "--idempotency-key", pod_free)
    assert run("extend", name, "--json")["expires_at"] > made["expires_at"]
    changed = run("update", name, "-l", "b=2", "--remove-label", "a", "--json")
    assert (changed["labels"], changed["allow"]) == ({"b": "2"}, ["a.test", "b.test"])
    assert [each["name"] for each in run("list", "-l", "b", "--json")] == [name]
    assert "a.test, b.test" in run("status", name)
    asked = run("ask", name, "--for", "egress.allow", "--host", "c.example", "--json")
    assert (asked["status"], asked["host"]) == ("pending", "c.example")
    assert "*.test" in run("update", name, "--reset-allow")


def test_the_account_tells_its_limits_and_templates(run, pod_free):
    told = run("account")

    for fact in (" of 7\n", "\nSnapshots ", "12h in 24h", f"Template {pod_free}", "for up to 2h"):
        assert fact in told


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["create", "--plan", "premium"], "only a WorkspaceTemplate can set plan"),
        (["create", "--image", "other"], "over_template"),
        (["list", "-n", "elsewhere"], "not in elsewhere"),
        (["status"], "name a workspace"),
        (["key", "one"], "execbay[kube]"),
    ],
)
def test_what_the_key_cannot_do_is_explained(run, words, cause):
    assert cause in run(*words, code=1)
