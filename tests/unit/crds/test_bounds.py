from datetime import UTC, datetime, timedelta

import pytest
from pydantic import create_model

from execbay_crds import bounds
from execbay_crds.bounds import Bounds, matches
from execbay_crds.meta import Model
from execbay_crds.workspace import WorkspaceSpec
from execbay_crds.workspace_template import WorkspaceTemplateSpec

NOW = datetime(2026, 1, 1, tzinfo=UTC)
CREDENTIAL = {"name": "git", "url": "https://a.test", "env": "GIT", "allow": [{"methods": ["GET"]}]}
GIVEN = {
    "credentials": [CREDENTIAL],
    "image": "python:3.13",
    "idleTimeout": "30m",
    "start": "OnApproval",
    "resources": {"limits": {"cpu": 1, "memory": "1Gi"}},
    "egress": {"allow": ["*.python.org", "192.0.2.0/24"]},
    "secrets": [{"ref": "vault://git/token", "kind": "Value"}],
    "keys": [{"name": "agent", "permissions": ["exec", "files"]}],
}
BOUNDS = Bounds(WorkspaceTemplateSpec(workspace=GIVEN, images=["ghcr.io/acme/*"], maxTTL="1h"), NOW)
WITHIN = {**GIVEN, "expiresAt": NOW + timedelta(hours=1)}


def excesses(**changes):
    return BOUNDS.excesses(WorkspaceSpec.model_validate({**WITHIN, **changes}))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"image": "ghcr.io/acme/tools/python:3"},
        {"idleTimeout": "1800s"},
        {"resources": {"limits": {"cpu": "1000m", "memory": "512Mi"}}},
        {"storage": {"size": "1Gi", "whenDeleted": "Delete"}},
        {"egress": {"allow": ["Docs.Python.org.", "*.eu.python.org", "192.0.2.128/25", "192.0.2.7"]}},
        {"egress": {"allow": []}},
        {"credentials": None},
        {"env": [{"name": "A", "value": "b"}], "labels": {"team": "ml"}, "suspend": True},
        {"secrets": [], "keys": [{"name": "agent", "permissions": ["exec"]}]},
    ],
)
def test_a_workspace_may_ask_for_less(changes):
    assert excesses(**changes) == {}


TOO_MUCH = [
    {"image": None},
    {"image": "python:3.12"},
    {"plan": "premium"},
    {"start": "OnDemand"},
    {"start": None},
    {"idleTimeout": None},
    {"idleTimeout": "31m"},
    {"expiresAt": None},
    {"expiresAt": NOW + timedelta(hours=1, seconds=1)},
    {"resources": {"limits": {"cpu": "1001m", "memory": "1Gi"}}},
    {"resources": {"limits": {"cpu": 1, "memory": "1.1G"}}},
    {"resources": {}},
    {"storage": {"size": "11Gi"}},
    {"storage": {"storageClassName": "fast"}},
    {"egress": {}},
    {"egress": {"allow": ["python.org"]}},
    {"egress": {"allow": ["evilpython.org"]}},
    {"egress": {"allow": ["*.org"]}},
    {"egress": {"allow": ["192.0.2.0/23"]}},
    {"egress": {"allow": [], "fixedIP": True}},
    {"egress": {"allow": [], "upstreamProxy": "other"}},
    {"env": [{"name": "A", "value": "vault://git/token"}]},
    {"env": [{"name": "A", "value": "Bearer VAULT://git/token"}]},
    {"secrets": [{"ref": "vault://prod/token", "kind": "Value"}]},
    {"secrets": [{"ref": "vault://git/token", "kind": "File"}]},
    {"keys": [{"name": "other", "permissions": ["exec"]}]},
    {"keys": [{"name": "agent", "permissions": ["exec", "links"]}]},
    {"keys": [{"name": "agent", "permissions": ["exec"], "secrets": [{"ref": "vault://git/token"}]}]},
    {"keys": [{"name": "agent", "permissions": ["exec"], "sha256": "0" * 64}]},
    {"credentials": [CREDENTIAL | {"url": "https://b.test"}]},
    {"credentials": [CREDENTIAL | {"allow": None}]},
    {"passwordsSecret": "theirs"},
    {"pool": "theirs"},
    {"setup": "true"},
    {"maxProcesses": 513},
    {"runtimeClassName": "runc"},
    {"imagePullSecrets": [{"name": "theirs"}]},
    {"nodeSelector": {"gpu": "true"}},
]


@pytest.mark.parametrize("changes", TOO_MUCH, ids=str)
def test_a_workspace_may_not_ask_for_more(changes):
    (field,) = changes

    (flaw,) = excesses(**changes).values()

    assert flaw.startswith(field)


def test_a_field_that_is_added_later_is_closed():
    later = create_model("Later", __base__=WorkspaceSpec, host_path=(str | None, None))

    assert BOUNDS.excesses(later.model_validate(WITHIN)) == {}
    assert BOUNDS.excesses(later.model_validate({**WITHIN, "hostPath": "/"})) == {
        "host_path": "hostPath must be as in the template."
    }


def test_every_exception_names_a_field_that_exists():
    def paths(model, above=""):
        for name in type(model).model_fields:
            yield above + name
            if isinstance(value := getattr(model, name), Model):
                yield from paths(value, f"{above}{name}.")

    assert {*bounds.FREE, *bounds.RULES} <= set(paths(WorkspaceSpec()))


@pytest.mark.parametrize(
    ("pattern", "image", "is_allowed"),
    [
        ("ghcr.io/acme/*", "ghcr.io/acme/x", True),
        ("ghcr.io/acme/*", f"ghcr.io/acme/a/b:1@sha256:{'0' * 64}", True),
        ("ghcr.io/acme/*", "ghcr.io/acme-evil/x", False),
        ("ghcr.io/acme/*", "ghcr.io/acme", False),
        ("ghcr.io/acme/*", "ghcr.io/acme/../evil/x", False),
        ("ghcr.io/acme/*", "ghcr.io/acme/x\n", False),
        ("ghcr.io/acme/*", "ghcr.io.evil.example/acme/x", False),
        ("ghcr.io/acme/*", "evil.example/ghcr.io/acme/x", False),
        ("python:*", "python:3.13", True),
        ("python:*", "python:5000/evil", False),
        ("*.acme.example/app", "eu.acme.example/app", True),
        ("*.acme.example/app", "evil.example/x.acme.example/app", False),
    ],
)
def test_an_image_pattern_lets_in_no_neighbour(pattern, image, is_allowed):
    assert matches(pattern, image) == is_allowed
