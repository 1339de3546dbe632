"""The keys that an account's Owners make, revoke and replace in the console."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from execbay_crds import keys
from tests.cluster import accounts, people
from tests.cluster import kubectl as cluster
from tests.cluster.accounts import POD_FREE
from tests.cluster.agent import ok, refused
from tests.cluster.cli import set_password
from tests.cluster.console import OWNER_PASSWORD, confirm, opened_console
from tests.cluster.fleet import expect, press
from tests.cluster.people import ask, home_of
from tests.cluster.workspaces import Workspace
from tests.waiting import eventually


class Console:
    def __init__(self, account):
        people.set_account_password(account)
        self.account, self.secret = account, f"{account.name}.account.console-keys"
        self._cookies = people.signed_in(account)

    def post(self, path, **body):
        return ask(self._cookies, "POST", f"{home_of(self.account)}/{path}", json=body)

    def make(self, name):
        return ok(self.post("keys", name=name))["key"]

    def status_with(self, key):
        return self.account.client(key=key).get("v1/account").status_code

    def await_refusal(self, key):
        eventually(lambda: {self.status_with(key) for _ in range(6)} == {401}, seconds=10)


@pytest.fixture
def console():
    with accounts.made() as make:
        yield Console(make.account(templates=[make.template(workspace=POD_FREE)]))


def test_a_made_key_works_at_once_is_kept_as_a_hash_and_leaves_the_account_as_declared(console):
    key = console.make("ci")

    assert {console.status_with(key) for _ in range(6)} == {200}
    (stored,) = cluster.secret_entries(console.secret).values()
    assert (keys.digest(key) in stored, key in stored) == (True, False)
    assert console.post("keys/ci/revoke").is_success
    console.await_refusal(key)
    assert cluster.get("account", console.account.name)["metadata"]["generation"] == 1


def test_the_operator_knows_a_made_key_and_keeps_its_request(console):
    agent = console.account.at(console.account.create(wait=0)["name"], console.make("ci"))

    asked = ok(agent.ask("executor.start"))

    eventually(lambda: cluster.get("accessrequest", asked["id"]).get("status", {}).get("state") == "Pending")
    assert cluster.get("accessrequest", asked["id"])["spec"]["requester"]["name"].endswith("/ci")


def test_a_revoked_declared_key_stays_in_the_spec_and_deleting_its_secret_mints_one_that_works(console):
    account, old = console.account, console.account.key()

    assert console.post("keys/app/revoke").is_success

    console.await_refusal(old)
    assert cluster.get("account", account.name)["spec"]["keys"] == [{"name": "app"}]

    def message():
        return next(each["message"] for each in account.status()["conditions"] if each["type"] == "Ready")

    eventually(lambda: "app was revoked" in message())
    cluster.kubectl("delete", "secret", f"{account.name}.account.key.app")
    eventually(lambda: console.status_with(account.key()) == 200)
    eventually(lambda: "revoked" not in message())
    assert console.status_with(old) == 401


def test_keys_that_are_made_at_once_are_all_kept_and_a_name_is_given_once(console):
    with ThreadPoolExecutor(6) as pool:
        replies = list(
            pool.map(lambda name: console.post("keys", name=name), ["a", "b", "c", "d", "d", "app"])
        )

    made = [each.json()["key"] for each in replies if each.is_success]
    assert [console.status_with(each) for each in made] == [200] * 4


def test_unreadable_revocations_let_no_key_in(console):
    key = console.account.key()
    console.make("ci")

    cluster.kubectl("patch", "secret", console.secret, "--patch", '{"stringData": {"keys.json": "{"}}')

    console.await_refusal(key)
    assert "can't be read" in console.post("keys", name="other").json()["message"]


def test_an_accounts_owner_replaces_a_workspaces_key_and_the_owner_password_does_not(console):
    account = console.account
    workspace = Workspace((made := account.create(wait=0))["name"])
    name, cookies = workspace.get()["spec"]["keys"][0]["name"], people.signed_in(account)

    def statuses_with(key):
        return {account.at(workspace.name, key).get("v1/me").status_code for _ in range(6)}

    set_password(workspace, OWNER_PASSWORD, "--owner")
    by_password = workspace.client().post(f"console/keys/{name}/replace", auth=("owner", OWNER_PASSWORD))
    assert "Owner of the workspace's account" in refused(by_password, 403, "forbidden")
    refused(ask(cookies, "POST", f"{workspace.url}/console/keys/nothing/replace"), 404, "not_found")
    assert statuses_with(made["key"]) == {200}

    with opened_console(workspace, cookies=cookies) as page:
        page.locator("html.ready").wait_for()
        press(page.locator(f"#key-of-{name}"), "Replace")
        confirm(page, "Replace")
        expect(page.locator("#key-text")).to_contain_text("xb_")
        key = page.locator("#key-text").text_content()
        expect(page.locator("#key-snippet")).to_contain_text(f"={workspace.url} export EXECBAY_KEY={key}")
        confirm(page, "Done")
        eventually(lambda: key not in page.content())

    eventually(lambda: (statuses_with(made["key"]), statuses_with(key)) == ({401}, {200}))
    assert cluster.secret_entries(keys.secret_name(workspace.name, name))[keys.KEY_ENTRY] == key


def test_a_key_that_is_declared_by_its_hash_or_has_expired_is_not_replaced(console):
    declared = [{"name": "own", "sha256": "0" * 64}, {"name": "old", "expiresAt": "2020-01-01T00:00:00Z"}]
    workspace, cookies = Workspace(console.account.create(wait=0)["name"]), people.signed_in(console.account)
    workspace.patch(keys=declared)

    def says_what_to_do():
        page = ask(cookies, "GET", f"{workspace.url}/console").text
        return "where the Workspace is declared" in page and "/replace" not in page

    eventually(lambda: all(says_what_to_do() for _ in range(6)))
    for name, cause in [("own", "sha256"), ("old", "expired")]:
        reply = ask(cookies, "POST", f"{workspace.url}/console/keys/{name}/replace")
        assert cause in refused(reply, 422, "invalid_request")
