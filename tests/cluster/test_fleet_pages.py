"""The fleet console's inbox, usage and access pages, in Chromium. No pod starts."""

import csv
import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.cluster import accounts, oauth
from tests.cluster.agent import ok
from tests.cluster.browser import assert_fits_every_screen
from tests.cluster.fleet import answer, console_of, expect, go_to, press, store_usage, with_password
from tests.cluster.workspaces import Workspace
from tests.waiting import eventually


@pytest.fixture(scope="module")
def account():
    with accounts.made() as make:
        given = {**accounts.POD_FREE, "egress": {"allow": []}, "keys": [{"name": "agent"}]}
        limits = {"workspaces": 2, "storage": "100Gi"}
        keys = [{"name": "app"}, {"name": "old"}]
        yield with_password(
            make.account(templates=[make.template(workspace=given)], limits=limits, keys=keys)
        )


@pytest.fixture(scope="module")
def workspaces(account):
    return [account.create(name=f"{account.name}-{each}") for each in "ab"]


@pytest.fixture(scope="module")
def page(account, workspaces):
    with console_of(account) as page:
        yield page


def item(page, text):
    return page.get_by_role("listitem").filter(has_text=text)


def revoke(page, text):
    press(item(page, text), "Revoke")
    answer(page, "Revoke")


def test_one_inbox_has_the_requests_of_every_workspace(account, workspaces, page):
    first, second = (account.client(each["url"], each["key"]) for each in workspaces)
    go_to(page, "Inbox")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert_fits_every_screen(page, "inbox-empty")

    reason = "To fetch <b>packages</b> \u202eesrever" + " and more" * 30 + " THE END"
    wanted = ok(first.ask("egress.allow", host="pypi.org", reason=reason))["id"]
    expect(item(page, "pypi.org")).to_contain_text("To fetch <b>packages</b> [U+202E]esrever")
    unwanted = ok(second.ask("executor.start"))["id"]
    expect(item(page, "Start the executor")).to_contain_text(workspaces[1]["name"])
    expect(page.get_by_role("link", name="Inbox")).to_have_text("Inbox 2")
    assert_fits_every_screen(page, "inbox")
    expect(page.get_by_text("THE END")).to_be_hidden()
    item(page, "pypi.org").locator("summary").click()
    expect(page.get_by_text("THE END")).to_be_visible()
    item(page, "pypi.org").locator("summary").click()

    item(page, "pypi.org").get_by_role("button", name="Approve").dblclick(delay=150)
    expect(item(page, "pypi.org")).to_have_count(0)
    assert second.requests()[unwanted] == "pending"
    press(page, "Deny")

    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    eventually(lambda: (first.requests()[wanted], second.requests()[unwanted]) == ("approved", "denied"))


def test_neither_inbox_approves_a_secret_that_is_not_bound(account, workspaces, page):
    url = workspaces[0]["url"]
    ok(account.client(url, workspaces[0]["key"]).ask("secrets.use", ref="vault://not/bound"))
    go_to(page, "Inbox")
    for address in (f"{url}/console", page.url):
        page.goto(address)
        expect(item(page, "is not bound").get_by_role("button", name="Approve")).to_be_disabled()

    page.locator("html.ready").wait_for()
    press(item(page, "is not bound"), "Deny")
    expect(item(page, "is not bound")).to_have_count(0)


def test_usage_is_plotted_listed_and_downloaded(account, page):
    today = datetime.now(UTC).date()
    days = {today - timedelta(days=20): {"gone": 8}, today - timedelta(days=2): {"gone": 1, "busy": 3}}
    store_usage(account, days)
    go_to(page, "Usage")

    expect(page.locator(".tiles > div").first).to_contain_text("2 of 2")
    assert page.get_by_role("progressbar", name="Workspaces").evaluate("(bar) => bar.position") == 1
    heights = [bar.bounding_box()["height"] for bar in page.locator(".plot rect").all()]
    assert heights == pytest.approx([heights[0], heights[0] / 2], abs=1)
    total = page.locator("tfoot td").first
    expect(total).to_have_text("12.00")
    assert_fits_every_screen(page, "usage")

    page.get_by_label("Period").select_option("Last 7 days")
    expect(total).to_have_text("4.00")
    page.get_by_label("Table", exact=True).select_option("By workspace")
    expect(page.locator("tbody th").first).to_have_text("busy")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    hours = {row["workspace"]: float(row["running_hours"]) for row in rows}
    assert {name: each for name, each in hours.items() if each} == {"gone": 1, "busy": 3}


def test_a_new_key_is_shown_once_with_a_snippet_that_works(account, workspaces, page):
    go_to(page, "Access")
    press(page, "New key")
    for name, said in [("", "Fill this in"), ("No Good", "small letters"), ("app", "already has a key")]:
        page.get_by_label("Name").fill(name)
        answer(page, "Create")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(said)
    page.get_by_label("Name").fill("nightly")
    answer(page, "Create")
    expect(page.locator("#key-text")).to_contain_text("xa_")
    key, snippet = (page.locator(each).text_content() for each in ("#key-text", "#key-snippet"))
    assert_fits_every_screen(page, "new-key")
    expect(page.locator("#key-of-nightly small")).to_contain_text(" · expires")

    listed = json.loads(subprocess.run(["sh"], input=snippet, capture_output=True, text=True).stdout)
    assert [each["name"] for each in listed["workspaces"]] == [each["name"] for each in workspaces]
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(page, "Copy the key")
    expect(page.get_by_role("dialog")).to_contain_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == key

    answer(page, "Done")
    expect(item(page, "nightly")).to_contain_text("expires in 3 months")
    eventually(lambda: key not in page.content())
    page.reload()
    assert key not in page.content()
    revoke(page, "nightly")
    expect(item(page, "nightly")).to_have_count(0)
    eventually(lambda: account.client(key=key).get("v1/account").status_code == 401)


def test_a_declared_key_a_client_and_a_session_are_revoked(account, workspaces, page):
    old, workspace = account.client(key=account.key("old")), Workspace(workspaces[0]["name"])
    client = account.client(workspace.url, oauth.token_for(workspace))
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    accept = {"Accept": "application/json, text/event-stream"}
    ok(old.get("v1/account"))
    assert client.post("mcp", json=ping, headers=accept).status_code == 200
    with console_of(account, page.context.browser) as other:
        go_to(page, "Access")
        expect(item(page, "This session")).to_contain_text("Chrome on Linux")
        assert_fits_every_screen(page, "access")

        press(page.locator("#key-of-old"), "Revoke")
        answer(page, "Revoke")
        expect(page.locator("#key-of-old .badge")).to_have_text("Revoked")
        press(page.get_by_role("region", name="Connected clients"), "Revoke")
        answer(page, "Revoke")
        expect(page.get_by_text("No MCP client")).to_be_visible()
        revoke(page, f"owner:{account.name}")

        expect(other.get_by_text("Your session has ended")).to_be_visible()
    eventually(lambda: client.post("mcp", json=ping, headers=accept).status_code == 401)
    eventually(lambda: old.get("v1/account").status_code == 401)
    ok(account.http.get("v1/account"))
