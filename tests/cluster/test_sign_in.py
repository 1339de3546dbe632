"""Single sign-on, against a provider that is not ours."""

import json
import secrets
import ssl
import subprocess

import httpx
import pytest
import yaml
from playwright.sync_api import expect

from execbay_api.auth.oidc import IdentityProvider
from execbay_api.core.errors import ApiError
from execbay_api.core.settings import Settings
from execbay_crds.upstream import UpstreamProxy
from tests.cluster import accounts, company, identity_provider, network, people
from tests.cluster import kubectl as cluster
from tests.cluster.accounts import POD_FREE, public_url
from tests.cluster.browser import assert_fits_every_screen, chromium
from tests.cluster.identity_provider import CLIENT_ID, CLIENT_SECRET, answer_for
from tests.cluster.in_process import connected
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.cluster.people import COOKIE, ISSUER, ask, home_of, problem_in
from tests.waiting import eventually

pytestmark = network.needs_outside

TAG = secrets.token_hex(3)
TEAM, LEAD = f"team-{TAG}", f"lead-{TAG}@example.com"
PEOPLE = {
    "ann": {"email": f"ann-{TAG}@example.com", "email_verified": True, "groups": ["everyone", TEAM]},
    "lead": {"email": LEAD.upper(), "email_verified": True},
    "unverified": {"email": LEAD, "email_verified": False, "groups": ["everyone"]},
}
MEMBERS = [{"group": TEAM, "role": "Owner"}, {"email": LEAD, "role": "Viewer"}]


def store_secret(name, value):
    secret = {"kind": "Secret", "metadata": {"name": name}, "stringData": {"clientSecret": value}}
    cluster.apply({"apiVersion": "v1", **secret}, namespace=RELEASE_NAMESPACE)


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    store_secret("sign-in", CLIENT_SECRET)
    with identity_provider.running(tmp_path_factory.mktemp("provider"), ISSUER, public_url(), PEOPLE):
        yield


@pytest.fixture(scope="module")
def account(provider):
    with accounts.made() as make:
        yield make.account(members=MEMBERS, templates=[make.template(workspace=POD_FREE)])


@pytest.fixture
def browser():
    with httpx.Client(base_url=public_url(), trust_env=False, timeout=60) as client:
        yield client


def begin(browser, **query):
    reply = browser.get("/console/sign-in/start", params=query)
    assert reply.status_code == 303, problem_in(reply)
    return httpx.URL(reply.headers["location"])


def test_a_member_signs_in_with_a_browser_lands_where_they_wanted_and_signs_out(account):
    name = account.create(wait=0)["name"]
    wanted = f"{public_url()}/w/{account.namespace}/{name}/console/jobs"
    with chromium() as program:
        page = program.new_page()
        page.goto(wanted)
        assert_fits_every_screen(page, "workspace-sign-in")
        page.get_by_role("link", name="I am a member of its account").click()
        assert_fits_every_screen(page, "member-sign-in")
        page.get_by_role("link", name="Continue with node.test").click()
        page.get_by_placeholder("Enter any login").fill("ann")
        page.get_by_placeholder("and password").fill("any")
        page.get_by_role("button", name="Sign-in").click()
        page.get_by_role("button", name="Continue").click()

        page.wait_for_url(wanted)
        expect(page.get_by_role("link", name="Overview")).to_be_visible()
        (cookie,) = (each for each in page.context.cookies() if each["name"].startswith("execbay"))
        assert (cookie["name"], cookie["httpOnly"], cookie["sameSite"]) == (COOKIE, True, "Lax")

        page.goto(public_url() + home_of(account))
        page.get_by_title("Your session").click()
        expect(page.get_by_text(PEOPLE["ann"]["email"])).to_be_visible()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("link", name="Continue with node.test")).to_be_visible()
    eventually(lambda: ask({COOKIE: cookie["value"]}, "POST", f"{wanted[:-5]}/stop").status_code == 401)


def test_the_request_has_pkce_a_state_and_a_nonce_that_are_new_each_time(provider, browser):
    first, second = begin(browser).params, begin(browser).params

    assert (first["response_type"], first["code_challenge_method"]) == ("code", "S256")
    assert first["scope"].split() == ["openid", "email", "profile", "groups"]
    assert all(first[name] != second[name] for name in ("state", "nonce", "code_challenge"))


def test_a_verified_address_gives_its_role_in_any_case_of_letters(account, browser):
    assert browser.get(answer_for("lead", begin(browser))).headers["location"] == "/console"

    cookies = {COOKIE: browser.cookies[COOKIE]}
    assert account.name in ask(cookies, "GET", home_of(account)).text
    assert "Viewer" in ask(cookies, "POST", f"{home_of(account)}/keys", json={"name": "k"}).json()["message"]


def test_an_unverified_address_gives_nothing_and_is_told_why(account, browser):
    reply = browser.get(answer_for("unverified", begin(browser)))

    assert (reply.status_code, COOKIE in browser.cookies) == (403, False)
    assert all(words in problem_in(reply) for words in ("member of no account", "not verified", "everyone"))


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(account, browser):
    answer = answer_for("ann", begin(browser))
    attempt = {"execbay_attempt": browser.cookies["execbay_attempt"]}

    assert "another browser" in problem_in(httpx.get(answer, trust_env=False, timeout=60))
    assert "another tab" in problem_in(browser.get(httpx.URL(answer).copy_set_param("state", "other")))
    assert "did not come from" in problem_in(browser.get(httpx.URL(answer).copy_set_param("iss", "other")))
    assert browser.get(answer).status_code == 303
    assert "used before" in problem_in(ask(attempt, "GET", answer))


