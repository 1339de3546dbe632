import base64
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from multidict import CIMultiDict
from yarl import URL

from execbay_crds import header_grants
from execbay_crds.credential import Credential
from execbay_crds.vault import Binding
from execbay_crds.workspace import Workspace
from execbay_gateway.credentials import headers, rules
from execbay_gateway.credentials.refusal import RefusalError
from execbay_gateway.credentials.replacing import Masking, forms_of

REF, TOKEN, NOW = "vault://a/token", "s3cr3t/t0ken+value", datetime(2026, 1, 1, tzinfo=UTC)
LINKS = headers.Links("https://a.test/api", "http://gateway/in")
ALLOW = [
    {"methods": ["GET", "POST"], "path": "/repos/acme/*"},
    {"methods": ["PUT"], "path": "/users/*/name"},
    {"path": "/files/*.txt"},
    {"path": "/projects/acme%2Fshop"},
]


def credential(**fields):
    return Credential.model_validate({"name": "a", "url": "https://a.test", "env": "A", **fields})


def outcome(line, *names, allow=ALLOW):
    method, target = line.split()
    path, _, query = target.partition("?")
    try:
        rules.check(credential(allow=allow), method, path, query, names)
    except RefusalError as refusal:
        return refusal.code
    return "ok"


OUTCOMES = {
    "ok": [
        "GET /repos/acme/shop/compare/a...b?method=any&payment_method=card",
        "HEAD /repos/acme/",
        "GET /repos/acme/a%2Fb",
        "GET /repos/%61cme/100%25",
        "PUT /users/j%C3%BCrgen/name",
        "DELETE /files/a.txt",
        "GET /projects/acme%2fshop",
    ],
    "not_allowed": [
        "DELETE /repos/acme/shop",
        "GET /repos/acme",
        "GET /repos/acme-other/shop",
        "GET /repos/ACME/shop",
        "GET /repos/acme%2Fshop",
        "GET /projects/acme/shop",
        *(f"PUT /users/{each}/name" for each in ("a/b", "a%2Fb", "a%252Fb", "a%5Cb", "a\\b", ";a", "a%3F")),
        *(f"GET /files/key{each}.txt" for each in (";", "%3B", "%23", "%3F", "/")),
    ],
    "invalid_path": [
        f"GET /repos/acme/{each}/other"
        for each in (
            *("..", ".", "", "%2e%2E", ".%2e", "%252e%252e", "%25252525252e", "..;a", "..%20", "%u002e"),
            *("a%2F..", "..%5Ca", "%c0%ae%c0%ae", "%EF%BC%8E%EF%BC%8E", "a%00", "a%0d%0a", "a#", "..%3F"),
        )
    ],
    "override_refused": [
        f"POST /repos/acme/shop?{each}=DELETE"
        for each in (
            "_method",
            "a=b&%5Fmethod",
            "a=b;_METHOD",
            ".method",
            "$httpMethod",
            "X-HTTP-Method-Override",
        )
    ],
    "method_not_allowed": ["TRACE /files/a.txt", "CONNECT /files/a.txt"],
}


@pytest.mark.parametrize(("line", "code"), [(line, code) for code in OUTCOMES for line in OUTCOMES[code]])
def test_a_request_must_fit_a_rule_however_it_is_read(line, code):
    assert outcome(line) == code


def test_without_rules_only_the_urls_own_path_binds_and_with_none_nothing_passes():
    assert outcome("POST /a?_method=PUT", "X-HTTP-Method", allow=None) == "ok"
    assert outcome("GET /../a", allow=None) == "invalid_path"
    assert outcome("GET /a", "X-Original-URL", allow=None) == "override_refused"
    assert outcome("POST /repos/acme/a", "X_HTTP_Method_Override") == "override_refused"
    assert outcome("GET /a", allow=[]) == "not_allowed"


