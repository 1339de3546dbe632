from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from execbay_api.core.errors import ApiError
from execbay_api.e2b.addresses import Addresses, Target
from execbay_api.e2b.control import network, pages
from execbay_api.e2b.control.models import Egress, Page
from execbay_api.e2b.lifetime import ttl_of
from execbay_api.e2b.sandbox import Record
from execbay_api.features.ports.hosts import PreviewHosts
from execbay_crds import keys

ID = "ab" * 16
ALL = "0.0.0.0/0"
NOW = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("url", "headers", "target"),
    [
        ("api.previews.test/v2/sandboxes", {}, Target()),
        (f"49983-{ID}.previews.test/files", {}, Target(49983, ID, has_own_origin=True)),
        (f"80-{ID}.previews.test/api/e2b/x", {"e2b-sandbox-id": "x"}, Target(80, ID, has_own_origin=True)),
        (f"99999-{ID}.previews.test/", {}, Target(0, ID, has_own_origin=True)),
        (f"80-{'a' * 12}-{'b' * 26}.previews.test/api/e2b/sandboxes", {}, None),
        ("own.test/api/e2b/sandboxes", {}, Target(prefix="/api/e2b")),
        ("own.test/api/e2b/health", {"x-access-token": "t"}, Target(49983, "", "/api/e2b")),
        ("own.test/api/e2b/", {"e2b-sandbox-id": ID, "e2b-sandbox-port": "80"}, Target(80, ID, "/api/e2b")),
        ("own.test/files?path=a&signature=v1_b", {}, Target(49983)),
        ("own.test/files?path=a", {}, None),
        ("own.test/sandboxes", {"e2b-sandbox-id": ID}, None),
    ],
)
def test_a_request_finds_its_part(url, headers, target):
    host, path, query = url.partition("/")[0], *url[url.index("/") :].partition("?")[::2]
    fields = {name.encode(): value.encode() for name, value in {"host": host, **headers}.items()}
    addresses = Addresses(PreviewHosts("previews.test", "https://own.test"))

    assert addresses.target(path.encode(), query.encode(), fields) == target


@pytest.mark.parametrize(
    ("host", "path", "headers", "lacks_it"),
    [
        ("own.test", "/v2/sandboxes", ["x-api-key"], True),
        ("own.test", f"/sandboxes/{ID}", ["x-api-key"], True),
        ("own.test", "/process.Process/Start", ["e2b-sandbox-id", "e2b-sandbox-port"], True),
        ("own.test", "/sandboxes", ["x-api-key", "authorization"], False),
        ("own.test", "/sandboxes", [], False),
        ("own.test", "/v1/snapshots", ["x-api-key"], False),
        ("app.previews.test", "/sandboxes", ["x-api-key"], False),
    ],
)
def test_only_an_sdk_is_told_that_its_url_lacks_the_prefix(host, path, headers, lacks_it):
    fields = {b"host": host.encode()} | {name.encode(): b"a" for name in headers}
    addresses = Addresses(PreviewHosts("previews.test", "https://own.test"))

    assert addresses.lacks_prefix(path.encode(), fields) is lacks_it


def test_without_a_domain_no_sdk_is_left_to_its_default():
    assert Addresses(PreviewHosts("", "https://own.test")).domain.endswith(".invalid")


@pytest.mark.parametrize(
    ("rules", "has_internet", "allow"),
    [
        ({}, None, None),
        ({}, False, []),
        ({"allowOut": ["a.test"]}, True, None),
        ({"allowOut": ["a.test"]}, False, ["a.test"]),
        ({"allowOut": ["a.test"], "denyOut": ["192.0.2.1", ALL]}, None, ["a.test"]),
        ({"allowOut": [ALL], "denyOut": [ALL]}, None, None),
    ],
)
def test_rules_become_an_allow_list(rules, has_internet, allow):
    assert network.allow_list(Egress.model_validate(rules), has_internet, None) == allow


def test_a_denial_is_never_dropped():
    with pytest.raises(ApiError, match="allow-lists only"):
        network.allow_list(Egress.model_validate({"denyOut": ["192.0.2.1"]}), True, None)


@pytest.mark.parametrize(
    ("fields", "latest", "ttl"),
    [
        ({}, None, 60),
        ({}, 60, None),
        ({"retention": 40}, None, 60),
        ({"auto_pause": True}, None, None),
        ({"auto_pause": True, "retention": 40}, 500, 100),
        ({"is_paused": True, "retention": 900}, 500, None),
    ],
)
def test_a_workspace_outlasts_the_time_out_only_where_that_pauses(fields, latest, ttl):
    clock = {"started_at": NOW, "ends_at": NOW + timedelta(seconds=60), "timeout": 60}
    record = Record(template="t", issuer={"name": "n", "identity": "i"}, **clock, **fields)

    assert ttl_of(record, NOW, latest and NOW + timedelta(seconds=latest)) == ttl


@given(st.sets(st.text("abc", min_size=1, max_size=4)), st.integers(1, 5), st.booleans())
def test_pages_skip_nothing_while_what_they_showed_is_deleted(items, limit, newest_first):
    left, seen, token = set(items), [], None
    while True:
        shown, token = pages.page_of(left, str, Page(limit=limit, nextToken=token), newest_first)
        seen += shown
        left -= set(shown[-1:])
        if token is None:
            break

    assert seen == sorted(items, reverse=newest_first)


def test_a_key_survives_its_other_form():
    key = keys.mint_for_account("team", "acme")

    assert [keys.from_e2b(each) for each in (keys.for_e2b(key), key, "e2b_abc")] == [key, key, "e2b_abc"]
