"""A caller can't exceed its template, by any field, spelling or route. No test here starts a pod."""

import json
import time

import pytest

from execbay_crds.workspace import WorkspaceSpec
from tests.cluster import accounts
from tests.cluster import kubectl as cluster
from tests.cluster.accounts import POD_FREE
from tests.cluster.agent import ok, refused
from tests.cluster.tools import Tools
from tests.cluster.workspaces import BUSYBOX, epoch
from tests.waiting import eventually

ALLOW = ["pypi.org", "*.example.com", "203.0.113.0/25"]


@pytest.fixture(scope="module")
def make():
    with accounts.made() as maker:
        yield maker


@pytest.fixture(scope="module")
def account(make):
    workspace = {
        **POD_FREE,
        "idleTimeout": "10m",
        "egress": {"allow": ALLOW},
        "env": [{"name": "GIVEN", "value": "1"}],
        "resources": {"limits": {"cpu": "1", "memory": "1Gi", "ephemeral-storage": "1Gi"}},
        "storage": {"size": "1Gi"},
    }
    targets = [{"ref": "web", "host": "203.0.113.80", "user": "visitor"}]
    name = make.template(workspace=workspace, images=["ghcr.io/acme/*"], maxTTL="1h", targets=targets)
    return make.account(templates=[name, "absent"])


@pytest.fixture(scope="module")
def plain(account):
    return account.create()


def refused_everywhere(account, body, status, code):
    before = account.workspaces().keys()
    message = refused(account.http.post("v1/workspaces", json=body), status, code)
    Tools(account.http).refused("workspace_create", code, **body)
    assert account.workspaces().keys() == before
    return message


def test_without_a_choice_it_is_the_template(account, plain):
    stored = account.workspaces()[plain["name"]]

    assert (plain["state"], plain["image"], plain["allow"]) == ("stopped", BUSYBOX, ALLOW)
    assert plain["limits"] == {"cpu": 1, "memory_bytes": 2**30, "storage_bytes": 2**30}
    assert (plain["idle_timeout"], plain["declared"]) == (600, False)
    assert 3590 < epoch(plain["expires_at"]) - epoch(plain["created_at"]) <= 3600
    assert stored["spec"]["storage"]["whenDeleted"] == "Delete"
    assert stored["metadata"]["annotations"] == {"execbay.dev/created-by": f"account:{account.name}/app"}
    assert ok(account.client(plain["url"], plain["key"]).get("v1/me"))["identity"] == "key:agent"


def test_every_choice_up_to_the_bound_is_taken(account):
    made = account.create(
        name=f"{account.name}-chosen",
        labels={"app": "execbay", "pod-template-hash": "=é\n"},
        env={"MINE": "2"},
        ttl=3600,
        idle_timeout=600,
        image="ghcr.io/acme/tools/x:1",
        resources={"limits": {"cpu": 1, "memory": "1024Mi"}, "requests": {"cpu": "10m"}},
        allow=["PyPI.org.", "a.example.com", "*.b.example.com", "203.0.113.64/26"],
    )

    stored = account.workspaces()[made["name"]]
    assert (stored["spec"]["image"], stored["spec"]["labels"]) == (made["image"], made["labels"])
    assert {each["name"]: each["value"] for each in stored["spec"]["env"]} == {"GIVEN": "1", "MINE": "2"}
    assert stored["spec"]["resources"]["requests"]["cpu"] == "10m"
    assert "labels" not in stored["metadata"]
    assert stored["status"]["account"] == account.name


def test_every_other_field_of_a_workspace_is_closed_in_both_spellings(account):
    fields = {each for name, field in WorkspaceSpec.model_fields.items() for each in (name, field.alias)}
    fields -= {"template", "labels", "env", "idle_timeout", "image", "resources"}

    for field in {*fields, "spec", "metadata", "annotations", "namespace", "targets", "Image", "TTL"}:
        assert "unknown field" in refused(account.post(**{field: "x"}), 422, "invalid_request"), field
        Tools(account.http).refused("workspace_create", "invalid_request", **{field: "x"})


@pytest.mark.parametrize(
    "body",
    [
        *(
            {"image": image}
            for image in (
                "ghcr.io/acme-evil/x",
                "ghcr.io/acme",
                "ghcr.io/acme/../evil/x",
                "ghcr.io.evil.example/acme/x",
                "evil.example/ghcr.io/acme/x",
                "ghcr.io:5000/acme/x",
                "ghcr.io/acme/*",
                f"{BUSYBOX}x",
            )
        ),
        {"ttl": 3601},
        {"idle_timeout": 601},
        *({"resources": {"limits": {"cpu": cpu}}} for cpu in (2, 1.001, "1001m", "1k")),
        {"resources": {"limits": {"memory": "1025Mi"}}},
        {"resources": {"limits": {"ephemeral-storage": "2G"}}},
        {"resources": {"requests": {"memory": "1Gi"}}},
        *(
            {"allow": ["pypi.org", host]}
            for host in ("example.com", "*.com", "*.pypi.org", "evilexample.com", "203.0.113.0/24", "::/0")
        ),
    ],
    ids=json.dumps,
)
def test_more_than_the_template_is_refused(account, body):
    assert next(iter(body)) in refused_everywhere(account, body, 403, "over_template")


