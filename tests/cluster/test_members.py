"""An account's password, its members' roles, and their sessions."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import yaml
from playwright.sync_api import expect

from execbay_api.auth.sessions import PER_CREDENTIAL
from execbay_crds import signing
from execbay_crds.workspace import Workspace as Declared
from execbay_kube.credentials import Credentials
from tests.cluster import accounts, network, people, previews
from tests.cluster import kubectl as cluster
from tests.cluster.accounts import POD_FREE, public_url
from tests.cluster.agent import ok, refused
from tests.cluster.browser import assert_fits_every_screen, chromium, opened_page
from tests.cluster.cli import execbay, set_password
from tests.cluster.kubectl import NAMESPACE, RELEASE_NAMESPACE
from tests.cluster.people import COOKIE, PASSWORD, ask, home_of, problem_in, session_for, try_password
from tests.cluster.workspaces import Workspace
from tests.waiting import eventually

DOORS = {"agent": ("api/browser", "execbay_files"), "owner": ("console", "execbay_console")}


@pytest.fixture(scope="module")
def make():
    with accounts.made() as maker:
        yield maker


@pytest.fixture(scope="module")
def team():
    return f"team-{secrets.token_hex(3)}"


@pytest.fixture(scope="module")
def account(make, team):
    members = [{"group": team, "role": "Owner"}, {"group": f"{team}-viewers", "role": "Viewer"}]
    template = make.template(workspace={"keys": [{"name": "agent", "permissions": ["exec", "ports"]}]})
    account = make.account(members=members, templates=[template])
    people.set_account_password(account)
    return account


@pytest.fixture(scope="module")
def workspace(account):
    workspace = Workspace(account.create()["name"])
    account.at(workspace.name).sh("echo private >note")
    set_password(workspace, "for the agent")
    set_password(workspace, "for the owner", "--owner")
    return workspace


@pytest.fixture(scope="module")
def replicas():
    with cluster.replica_urls() as urls:
        yield urls


def new_account(make, **spec):
    account = make.account(**spec)
    people.set_account_password(account)
    return account


def is_in(cookies, account, url=""):
    return ask(cookies, "GET", url + home_of(account)).status_code == 200


def password_session(workspace, role, password=None):
    door, name = DOORS[role]
    form = {"password": password or f"for the {role}"}
    reply = httpx.post(f"{workspace.url}/{door}/sign-in", data=form, trust_env=False, timeout=60)
    assert reply.status_code == 303, problem_in(reply)
    return {name: reply.cookies[name]}


def cookie_of_the_last_release(workspace, role):
    stored = cluster.secret_entries(f"{workspace.name}.passwords")[role]
    key = cluster.secret_entries(f"{workspace.name}.signing")["signing-key"]
    credentials = Credentials(Declared.model_validate(workspace.get()), lambda _: None)
    identity = credentials.identity("password" if role == "agent" else role, stored)
    claim = f"{int(time.time()) + 600}.{secrets.token_hex(16)}"
    return {DOORS[role][1]: f"{claim}.{signing.sign(key, 'cookie', identity, claim)}"}


def change(cookies, url, present="", new="a brand new one", again=None):
    form = {"present": present, "new": new, "again": again or new}
    headers = people.headers_of(cookies)
    form["token"] = headers.pop("X-CSRF-Token")
    url = url if "://" in url else public_url() + url
    return httpx.post(url, data=form, headers=headers, trust_env=False, timeout=60)


def test_the_accounts_password_opens_its_workspaces_and_no_other(account, workspace, new_workspace):
    cookies, other = people.signed_in(account), new_workspace(suspend=True)

    assert ask(cookies, "GET", f"{workspace.url}/files/note").text == "private\n"
    assert ask(cookies, "GET", f"{workspace.url}/console").status_code == 200
    refused(ask(cookies, "GET", f"{other.url}/files/note"), 401, "unauthorized")
    refused(ask(cookies, "POST", f"{workspace.url}/v1/exec", json={"command": "true"}), 401, "unauthorized")


def test_a_change_needs_the_pages_token(account, workspace):
    headers = {"Cookie": people.headers_of(people.signed_in(account))["Cookie"]}

    for method, url in [
        ("PUT", f"{workspace.url}/files/planted"),
        ("POST", f"{workspace.url}/console/stop"),
        ("POST", f"{public_url()}{home_of(account)}/keys"),
        ("POST", f"{public_url()}/console/sign-out"),
        ("POST", f"{public_url()}/console/password"),
    ]:
        refused(httpx.request(method, url, headers=headers, trust_env=False, timeout=60), 403, "forbidden")


def test_each_failed_sign_in_names_its_own_cause(account):
    nobody = accounts.Account("no-such-account")

    for reply, named in [
        (try_password(account, "a wrong one"), "do not go together"),
        (try_password(nobody), "do not go together"),
        (try_password(account, account.key()), "API key"),
        (try_password(account, ""), "Type the password"),
        (try_password(accounts.Account("ann@example.com")), "no email address"),
        (try_password(account, headers={"Origin": "https://page.example"}), "another site"),
    ]:
        assert (reply.status_code, "Set-Cookie" in reply.headers) == (403, False)
        assert named in problem_in(reply)


@pytest.mark.parametrize("wanted", ["//page.example", "https://page.example", "/\\page.example", "/\t/x"])
def test_a_sign_in_leads_to_no_other_site(account, wanted):
    assert try_password(account, next=wanted).headers["location"] == "/console"


def test_guesses_are_limited_for_the_guesser_alone(account, replicas):
    def attempt(client, password):
        return try_password(account, password, replicas[0], {"X-Forwarded-For": client})

    with ThreadPoolExecutor(14) as pool:
        replies = list(pool.map(lambda n: attempt("198.51.100.7", f"guess {n}"), range(14)))

    blocked = [each for each in replies if each.status_code == 429]
    assert "from your address" in problem_in(blocked[0])
    assert int(blocked[0].headers["Retry-After"]) <= 6
    assert attempt("198.51.100.8", PASSWORD).status_code == 303


def test_a_session_works_on_the_other_replica_at_once_and_ends_on_both(account, replicas):
    cookies = people.signed_in(account, url=replicas[0])
    assert is_in(cookies, account, replicas[1])

    assert ask(cookies, "POST", f"{replicas[1]}/console/sign-out").status_code == 204

    assert not is_in(cookies, account, replicas[1])
    eventually(lambda: not is_in(cookies, account, replicas[0]), seconds=10)


@pytest.mark.parametrize("role", DOORS)
@pytest.mark.parametrize("cookie_for", [password_session, cookie_of_the_last_release])
def test_signing_out_of_a_workspaces_page_ends_that_cookie_everywhere(workspace, replicas, role, cookie_for):
    cookies, another = cookie_for(workspace, role), cookie_for(workspace, role)
    bases = [f"{url}/w/{NAMESPACE}/{workspace.name}" for url in replicas]

    def statuses(cookies):
        method, path = ("GET", "files/note") if role == "agent" else ("POST", "console/links/none/revoke")
        return {ask(cookies, method, f"{base}/{path}").status_code for base in bases}

    assert statuses(cookies) <= {200, 204}
    assert ask(cookies, "POST", f"{bases[0]}/{DOORS[role][0]}/sign-out").status_code == 204

    eventually(lambda: statuses(cookies) == {401}, seconds=10)
    assert statuses(another) <= {200, 204}


def test_an_owner_revokes_a_session_of_the_account_and_no_other(make, account, workspace):
    owner, stranger = people.signed_in(account), people.signed_in(other := new_account(make))
    files = password_session(workspace, "agent")

    def revoke(cookies):
        (cookie,) = cookies.values()
        return ask(owner, "POST", f"{home_of(account)}/sessions/{people.id_of(cookie)}/revoke")

    refused(revoke(stranger), 404, "not_found")
    eventually(lambda: revoke(files).is_success)

    eventually(lambda: ask(files, "GET", f"{workspace.url}/files/note").status_code == 401, seconds=10)
    assert is_in(stranger, other)


def test_the_oldest_session_gives_way_at_the_bound(make, replicas):
    account = new_account(make)
    first, second, *_ = (people.signed_in(account, url=replicas[0]) for _ in range(PER_CREDENTIAL + 1))

    eventually(lambda: not is_in(first, account), seconds=10)
    assert is_in(second, account)


def test_no_record_holds_a_cookie(account):
    cookie = people.signed_in(account)[COOKIE]

    record = cluster.kubectl(
        "get", "consolesession", people.id_of(cookie), "-oyaml", namespace=RELEASE_NAMESPACE
    )

    assert f"owner:{account.name}" in record
    assert cookie.partition(".")[2] not in record


def test_a_session_that_expires_under_a_page_leads_to_our_form_and_back(account, workspace):
    wanted = f"{public_url()}{home_of(account)}/usage"
    with opened_page(wanted) as page:
        challenges = []
        page.on("response", lambda reply: challenges.append(reply.headers.get("www-authenticate", "")))

        def sign_in():
            page.get_by_label("Account").fill(account.name)
            page.get_by_label("Password").fill(PASSWORD)
            page.get_by_role("button", name="Sign in").click()
            page.wait_for_url(wanted)

        sign_in()
        people.expire(cookie := page.context.cookies()[0]["value"])
        eventually(lambda: not is_in({COOKIE: cookie}, account))
        page.goto(f"{workspace.url}/files/note")
        expect(page.get_by_text("Your session has ended.")).to_be_visible()
        page.get_by_role("link", name="with its own password").click()
        expect(page.get_by_label("Workspace password")).to_be_visible()
        page.goto(wanted)
        expect(page.get_by_text("Your session has ended.")).to_be_visible()
        sign_in()

        assert not [each for each in challenges if each.startswith("Basic")]


@network.needs_outside
def test_roles_follow_the_accounts_at_once_and_so_do_a_members_links(make, account, workspace, team):
    email = f"{secrets.token_hex(3)}@example.com"
    second = make.account(members=[{"email": email, "role": "Viewer"}])
    before = cluster.get("account", account.name)["spec"]["members"]
    cookies, note = session_for(email), f"{workspace.url}/files/note"

    def becomes(role, status):
        account.patch(members=[*before, *([{"email": email, "role": role}] if role else [])])
        eventually(lambda: ask(cookies, "GET", note).status_code == status, seconds=10)

    becomes("Owner", 200)
    share = f"{workspace.url}/api/browser/share"
    link = eventually(lambda: ok(ask(cookies, "POST", share, json={"path": "note"})))["url"]
    assert httpx.get(link, trust_env=False, timeout=60).text == "private\n"
    assert is_in(cookies, second)

    becomes("Viewer", 403)
    eventually(lambda: httpx.get(link, trust_env=False, timeout=60).status_code == 404, seconds=10)
    assert is_in(cookies, account)

    becomes(None, 401)
    eventually(lambda: not is_in(cookies, account), seconds=10)
    assert is_in(cookies, second)


@network.needs_outside
def test_a_private_preview_opens_for_an_owner_until_they_sign_out(account, workspace, team):
    agent = account.at(workspace.name)
    agent.sh("mkdir -p site; echo shown >site/index.html; setsid httpd -p 127.0.0.1:8000 -h site")
    port = previews.open_port(agent, 8000, "private")
    owner, viewer = (session_for("ann@example.com", [each]) for each in (team, f"{team}-viewers"))

    with chromium() as browser:

        def opened(cookies):
            page = browser.new_page()
            page.context.add_cookies([{"name": COOKIE, "value": cookies[COOKIE], "url": public_url()}])
            page.goto(port["url"])
            return page

        expect(opened(viewer).get_by_role("alert")).to_contain_text("Viewer")
        expect((page := opened(owner)).get_by_text("shown")).to_be_visible()
        assert ask(owner, "POST", "/console/sign-out").status_code == 204
        eventually(
            lambda: page.goto(port["url"]) and page.get_by_text("session has ended").is_visible(), every=0.5
        )


def test_the_accounts_password_is_changed_on_its_page(make):
    account = new_account(make)
    other, url = people.signed_in(account), f"{public_url()}/console/password"
    with opened_page(f"{public_url()}/console/sign-in?account={account.name}&next=/console/password") as page:
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(url)

        def submit(*passwords):
            for label, value in zip(
                ("Present password", "New password", "Once more"), passwords, strict=True
            ):
                page.get_by_label(label).fill(value)
            page.get_by_role("button", name="Change the password").click()

        submit(PASSWORD, "a brand new one", "a brand new two")
        expect(page.get_by_role("alert")).to_contain_text("differ")
        submit("not the present", "a brand new one", "a brand new one")
        expect(page.get_by_role("alert")).to_contain_text("not the account's present password")
        assert_fits_every_screen(page, "password")
        submit(PASSWORD, "a brand new one", "a brand new one")
        expect(page.get_by_text("has been changed")).to_be_visible()
        own = {COOKIE: page.context.cookies()[0]["value"]}

    eventually(lambda: is_in(own, account) and not is_in(other, account), seconds=10)
    eventually(lambda: try_password(account, "a brand new one").status_code == 303)


def test_a_workspaces_passwords_are_set_by_an_owner_and_changed_by_their_holders(make):
    account = new_account(make, templates=[make.template(workspace=POD_FREE)])
    workspace, owner = Workspace(account.create(wait=0)["name"]), people.signed_in(account)
    files, console = f"{workspace.url}/api/browser/password", f"{workspace.url}/console/password"

    assert change(owner, files, new="for the agent").status_code == 200
    assert "must be a different one" in problem_in(change(owner, console, new="for the agent"))
    assert change(owner, console, new="for the owner").status_code == 200

    holder = password_session(workspace, "agent")
    assert "Sign in to the owner" in change(holder, console, "for the agent").text
    assert "not the present" in problem_in(change(holder, files, "a wrong guess"))
    assert "from 8" in problem_in(change(holder, files, "for the agent", "short"))
    assert change(holder, files, "for the agent").status_code == 200
    eventually(lambda: password_session(workspace, "agent", "a brand new one"))
    eventually(lambda: password_session(workspace, "owner"))


def test_a_password_from_git_works_and_is_never_edited(make):
    account = accounts.Account()
    secret = yaml.safe_load(
        execbay("password", "--account", account.name, "--manifest", stdin=PASSWORD).stdout
    )
    name = secret["metadata"]["name"]
    make.account(account.name, passwordsSecret=name)
    cluster.apply(secret)
    try:
        reply = change(people.signed_in(account), "/console/password", PASSWORD)

        assert (reply.status_code, f"declared in the Secret {name}" in reply.text) == (403, True)
        assert cluster.secret_entries(name) == secret["stringData"]
    finally:
        cluster.kubectl("delete", "secret", name)


@network.needs_outside
def test_a_member_cannot_give_an_account_a_password_that_would_outlast_them(make, team):
    account = make.account(members=[{"group": team, "role": "Owner"}])
    url = f"/console/password?account={NAMESPACE}/{account.name}"
    account.key()

    assert "has no password" in change(session_for("ann@example.com", [team]), url).text
    assert try_password(account, "a brand new one").status_code == 403


def test_the_command_refuses_with_a_reason():
    for arguments, named in [
        (["--account", "nobody"], "no Account nobody"),
        ([], "either"),
        (["a", "--account", "b"], "either"),
    ]:
        result = execbay("password", *arguments, stdin=PASSWORD)
        assert (result.returncode, named in result.stderr) == (1, True), result.stderr
