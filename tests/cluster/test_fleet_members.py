"""One person who owns one account and views another, in Chromium. No pod starts."""

import time
from urllib.parse import urlencode

import pytest

from tests.cluster import accounts, oauth, people
from tests.cluster.agent import ok, refused
from tests.cluster.browser import assert_fits_every_screen, opened_page
from tests.cluster.fleet import await_page, expect, go_to, names, press, row
from tests.cluster.workspaces import Workspace
from tests.waiting import eventually


@pytest.fixture(scope="module")
def both():
    with accounts.made() as make:
        templates = [make.template(workspace=accounts.POD_FREE)]
        email = f"ann@{templates[0]}.test"
        owned, viewed = (
            make.account(
                f"{role.lower()}-{templates[0]}",
                templates=templates,
                members=[{"email": email, "role": role}],
            )
            for role in ("Owner", "Viewer")
        )
        for each in (owned, viewed):
            made = each.create(name=each.name)
            ok(each.client(made["url"], made["key"]).ask("executor.start"))
        yield email, owned, viewed


@pytest.fixture
def page(both):
    with opened_page(f"{accounts.public_url()}/console/sign-in") as page:
        ((name, value),) = people.session_for(both[0]).items()
        page.context.add_cookies([{"name": name, "value": value, "url": accounts.public_url()}])
        page.goto(f"{accounts.public_url()}/console")
        await_page(page, "Workspaces")
        yield page


def test_a_viewer_sees_no_control_that_they_cannot_use(both, page):
    _, owned, viewed = both
    controls = page.locator("main :is(button, [type=checkbox], .menu), dialog")
    expect(names(page)).to_have_text([owned.name])
    assert controls.count() > 0
    page.get_by_title("Switch account").focus()
    page.keyboard.press("Enter")
    assert_fits_every_screen(page, "switching")
    page.get_by_role("link", name=viewed.name).click()

    expect(names(page)).to_have_text([viewed.name])
    assert controls.count() == 0
    assert_fits_every_screen(page, "viewer")
    for tab, shown in [("Inbox", viewed.name), ("Usage", "Download CSV"), ("Access", "This session")]:
        go_to(page, tab)
        expect(page.locator("main")).to_contain_text(shown)
        assert controls.count() == 0, tab
        assert owned.name not in page.locator("main").text_content()
    expect(page.get_by_role("region")).to_have_count(1)


def test_a_row_leads_to_its_console_and_signing_out_to_the_form(both, page):
    name, home = both[1].name, page.url
    row(page, name).get_by_role("link", name=name).click()
    expect(page).to_have_url(f"{accounts.public_url()}/w/workspaces/{name}/console")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()

    page.goto(home)
    page.get_by_title("Your session").click()
    press(page, "Sign out")

    expect(page.get_by_text("Sign in to your account")).to_be_visible()
    page.goto(home)
    expect(page.get_by_text("Sign in to your account")).to_be_visible()


def test_an_action_on_many_reaches_only_what_the_owner_may_change(both, new_workspace):
    email, owned, viewed = both
    cookies = people.session_for(email)
    declared = new_workspace(account=owned.name, keys=[], suspend=True)
    declared.await_condition("Running", "False", "Suspended")

    def act(account, action, *names):
        path = f"{people.home_of(account)}/workspaces/{action}"
        return people.ask(cookies, "POST", path, json={"names": names})

    outcome = ok(act(owned, "delete", viewed.name, declared.name, "never-made"))

    assert outcome["done"] == []
    assert outcome["refused"][viewed.name] == outcome["refused"]["never-made"]
    assert "kubectl" in outcome["refused"][declared.name]
    assert "no end" in ok(act(owned, "extend", owned.name))["refused"][owned.name]
    refused(act(viewed, "delete", viewed.name), 403, "forbidden")
    refused(act(owned, "delete", *[owned.name] * 101), 422, "invalid_request")
    assert all(Workspace(each.name).get() for each in (owned, viewed, declared))


def doors_of(url):
    """Pages that take a password, and the label of each one's field."""
    consent = urlencode(oauth.Connector(f"{url}/mcp").query())
    return {
        f"{url}/console": "Owner password",
        f"{url}/console/snapshots": "Owner password",
        f"{url}/console/connect?{consent}": "Owner password",
        f"{url}/?path=a": "Workspace password",
        f"{url}/files/a": "Workspace password",
    }


def test_a_workspace_that_is_not_the_members_looks_like_one_that_is_not_there(page, new_workspace):
    anothers, shown = new_workspace(suspend=True).name, set()
    for name in (anothers, "never-made"):
        for door, field in doors_of(f"{accounts.public_url()}/w/workspaces/{name}").items():
            assert page.goto(door).status == 404, door
            expect(page.get_by_role("heading")).to_have_text("None of your accounts has such a workspace.")
            shown.add((field, page.locator("main").inner_text().replace(name, "")))
            page.get_by_role("link", name="I have its").click()
            expect(page.get_by_label(field)).to_be_visible()
            assert "%3Dpassword" not in page.get_by_role("link", name="I am a member").get_attribute("href")
    assert len(shown) == 2

    page.goto(f"{accounts.public_url()}/w/workspaces/never-made/console")
    assert_fits_every_screen(page, "not-theirs")
    page.get_by_role("link", name="Go to your workspaces").click()
    await_page(page, "Workspaces")


def test_a_session_that_has_ended_leads_from_a_workspace_to_the_members_sign_in(both, page):
    cookie = page.context.cookies()[0]["value"]
    people.expire(cookie)
    home = people.home_of(both[1])
    eventually(lambda: all(people.ask({people.COOKIE: cookie}, "GET", home).is_redirect for _ in range(6)))

    for door, field in doors_of(f"{accounts.public_url()}/w/workspaces/{both[1].name}").items():
        page.goto(door)
        expect(page.get_by_text("Your session has ended. Sign in to your account")).to_be_visible()
        assert page.locator("[name=next]").input_value().startswith(f"/w/workspaces/{both[1].name}/")
        page.get_by_role("link", name="with its own password").click()
        expect(page.get_by_label(field)).to_be_visible()

    people.set_account_password(both[1])
    (kept,) = people.try_password(both[1]).cookies.jar
    assert kept.expires > time.time() + 2 * 86400, "A browser that drops it can't tell of the session's end."
