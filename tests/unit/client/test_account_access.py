import subprocess
import sys

import pytest

import execbay
from execbay import specs
from execbay.credentials import AccountAccess
from execbay_crds.workspace import WorkspaceSpec

KEY, OTHER = "xa_team-a_acme_" + "0" * 48, "xa_team-a_other_" + "0" * 48
WORKSPACES_KEY = "xb_team-a_one_" + "0" * 48


@pytest.fixture(autouse=True)
def _no_variables(monkeypatch):
    for name in ("EXECBAY_URL", "EXECBAY_KEY", "EXECBAY_ACCOUNT_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    "url", ["https://host", "https://host/", " https://host/w/team-a/one\n", "https://host/w/team-a/one/"]
)
def test_any_workspaces_url_leads_to_the_account(url):
    access = AccountAccess.find(url, f"{KEY}\n")

    assert (access.url_of("two"), access.key, access.name) == ("https://host/w/team-a/two", KEY, "acme")
    assert KEY not in repr(access)


@pytest.mark.parametrize(("first", "chosen"), [(KEY, KEY), (WORKSPACES_KEY, OTHER), ("", OTHER)])
def test_the_second_variable_counts_only_if_the_first_is_no_accounts(monkeypatch, first, chosen):
    monkeypatch.setenv("EXECBAY_KEY", first)
    monkeypatch.setenv("EXECBAY_ACCOUNT_KEY", OTHER)

    assert AccountAccess.find("https://host").key == chosen


@pytest.mark.parametrize(
    ("kind", "url", "key", "cause"),
    [
        (execbay.Account, "https://host", None, "xa_"),
        (execbay.Account, "https://host", WORKSPACES_KEY, "xa_"),
        (execbay.Account, None, KEY, "EXECBAY_URL"),
        (execbay.Client, "https://host", KEY, "names no workspace"),
    ],
)
def test_the_wrong_kind_of_key_is_refused_at_once(kind, url, key, cause):
    with pytest.raises(execbay.ConfigurationError, match=cause):
        kind(url, key)


@pytest.mark.parametrize("name", ["", "..", "a/stop", "a?b", "A", "a\n"])
def test_a_name_never_changes_the_route(name):
    with execbay.Account("http://127.0.0.1:1", KEY) as account, pytest.raises(execbay.UsageError):
        account.delete(name)


def test_a_spec_becomes_a_callers_fields():
    spec = {
        "image": "python",
        "env": [{"name": "A", "value": "b"}],
        "idleTimeout": "10m",
        "resources": {"limits": {"cpu": "1"}},
        "egress": {"allow": []},
        "storage": {"whenDeleted": "Delete"},
    }

    assert specs.as_fields(spec) == {
        "image": "python",
        "env": {"A": "b"},
        "idle_timeout": 600,
        "resources": {"limits": {"cpu": "1"}},
        "allow": [],
    }


@pytest.mark.parametrize(
    "name",
    sorted(
        {field.alias or name for name, field in WorkspaceSpec.model_fields.items()}
        - {"image", "env", "idleTimeout", "resources"}
    ),
)
def test_no_other_field_is_dropped_in_silence(name):
    with pytest.raises(execbay.UsageError, match=f"can set {name}"):
        specs.as_fields({name: {"other": 1}})


def test_the_adapters_load_no_kubernetes_library():
    script = """import sys, execbay.adapters.inspect, execbay.adapters.deepagents
print(sorted({"kubernetes", "execbay_kube"} & sys.modules.keys()))"""

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
