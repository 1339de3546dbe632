"""Registrations, redirect URIs, resources, and the fetch of a client's document from a server of our own."""

import contextlib
import json
import ssl
import subprocess

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from execbay_api.features.oauth.addresses import Addresses
from execbay_api.features.oauth.clients import Client
from execbay_api.features.oauth.consent import scopes_to_offer
from execbay_api.features.oauth.documents import Documents
from execbay_api.features.oauth.errors import OAuthError
from execbay_crds.network import NetworkValues

BACK = "https://client.test/back"


@given(st.text(max_size=150))
def test_an_id_holds_its_registration_and_not_the_secret(name):
    client = Client.register(name, [BACK], "the secret")

    assert Client.registered(client.id) == client
    assert client.name.isprintable()
    assert 0 < len(client.name) <= 100
    assert [client.is_proven_by(each) for each in ("the secret", "", client.secret_digest)] == [
        True,
        False,
        False,
    ]


@given(st.text(max_size=50))
def test_any_other_id_is_unknown(client_id):
    with pytest.raises(OAuthError, match="not one of ours"):
        Client.registered(client_id)


def test_a_registration_is_bounded():
    with pytest.raises(OAuthError, match="together"):
        Client.register("x", [f"{BACK}/{number}" for number in range(100)], None)


@pytest.mark.parametrize(
    "uri",
    [
        "http://client.test/",
        "http://localhost.client.test/",
        "http://localhost@client.test/",
        "https://good.test@client.test/",
        "https://client.test/#",
        "javascript://localhost/%0Aalert(1)",
        "app://back",
        "/back",
        BACK + "x" * 500,
    ],
)
def test_a_forbidden_redirect_uri_is_left_out_and_alone_is_refused(uri):
    assert list(map(str, Client.register("x", [uri, BACK], None).redirect_uris)) == [BACK]
    with pytest.raises(OAuthError, match="must use https"):
        Client.register("x", [uri], None)


def test_only_the_port_of_a_local_redirect_uri_may_differ():
    client = Client.register("x", [BACK, "http://127.0.0.1/back"], None)

    assert client.redirect_uri("http://127.0.0.1:5000/back").port == 5000
    for other in (None, f"{BACK}/", f"{BACK}?a", "https://client.test:444/back", "http://127.0.0.1:5000/"):
        with pytest.raises(OAuthError, match="redirect_uri"):
            client.redirect_uri(other)


def test_a_resource_is_one_of_our_endpoints_however_it_is_spelled():
    addresses = Addresses("https://Bay.test:443/")

    for spelling in ("https://bay.test", "HTTPS://BAY.test:443/mcp/"):
        assert addresses.canonical(spelling) == "https://bay.test/mcp"
    assert addresses.canonical("https://bay.test/w/a/b") == "https://bay.test/w/a/b/mcp"
    for other in ("https://bay.test.other/mcp", "http://bay.test/mcp", "https://bay.test/mcp#a", "mcp"):
        with pytest.raises(OAuthError, match="must be"):
            addresses.canonical(other)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    key = ["-newkey", "ed25519", "-nodes", "-keyout", path, "-out", path]
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    subprocess.run(["openssl", "req", "-x509", *key, *names], check=True, capture_output=True)
    return path


@pytest.fixture
def publishing(certificate, monkeypatch):
    """Serves a document, and gives its URL and the paths that were asked for."""
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))

    @contextlib.asynccontextmanager
    async def publish(status=200, headers=None, **changes):
        async def answer(request):
            asked.append(request.path)
            document = {"client_id": str(request.url), "client_name": "Chat", "redirect_uris": [BACK]}
            return web.Response(text=json.dumps(document | changes), status=status, headers=headers)

        asked, tls = [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate)
        await (runner := web.ServerRunner(web.Server(answer))).setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
            yield f"https://localhost:{runner.addresses[0][1]}/client.json", asked
        finally:
            await runner.cleanup()

    return publish


@pytest.mark.parametrize(("control", "fetches"), [("max-age=600", 1), ("no-store", 2)])
async def test_a_document_describes_its_client(publishing, control, fetches):
    async with publishing(headers={"Cache-Control": control}) as (url, asked):
        documents = Documents(["localhost"], closed=[])

        assert [await documents.client(url) for _ in range(2)] == [Client.described(url, "Chat", [BACK])] * 2
        assert len(asked) == fetches


@pytest.mark.parametrize(
    ("flaw", "words"),
    [
        ({"client_id": BACK}, "other than its own URL"),
        ({"redirect_uris": None}, "is not JSON with"),
        ({"token_endpoint_auth_method": "client_secret_post"}, "must allow"),
        ({"logo_uri": "x" * 17_000}, "larger than 16 KiB"),
        ({"status": 302, "headers": {"Location": "/moved"}}, "status 302"),
    ],
)
async def test_an_unfit_document_is_refused(publishing, flaw, words):
    async with publishing(**flaw) as (url, asked):
        with pytest.raises(OAuthError, match=words):
            await Documents(["*"], closed=[]).client(url)
        assert asked == ["/client.json"]


@pytest.mark.parametrize(
    ("hosts", "old", "new", "words"),
    [
        (["*"], "", "", "not at a public address"),
        (["*"], "localhost", "127.0.0.1", "plain https URL"),
        (["*"], "localhost", "2130706433", "plain https URL"),
        (["*"], "localhost", "user@localhost", "plain https URL"),
        (["*"], "/client", "/a/../client", "plain https URL"),
        (["*"], "/client.json", "/", "plain https URL"),
        ([], "", "", "does not list"),
    ],
)
async def test_nothing_is_fetched_from_a_closed_or_unlisted_host(publishing, hosts, old, new, words):
    async with publishing() as (url, asked):
        with pytest.raises(OAuthError, match=words):
            await Documents(hosts, NetworkValues().closed).client(url.replace(old, new))
        assert asked == []


async def test_a_document_needs_a_trusted_certificate(publishing, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    async with publishing() as (url, _):
        with pytest.raises(OAuthError, match="no certificate"):
            await Documents(["*"], closed=[]).client(url)


@pytest.mark.parametrize(
    ("scope", "offered"),
    [("", ["exec", "files"]), ("offline_access", ["exec", "files"]), ("files ports openid", ["files"])],
)
def test_only_a_client_that_names_none_of_our_scopes_is_offered_all(scope, offered):
    assert scopes_to_offer(["exec", "files"], scope) == offered


@pytest.mark.parametrize("scope", ["ports", "ports snapshots offline_access"])
def test_scopes_that_no_key_has_are_refused(scope):
    with pytest.raises(OAuthError, match="ports") as refusal:
        scopes_to_offer(["exec", "files"], scope)

    assert refusal.value.name == "invalid_scope"