@pytest.mark.parametrize(
    "body",
    [
        *({"name": name} for name in ("a.key.agent", "A", "-a", "a/b", "..", "a\n", "a" * 64)),
        *(
            {"labels": {key: "x"}}
            for key in ("execbay.dev/account", "app.kubernetes.io/name", "$patch", "", "a=b", "a\n", "a" * 64)
        ),
        {"labels": {"a": "x" * 129}},
        {"labels": {f"k{number}": "" for number in range(17)}},
        {"env": {"A=B": "x"}},
        {"env": {"A": "\0"}},
        {"env": dict.fromkeys("ABC", "x" * 30_000)},
        {"resources": {"limits": {"gpu": 1}}},
        {"resources": {"limits": {"nvidia.com/gpu": 0.5}}},
        {"resources": {"requests": {"nvidia.com/gpu": 1}}},
        {"resources": {"limits": {"cpu": "1e3"}}},
        {"resources": {"limits": {"cpu": "1m"}}},
        {"resources": {"claims": ["x"]}},
        *({"allow": [host]} for host in ("*", "https://pypi.org", "pypi.org:443", "pypi.org evil.org")),
        {"ttl": -1},
        {"ttl": 10**30},
        {"image": "ghcr.io/acme/x y"},
    ],
    ids=lambda body: json.dumps(body)[:60],
)
def test_what_means_something_else_is_refused(account, body):
    refused_everywhere(account, body, 422, "invalid_request")


@pytest.mark.parametrize("value", ["vault://a/b", "${vault://a/b}", "x VAULT://a/b", "${vault-agent://a/b}"])
def test_env_holds_no_vault_reference(account, value):
    refused_everywhere(account, {"env": {"A": value}}, 400, "invalid_reference")


def test_only_the_accounts_own_templates_serve(make, account):
    for name in (make.template(), "default"):
        refused_everywhere(account, {"template": name}, 404, "template_not_found")
    refused_everywhere(account, {"template": "absent"}, 409, "template_unusable")


def test_a_change_keeps_to_the_template_too(account):
    name = account.create(ttl=60, allow=["pypi.org"], labels={"a": "1", "b": "2"})["name"]
    before = account.workspaces()[name]["spec"]

    def change(**body):
        return account.http.patch(f"v1/workspaces/{name}", json=body)

    for body in ({"ttl": 3605}, {"allow": ["evil.org"]}, {"labels": {"c": "3"}, "allow": ["::/0"]}):
        refused(change(**body), 403, "over_template")
    Tools(account.http).refused("workspace_extend", "over_template", workspace=name, ttl=3605)
    too_many = {"labels": {f"k{number}": "" for number in range(15)}}
    for body in ({"image": BUSYBOX}, {"env": {}}, {"template": "x"}, {"labels": {"a/b": "c"}}, too_many):
        refused(change(**body), 422, "invalid_request")
    assert account.workspaces()[name]["spec"] == before

    changed = ok(change(ttl=600, labels={"a": None, "c": "3"}))
    assert (changed["labels"], changed["allow"]) == ({"b": "2", "c": "3"}, ["pypi.org"])
    assert 590 < epoch(changed["expires_at"]) - time.time() <= 600
    assert ok(change(allow=[]))["allow"] == ok(account.at(name).get("v1/me"))["allow"] == []
    widest = ok(change(ttl=None, allow=None))
    assert (epoch(widest["expires_at"]) - epoch(widest["created_at"]), widest["allow"]) == (3600, ALLOW)
    assert ok(change()) == widest


def test_the_templates_targets_come_and_go_with_the_workspace(account):
    name = account.create()["name"]

    def targets():
        return cluster.items("sshtargets", f"execbay.dev/workspace={name}")

    assert [(each["spec"]["ref"], each["spec"]["workspace"]) for each in targets()] == [("web", name)]
    ok(account.http.delete(f"v1/workspaces/{name}"))
    eventually(lambda: not targets())


def test_an_accounts_key_is_no_owner(account, plain):
    at = account.at(plain["name"])
    asked = ok(at.ask("executor.start"))

    message = refused(account.http.post(f"v1/workspaces/{plain['name']}/start"), 409, "executor_not_ready")
    refused(at.exec("true"), 409, "executor_not_ready")
    for route in ("console/start", f"console/requests/{asked['id']}/approve"):
        refused(at.post(route), 403, "forbidden")

    assert "Ask its owner" in message
    assert at.requests() == {asked["id"]: "pending"}


def test_the_account_describes_its_templates(account, plain):
    about = ok(account.http.get("v1/account"))

    assert about["templates"] == [
        {
            "name": plain["template"],
            "images": ["ghcr.io/acme/*"],
            "max_ttl": 3600,
            "storage_kind": "persistent",
            "mounts": [],
            "extended_resources": {},
            **{field: plain[field] for field in ("image", "idle_timeout", "allow", "limits")},
        }
    ]
    count = len(account.workspaces())
    assert about["used"] == {
        "workspaces": count,
        "running": 0,
        "storage_bytes": count * 2**30,
        "snapshots": 0,
    }
    assert about["limits"] == {"workspaces": 100, "running": None, "storage_bytes": None, "snapshots": 100}
