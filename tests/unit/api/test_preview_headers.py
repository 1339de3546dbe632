import base64

import pytest

from execbay_api.features.ports.hosts import PreviewHosts
from execbay_api.previews import headers

ORIGIN = b"https://a.previews.example"
NAMES = headers.Names.of(ORIGIN.decode(), 3000, keep_host=False)
KEY = b"xb_workspaces_demo_0123"


def to_visitor(name, value, with_cookies=True):
    return dict(headers.for_visitor([(name, value)], NAMES, 3000, with_cookies)).get(name)


def to_application(name, value, with_cookies=True):
    return dict(headers.for_application([(name, value)], NAMES, "192.0.2.1", with_cookies)).get(name)


@pytest.mark.parametrize(
    ("name", "value", "passed"),
    [
        (b"set-cookie", b"a=b; Domain=previews.example; Path=/", b"a=b; Path=/"),
        (b"set-cookie", b"a=b;\tdOMAIN = example ;Domain=x", b"a=b"),
        (b"set-cookie", b"domain=b", b"domain=b"),
        (b"set-cookie", b"__HOST-execbay-preview=b; Secure", None),
        (b"set-cookie", b"=__Host-execbay-preview=b", None),
        (b"set-cookie", b"execbay_console=b", None),
        (b"clear-site-data", b'"cookies"', None),
        (b"origin-agent-cluster", b"?0", b"?1"),
        (b"x-accel-redirect", b"/v1/me", None),
        (b"location", b"http://127.0.0.1:3000/a", ORIGIN + b"/a"),
        (b"location", b"http://localhost:30001/a", b"http://localhost:30001/a"),
        (b"location", b"http://localhost:3000@elsewhere", b"http://localhost:3000@elsewhere"),
    ],
)
def test_a_reply_reaches_no_further_than_its_origin(name, value, passed):
    assert to_visitor(name, value) == passed


@pytest.mark.parametrize(
    ("name", "value", "passed"),
    [
        (b"authorization", b"bearer  " + KEY, None),
        (b"authorization", b"token " + KEY, None),
        (b"authorization", KEY, None),
        (b"authorization", b"Basic " + base64.b64encode(b"me:" + KEY), None),
        (b"authorization", b"Basic " + base64.b64encode(KEY + b":"), None),
        (b"authorization", b"Basic ?", b"Basic ?"),
        (b"authorization", b"Bearer its-own", b"Bearer its-own"),
        (b"cookie", b"execbay_files=a", None),
        (b"cookie", b"a=b;__Host-execbay-browser=c; d=e", b"a=b; d=e"),
        (b"origin", ORIGIN, b"http://localhost:3000"),
        (b"origin", ORIGIN + b".elsewhere", ORIGIN + b".elsewhere"),
        (b"x-forwarded-for", b"forged", b"192.0.2.1"),
    ],
)
def test_a_request_brings_nothing_of_ours(name, value, passed):
    assert to_application(name, value) == passed


def test_another_origins_request_neither_sends_nor_sets_a_cookie():
    assert (to_application(b"cookie", b"a=b", False), to_visitor(b"set-cookie", b"a=b", False)) == (
        None,
        None,
    )


@pytest.mark.parametrize(
    ("method", "fields", "is_foreign"),
    [
        ("POST", {}, False),
        ("POST", {b"sec-fetch-site": b"same-origin", b"origin": b"null"}, False),
        ("GET", {b"sec-fetch-site": b"cross-site", b"sec-fetch-dest": b"document"}, False),
        ("POST", {b"sec-fetch-site": b"same-site", b"sec-fetch-dest": b"document"}, True),
        ("GET", {b"sec-fetch-site": b"same-site", b"sec-fetch-dest": b"iframe"}, True),
        ("GET", {b"origin": ORIGIN}, False),
        ("GET", {b"origin": b"null"}, True),
    ],
)
def test_whose_request_it_is(method, fields, is_foreign):
    assert headers.is_foreign(method, fields, ORIGIN) == is_foreign


@pytest.mark.parametrize(
    ("public_url", "origin"),
    [("https://api.example:443", "https://1-a.p.example"), ("http://api:8080", "http://1-a.p.example:8080")],
)
def test_a_preview_has_the_scheme_and_port_of_the_api(public_url, origin):
    assert PreviewHosts("p.example", public_url).origin("1", "a") == origin


def test_every_spelling_of_a_previews_host_stays_away_from_the_api():
    hosts = PreviewHosts("p.example", "https://api.example")

    assert [hosts.label(each) for each in ("A.P.example.:443", "a.b.p.example", "ap.example")] == [
        "a",
        "a.b",
        None,
    ]
    assert PreviewHosts("", "https://api.example").label("api.example..") is None