def cut(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("field", [b"_method=", b"a=" + b"b" * 600 + b"&%5f%6Dethod=", b'; name="_method"'])
async def test_a_forms_override_never_arrives_whole(field, size):
    async def passed(form):
        async def pieces():
            for piece in cut(form, size):
                yield piece

        return b"".join([each async for each in rules.without_override(pieces())])

    assert await passed(plain := b"payment_method=card&method=a&" * 20) == plain
    with pytest.raises(RefusalError):
        await passed(field + b"DELETE")


def streamed(step, text, size):
    return b"".join(step.feed(piece, False) for piece in cut(text, size)) + step.feed(b"", True)


@given(st.binary(max_size=80), st.binary(max_size=80), st.integers(1, 64))
def test_an_echo_is_masked_wherever_the_reply_is_cut(before, after, size):
    text = before + TOKEN.encode() + after

    assert streamed(Masking(forms_of(frozenset([TOKEN]))), text, size) == before + b"*" * len(TOKEN) + after


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_basic_login_is_masked(user):
    login = base64.b64encode(f"{user}:{TOKEN}".encode())

    assert streamed(Masking(forms_of(frozenset([TOKEN]))), login, 5).count(b"*") >= len(TOKEN) * 4 // 3 - 1


def test_what_waits_tells_nothing_of_the_token_and_a_whole_line_does_not_wait():
    def first(text):
        return Masking(forms_of(frozenset([TOKEN]))).feed(text, False)

    assert first(b"line\ns3cr3") == first(b"line\ns3cr4") == b"line\n"
    assert first(b"data: s3cr3\n\n") == b"data: s3cr3\n\n"


@given(st.integers(1, 64))
def test_links_in_a_body_are_led_back_wherever_it_is_cut(size):
    text = rb'"https://a.test/api/a" "https:\/\/a.test\/api\/b" <a href="/api/c"> https://a.test/apiary/'
    wanted = (
        b'"http://gateway/in/a" "http://gateway/in/b" <a href="http://gateway/in/c"> https://a.test/apiary/'
    )

    assert streamed(LINKS.in_bodies(), text, size) == wanted


@pytest.mark.parametrize(
    ("link", "wanted"),
    [
        ("next?page=2", "http://gateway/in/list/next?page=2"),
        ("https://a.test/api", "http://gateway/in"),
        ("/apiary", "https://a.test/apiary"),
        ("//b.test/api/a", "https://b.test/api/a"),
        ("https://a.test.b.test/api/a", "https://a.test.b.test/api/a"),
    ],
)
def test_only_a_link_below_the_url_is_led_back(link, wanted):
    assert LINKS.led_back(link, URL("https://a.test/api/list/")) == wanted


def test_a_client_can_neither_replace_nor_remove_our_headers():
    given = CIMultiDict(
        {
            "x_api_key": "mine",
            "X-API-KEY": "mine",
            "Connection": "X-Api-Key, Hop",
            "Hop": "a",
            "Accept": "*/*",
        }
        | {"Host": "b.test", "Forwarded": "host=b.test", "Accept-Encoding": "br", "Proxy-Authorization": "a"}
    )
    ours = headers.secret_headers(credential(headers={"X-Api-Key": f"a ${{{REF}}}"}), {REF: TOKEN})

    sent = headers.for_server(given, ours)

    assert list(sent.items()) == [
        ("Accept", "*/*"),
        ("X-Api-Key", f"a {TOKEN}"),
        ("Accept-Encoding", "identity"),
    ]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"headers": {"Host": "b.test"}}, "can't set the header 'host'"),
        ({"headers": {"A: b\r\nC": "d"}}, "can't set the header"),
        ({"headers": {"authorization": "a"}, "basic": {"username": "a", "password": "b"}}, "twice"),
        ({"headers": {"A": REF}}, "not written"),
        ({"headers": {"A": "${vault://a/ssh}"}}, "needs vault://a/ssh"),
        ({"url": "https://a.test:99999"}, "url"),
        ({"url": "https://a..test"}, "url"),
    ],
)
def test_a_mistake_is_named(fields, words):
    bindings = [Binding(ref=REF, kind="Header"), Binding(ref="vault://a/ssh", kind="SSHKey")]

    assert credential(headers={"A": f"${{{REF}}}"}).flaw(bindings) is None
    assert words in credential(**fields).flaw(bindings)


def workspace(status=None, **spec):
    return Workspace.model_validate({"metadata": {"name": "demo"}, "spec": spec, "status": status or {}})


def test_a_grant_with_no_count_comes_first_and_an_expired_key_has_none():
    def holders(expiry):
        keys = [
            {"name": "counted", "secrets": [{"ref": REF, "maxUses": 1}]},
            {"name": "free", "secrets": [{"ref": REF}], "expiresAt": expiry},
        ]
        return [each.holder for each in header_grants.grants_of(workspace(keys=keys), [], REF, NOW)]

    assert (holders(NOW + timedelta(seconds=1)), holders(NOW)) == (["key:free"], ["key:counted"])


@pytest.mark.parametrize(
    "edit",
    [
        {"credentials": [credential()]},
        {"secrets": [{"ref": REF, "kind": "Header"}]},
        {"keys": []},
        {"caBundle": "another authority"},
        {"egress": {"upstreamProxy": "other"}},
    ],
)
def test_an_edit_closes_every_credential_until_the_operator_has_accepted_it(edit):
    spec = workspace().spec
    status = {"accepted": {name: spec.digest_of(name) for name in type(spec).model_fields}}

    assert header_grants.closure(workspace(status), NOW) is None
    assert "accepted" in header_grants.closure(workspace(status, **edit), NOW)