def test_a_token_with_another_nonce_is_refused(account, browser):
    reply = browser.get(answer_for("ann", begin(browser).copy_set_param("nonce", "another")))

    assert "nonce" in problem_in(reply)
    assert COOKIE not in browser.cookies


def test_the_providers_refusal_is_shown_as_text(provider, browser):
    query = {"state": begin(browser).params["state"], "error": "x", "error_description": "<b>No</b>"}

    assert problem_in(browser.get("/console/sign-in/callback", params=query)).endswith(
        "&lt;b&gt;No&lt;/b&gt;"
    )


def test_a_wrong_client_secret_is_named_and_a_new_one_counts_at_once(account, browser):
    store_secret("sign-in", "outdated")
    try:
        reply = browser.get(answer_for("ann", begin(browser)))
    finally:
        store_secret("sign-in", CLIENT_SECRET)

    assert (reply.status_code, "its secret" in problem_in(reply)) == (502, True)
    assert browser.get(answer_for("ann", begin(browser))).status_code == 303


def test_one_replica_finishes_what_the_other_began_and_the_audit_trail_names_the_person(account):
    name, who = account.create(wait=0)["name"], f"user:{PEOPLE['ann']['email']}"
    with (
        cluster.replica_urls() as (first, second),
        httpx.Client(base_url=first, trust_env=False, timeout=60) as browser,
    ):
        answer = httpx.URL(answer_for("ann", begin(browser)))
        assert browser.get(second + answer.raw_path.decode(), timeout=60).status_code == 303
        stop = f"{first}/w/{account.namespace}/{name}/console/stop"
        assert ask({COOKIE: browser.cookies[COOKIE]}, "POST", stop).is_success

    def actions():
        return {each["message"] for each in people.audit_trail(who)}

    eventually(lambda: {"session.begin", "owner.action"} <= actions())


def test_a_session_from_another_provider_has_ended(account):
    cookies = people.session_for(LEAD, issuer="https://former.example")

    assert ask(cookies, "GET", home_of(account)).headers["location"].startswith("/console/sign-in")


async def test_a_provider_is_reached_through_the_companys_proxy_and_authority(tmp_path):
    issuer, certificate, both = "https://node.test:9443", tmp_path / "ca.crt", tmp_path / "tls.pem"
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    names = ["-subj", "/CN=node.test", "-addext", "subjectAltName=DNS:node.test"]
    subprocess.run([*request, *names, "-keyout", both, "-out", certificate], check=True, capture_output=True)  # noqa: ASYNC221
    both.write_text(both.read_text() + certificate.read_text())
    (tmp_path / "username").write_text(company.USERNAME)
    (tmp_path / "password").write_text(company.PASSWORD)
    store_secret("sign-in", CLIENT_SECRET)

    def settings(issuer=issuer, **more):
        values = {"issuer": issuer, "clientID": CLIENT_ID, "secretName": "sign-in"}
        return Settings(public_url=public_url(), release_namespace=RELEASE_NAMESPACE, sign_in=values, **more)

    with (
        identity_provider.running(tmp_path, issuer, public_url(), PEOPLE, both, in_id_token=True),
        company.proxy(network.FAR) as proxy,
    ):
        proxies = {"default": UpstreamProxy(url=proxy.url, login_folder=tmp_path)}
        async with connected() as kubernetes:
            for wrong, named in [
                (settings(), "caBundle"),
                (settings(f"{issuer}/", ca_bundle_file=certificate), f"calls itself {issuer},"),
                (settings(f"{issuer}/realm", ca_bundle_file=certificate), "answered 404"),
                (settings("https://node.test:9444"), "can't be reached"),
            ]:
                with pytest.raises(ApiError, match=named):
                    await IdentityProvider(kubernetes, wrong).begin("/", "")
            ours = IdentityProvider(
                kubernetes, settings(ca_bundle_file=certificate, upstream_proxies=proxies)
            )
            url, attempt = await ours.begin("/", "")
            answer = answer_for("ann", url, ssl.create_default_context(cafile=certificate))
            person = await ours.finish(attempt, httpx.URL(answer).params, "")

        assert (person.name, person.groups) == (f"user:{PEOPLE['ann']['email']}", PEOPLE["ann"]["groups"])
        eventually(lambda: "CONNECT node.test:9443" in proxy.log())


def test_the_chart_gives_the_api_the_bundle_and_the_proxy_only_with_a_provider():
    def api(*values):
        company_values = [
            "caBundle.configMapName=ours",
            "upstreamProxy.url=http://p:3128",
            "upstreamProxy.secretName=login",
        ]
        options = [f"--set={each}" for each in (*company_values, *values)]
        command = ["helm", "template", "charts/execbay", "--show-only=templates/api.yaml", *options]
        return subprocess.run(command, capture_output=True, text=True)

    def pod_in(rendered):
        (deployment,) = (each for each in yaml.safe_load_all(rendered) if each["kind"] == "Deployment")
        return deployment["spec"]["template"]["spec"]

    rendered = api("signIn.issuer=https://id.example", "signIn.clientID=c").stdout
    pod = pod_in(rendered)
    variables = {each["name"]: each.get("value") for each in pod["containers"][0]["env"]}
    mounts = {each["name"]: each["mountPath"] for each in pod["containers"][0]["volumeMounts"]}

    assert set(mounts) == {each["name"] for each in pod["volumes"]}
    assert variables["EXECBAY_CA_BUNDLE_FILE"] == f"{mounts['ca-bundle']}/ca.crt"
    assert json.loads(variables["EXECBAY_UPSTREAM_PROXIES"])["default"]["loginFolder"] == mounts["login"]
    assert "volumes" not in pod_in(api().stdout)
    assert "needs signIn.clientID" in api("signIn.issuer=https://id.example").stderr
    assert "must be the provider's URL" in api("signIn.issuer=id.example", "signIn.clientID=c").stderr
