from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError

from execbay_api.core.errors import ApiError
from execbay_api.features.workspaces import composing
from execbay_api.features.workspaces.models import CreateRequest, UpdateRequest
from execbay_crds.account import Account
from execbay_crds.meta import Metadata
from execbay_crds.plans import Catalogue
from execbay_crds.workspace import Workspace, WorkspaceSpec
from execbay_crds.workspace_template import WorkspaceTemplate

NOW = datetime(2030, 1, 1, tzinfo=UTC)
ACCOUNT = Account(metadata=Metadata(name="acme", namespace="team"))
SMALL = Catalogue(plans={"small": {"ceilings": {"cpu": "1"}}}, default_plan="small")


def template(workspace=None, **spec):
    return WorkspaceTemplate(metadata=Metadata(name="python"), spec={"workspace": workspace or {}, **spec})


def compose(given, **body):
    return composing.compose(ACCOUNT, given, CreateRequest.model_validate(body), NOW)


def code_of(function, *arguments, **body):
    with pytest.raises(ApiError) as refusal:
        function(*arguments, **body)
    return refusal.value.code


def test_a_caller_can_choose_these_fields_and_no_other():
    assert set(CreateRequest.model_fields) == {
        *("template", "name", "labels", "env", "ttl", "idle_timeout", "image", "resources", "allow", "wait"),
        "from_snapshot",
    }


def test_all_choices_together_change_only_their_own_fields():
    given = template({"setup": "true", "secrets": [{"ref": "vault://a/b", "kind": "Value"}]}, images=["x"])
    choices = {
        "labels": {"a": "b"},
        "env": {"A": "b"},
        "ttl": 9,
        "idle_timeout": 9,
        "image": "x",
        "allow": [],
    }

    plain, chosen = compose(given), compose(given, **choices, resources={"limits": {"cpu": 1}})

    assert {name for name, value in chosen if value != getattr(plain, name)} == {
        *("labels", "env", "expires_at", "idle_timeout", "image", "resources", "egress")
    }
    original = WorkspaceSpec(**vars(given.spec.workspace))
    assert {name for name, value in plain if value != getattr(original, name)} == {
        *("account", "template", "start", "storage")
    }
    assert (plain.start, plain.storage.when_deleted) == ("OnDemand", "Delete")


@pytest.mark.parametrize(("ttl", "seconds"), [(None, 3600), (3600, 3600), (1, 1)])
def test_the_longest_life_is_also_the_default(ttl, seconds):
    assert compose(template(maxTTL="1h"), ttl=ttl).expires_at == NOW + timedelta(seconds=seconds)


def test_a_request_is_lowered_to_a_chosen_limit():
    given = template({"resources": {"requests": {"cpu": "1", "memory": "1Gi"}}})

    resources = compose(given, resources={"limits": {"cpu": 0.5}}).resources

    assert (resources.limits.cpu, resources.requests.cpu, resources.requests.memory) == ("0.5", "0.5", "1Gi")


def test_variables_are_laid_over_the_templates():
    given = template({"env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]})

    env = compose(given, env={"B": "3", "C": "4"}).env

    assert [(each.name, each.value) for each in env] == [("A", "1"), ("B", "3"), ("C", "4")]


@pytest.mark.parametrize(
    "amount", ["1e3", "-1", "NaN", "Infinity", " 1", "1\n", "1gi", "\u0661", True, [], 1e30]
)
def test_what_is_no_quantity_is_refused(amount):
    with pytest.raises(ValidationError):
        CreateRequest.model_validate({"resources": {"limits": {"cpu": amount}}})


def test_the_plans_ceiling_is_the_callers_fault_or_the_templates():
    def check(given, **body):
        composing.require_plan(SMALL, ACCOUNT, given, compose(given, **body))

    check(template())
    assert code_of(check, template(), resources={"limits": {"cpu": "1500m"}}) == "over_template"
    assert code_of(check, template({"resources": {"limits": {"cpu": "2"}}})) == "template_unusable"


def changes(given, **body):
    born = Workspace(metadata=Metadata(name="w", creation_timestamp=NOW - timedelta(minutes=30)))
    return composing.bounded_changes(born, given, UpdateRequest.model_validate(body), NOW)


def test_an_extension_counts_from_the_creation():
    given = template(maxTTL="1h")

    assert changes(given, ttl=1800) == changes(given, ttl=None) == {"expiresAt": "2030-01-01T00:30:00Z"}
    assert code_of(changes, given, ttl=1801) == "over_template"
    assert changes(template(), ttl=None) == {"expiresAt": None}


def test_extending_never_deletes_a_workspace_whose_template_was_shortened():
    shortened = template(maxTTL="10m")

    assert code_of(changes, shortened, ttl=None) == "over_template"
    assert changes(shortened, allow=[]) == {"egress": {"allow": []}}


def test_a_retry_may_wait_for_another_time():
    first, *others = (CreateRequest(**each).fingerprint() for each in ({}, {"wait": 0}, {"ttl": 1}))

    assert [each == first for each in others] == [True, False]
