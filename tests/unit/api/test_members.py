"""Who a provider's claims make someone, which role they get, and which sessions give way."""

from datetime import UTC, datetime

import pytest

from execbay_api.auth import sessions
from execbay_api.auth.identified import Identified
from execbay_api.auth.oidc import Attempt
from execbay_api.core.errors import ApiError
from execbay_crds.account import Account
from execbay_crds.console_session import GROUPS, ConsoleSession, ConsoleSessionSpec

ANN = "ann@example.com"


def identified(token, userinfo=None):
    return Identified.read("https://id.example", [{"sub": "7", **token}, userinfo or {}], "groups")


def role(email, groups, *members):
    account = Account.model_validate({"metadata": {"name": "acme"}, "spec": {"members": members}})
    return (found := account.member(email, groups)) and found.role


@pytest.mark.parametrize(
    ("token", "userinfo", "name"),
    [
        ({"email": "Ann@Example.com", "email_verified": True}, None, f"user:{ANN}"),
        ({}, {"email": ANN, "email_verified": "true"}, f"user:{ANN}"),
        ({"email": ANN}, None, "subject:7"),
        ({"email": ANN, "email_verified": "false"}, None, "subject:7"),
        ({"email": ANN, "email_verified": 1}, None, "subject:7"),
        ({"email": ANN}, {"email_verified": True}, "subject:7"),
        ({"email": ANN}, {"email": "bo@example.com", "email_verified": True}, "user:bo@example.com"),
        ({"email": [ANN], "email_verified": True}, None, "subject:7"),
    ],
)
def test_only_an_address_that_its_own_source_verified_counts(token, userinfo, name):
    person = identified(token, userinfo)

    assert person.name == name
    assert person.claims(()).email == (name.removeprefix("user:") if "@" in name else None)


@pytest.mark.parametrize("subject", ["x" * 255, "two\nlines"])
def test_a_name_that_is_unfit_for_a_log_is_hashed(subject):
    assert identified({"sub": subject}).name.startswith("hashed:")


@pytest.mark.parametrize(("given", "kept"), [("one", ["one"]), (["a", 1, None, "x" * 300], ["a"]), ({}, [])])
def test_groups_are_texts(given, kept):
    assert identified({"groups": given}).groups == kept


def test_of_very_many_groups_the_listed_ones_are_kept():
    kept = identified({"groups": [*map(str, range(3 * GROUPS)), "zoo"]}).claims({"zoo"}).groups

    assert (len(kept), kept[0]) == (GROUPS, "zoo")


def test_the_stronger_role_counts_and_nothing_else_fits():
    viewer, owner = {"email": "Kim@example.com", "role": "Viewer"}, {"group": "team", "role": "Owner"}

    assert role("kim@example.com", ["team"], viewer, owner) == "Owner"
    assert role("kim@example.com", ["Team"], viewer, owner) == "Viewer"
    assert role("\N{KELVIN SIGN}im@example.com", [], viewer, owner) is None
    assert role(None, ["kim@example.com"], viewer, owner) is None


@pytest.mark.parametrize("cookie", [None, "", "é", "e30", "not base64!"])
def test_a_cookie_that_is_no_attempt_is_refused(cookie):
    with pytest.raises(ApiError, match="Begin it again"):
        Attempt.resumed(cookie, "")


def session(number, namespace=None):
    password = namespace and {"namespace": namespace, "identity": str(number)}
    spec = ConsoleSessionSpec(who=f"user:{number}", password=password, expires_at=datetime.now(UTC))
    return ConsoleSession(metadata={"name": f"s{number}"}, spec=spec)


def test_a_namespace_displaces_only_its_own_oldest_session():
    crowd = [session(number, "crowded") for number in range(sessions.PER_NAMESPACE + 1)]
    others = [session(1, "quiet"), session(2)]

    assert sessions.beyond_bounds([*crowd, *others], crowd[0].spec) == crowd[-1:]
    assert [sessions.beyond_bounds([*crowd, *others], each.spec) for each in others] == [[], []]
