"""The fleet console's list, in Chromium. Only one test starts a pod."""

import subprocess
from datetime import datetime

import pytest

from tests.cluster import accounts
from tests.cluster.agent import ok, refused
from tests.cluster.browser import assert_fits_every_screen, serious_barriers
from tests.cluster.fleet import (
    answer,
    await_refreshes,
    console_of,
    expect,
    from_the_menu,
    go_to,
    names,
    press,
    row,
    with_password,
)
from tests.cluster.workspaces import Workspace
from tests.waiting import eventually

HOSTILE = "<img src=x onerror=alert(1)>\u202egnp.exe\x1b[31m"


@pytest.fixture(scope="module")
def make():
    with accounts.made() as make:
        yield make


@pytest.fixture(scope="module")
def templates(make):
    return [make.template(workspace=accounts.POD_FREE, maxTTL=life) for life in ("3h", "48h")]


@pytest.fixture(scope="module")
def account(make, templates):
    return with_password(make.account(templates=templates))


@pytest.fixture(scope="module")
def signed_in(account):
    with console_of(account) as page:
        yield page, page.url


@pytest.fixture
def page(signed_in, account):
    page, home = signed_in
    page.set_viewport_size({"width": 1280, "height": 800})
    page.mouse.move(0, 0)
    page.goto(home)
    yield page
    page.unroute_all()
    for each in ok(account.http.get("v1/workspaces"))["workspaces"]:
        account.http.delete(f"v1/workspaces/{each['name']}")


def add(account, suffix, **fields):
    return account.create(name=f"{account.name}-{suffix}", **fields)["name"]


def described(account, name):
    return ok(account.http.get(f"v1/workspaces/{name}"))


def life(account, name):
    info = described(account, name)
    hours = (datetime.fromisoformat(info["expires_at"]) - datetime.fromisoformat(info["created_at"])) / 3600
    return round(hours.total_seconds(), 1)


def test_the_list_is_live_and_can_be_searched_ordered_and_paged(account, templates, page):
    expect(page.get_by_text("No workspaces yet")).to_be_visible()
    assert_fits_every_screen(page, "fleet-empty")
    page.evaluate("window.isTheSamePage = true")
    ant = add(account, "ant", labels={"team": "ml", "note": HOSTILE})
    bee = add(account, "bee", labels={"team": "ml-ops"}, ttl=1800)
    cat = add(account, "cat", template=templates[1])

    expect(names(page)).to_have_count(3)
    expect(row(page, ant)).to_contain_text(r"note=<img src=x onerror=alert(1)>[U+202E]gnp.exe\e[31m")
    expect(row(page, cat).locator(".when").last).to_have_text("in 2 days")
    expect(row(page, cat).locator(".badge")).to_have_text("Stopped")
    assert row(page, cat).get_by_role("link").first.get_attribute("href") == f"/w/workspaces/{cat}/console"
    assert_fits_every_screen(page, "fleet-list")

    for words, found in [("team=ml", [ant]), ("OPS", [bee]), ("cat", [cat]), ("ml ant", [ant]), ("dog", [])]:
        page.get_by_role("searchbox").fill(words)
        expect(names(page)).to_have_text(found)
    expect(page.get_by_text("No workspace matches")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.get_by_role("searchbox").clear()
    page.get_by_role("search").get_by_label("Template").select_option(templates[1])
    expect(names(page)).to_have_text([cat])
    page.get_by_label("State").select_option("running")
    expect(names(page)).to_have_text([])
    assert page.evaluate("window.isTheSamePage")

    page.goto(page.url.partition("?")[0] + "?size=2")
    page.get_by_role("link", name="Ends").click()
    expect(names(page)).to_have_text([bee, ant])
    page.get_by_role("link", name="Next").click()
    expect(names(page)).to_have_text([cat])
    ok(account.http.delete(f"v1/workspaces/{cat}"))
    expect(names(page)).to_have_text([bee, ant])


def test_the_form_says_what_is_wrong_beside_the_field_and_works_by_keyboard(account, templates, page):
    taken, name = add(account, "taken"), f"{account.name}-new"
    page.get_by_role("button", name="New workspace").focus()
    page.keyboard.press("Enter")
    form = page.get_by_role("dialog")
    for label, text, said in [
        ("Name", "Not A Name", "small letters, digits and dashes"),
        ("Name", taken, taken),
        ("Labels", "no pair", "key=value"),
        ("Labels", "a b=c", "1 to 63 letters"),
    ]:
        form.get_by_label(label).fill(text)
        page.keyboard.press("Enter")
        expect(form.locator(".field").filter(has_text=label).get_by_role("alert")).to_contain_text(said)
        expect(form.get_by_label(label)).to_be_focused()
        form.get_by_label(label).clear()
    lifetime, allowed = form.get_by_label("Delete it after"), form.locator("option:not([disabled])")
    expect(allowed).to_have_text(["As long as the template allows", "An hour"])
    form.get_by_label(templates[1]).check()
    expect(allowed.last).to_have_text("A day")
    lifetime.select_option("A day")
    form.get_by_label(templates[0]).check()
    expect(lifetime).to_have_value("")
    # As if the template had been made stricter under the page.
    lifetime.evaluate("(select) => { select.value = '86400'; }")
    press(form, "Create")
    expect(form.get_by_role("alert")).to_contain_text("Choose a shorter one")
    assert_fits_every_screen(page, "fleet-form")

    form.get_by_label(templates[0]).focus()
    for key in ("ArrowDown", "Tab", *name, "Tab", *"team=ml, task=a=b"):
        page.keyboard.press(key)
    lifetime.select_option("A day")
    form.get_by_label("Labels").press("Enter")

    expect(page.get_by_role("dialog")).to_contain_text(f"New key: {name}")
    made = described(account, name)
    assert (made["template"], made["labels"]) == (templates[1], {"team": "ml", "task": "a=b"})
    assert life(account, name) == 24
    page.keyboard.press("Escape")
    expect(row(page, name)).to_be_visible()


def test_many_are_suspended_extended_and_deleted_at_once(account, page):
    short, full, spared = add(account, "short", ttl=1800), add(account, "full"), add(account, "spared")
    bar = page.get_by_role("group", name="Selected workspaces")
    expect(names(page)).to_have_count(3)
    page.get_by_label("Select all on this page").check()
    page.get_by_label(f"Select {spared}").uncheck()
    expect(bar).to_contain_text("2 selected")
    expect(bar.get_by_role("button", name="Resume")).to_be_disabled()
    assert_fits_every_screen(page, "fleet-selected")

    press(bar, "Suspend")
    expect(page.get_by_role("dialog")).to_contain_text("It erases")
    page.get_by_label("Reason").fill("Over budget")
    answer(page, "Suspend")
    expect(page.locator("#listing .badge", has_text="Suspended")).to_have_count(2)
    assert [described(account, each)["suspended"] for each in (short, full, spared)] == [True, True, False]
    assert "Over budget" in account.at(short).exec("true").json()["message"]
    press(bar, "Resume")
    expect(page.locator("#listing .badge")).to_have_text(["Stopped"] * 3)

    press(bar, "Extend")
    answer(page, "Extend")
    expect(page.locator("#toasts")).to_contain_text(f"Extended {short}. It now ends on ")
    expect(page.locator("#toasts")).not_to_contain_text("less than you chose")
    expect(page.locator("#problem")).to_contain_text(
        f"Could not extend {full}: Its template allows a life of 3h"
    )
    assert (life(account, short), life(account, full)) == (1.5, 3)
    from_the_menu(page, short, "Extend")
    page.get_by_role("dialog").get_by_label("By").select_option("A week")
    answer(page, "Extend")
    expect(page.locator("#toasts")).to_contain_text(
        "less than you chose, since the template allows a life of 3h"
    )
    eventually(lambda: life(account, short) == 3)

    press(bar, "Delete")
    expect(page.get_by_role("dialog").get_by_role("button", name="Cancel")).to_be_focused()
    page.keyboard.press("Enter")
    await_refreshes(page, 1)
    assert len(account.workspaces()) == 3
    press(bar, "Delete")
    answer(page, "Delete")
    expect(names(page)).to_have_text([spared])
    expect(bar).to_be_hidden()
    refused(account.http.get(f"v1/workspaces/{short}"), 404, "workspace_not_found")


def test_a_suspended_workspaces_pages_say_so_and_offer_no_terminal(account, page):
    name = add(account, "held", labels={"team": "ml"})
    from_the_menu(page, name, "Suspend")
    page.get_by_label("Reason").fill("Over budget")
    answer(page, "Suspend")
    expect(row(page, name).locator(".badge")).to_have_text("Suspended")

    row(page, name).get_by_role("link", name=name).click()
    expect(page.locator("#cause")).to_contain_text("The reason: Over budget. Resume it")
    expect(page.locator("#labels")).to_have_text("team=ml")
    expect(page.locator("#executor")).not_to_contain_text("Unlimited")
    page.get_by_role("link", name="Terminal").click()
    expect(page.get_by_role("button", name="New terminal")).to_be_disabled()


def test_a_refresh_keeps_focus_ticks_and_selection_and_waits_for_the_pointer(account, page):
    old = add(account, "z-old")
    page.goto(f"{page.url}?order=name")
    tick = page.get_by_label(f"Select {old}")
    tick.check()
    row(page, old).locator(".name").evaluate("(name) => getSelection().selectAllChildren(name)")
    place = tick.bounding_box()
    # A hand that keeps moving, however busy the test's own process is.
    tick.evaluate(
        "(box) => { window.hand = setInterval("
        "() => box.dispatchEvent(new Event('pointermove', {bubbles: true})), 100); }"
    )

    new = add(account, "a-new")
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda request: new in request.response().text())
    assert tick.bounding_box() == place

    page.evaluate("clearInterval(hand)")
    expect(names(page)).to_have_text([new, old])
    expect(tick).to_be_checked()
    expect(tick).to_be_focused()
    expect(page.get_by_label(f"Select {new}")).not_to_be_checked()
    assert page.evaluate("getSelection().toString()") == old


def test_a_refresh_that_hangs_is_reported_and_tried_again(account, page):
    held = []
    page.route(page.url, lambda route: route.abort() if held else held.append(route))
    expect(page.locator("#stale")).to_contain_text("This page is stale")
    assert serious_barriers(page) == []
    name = add(account, "meanwhile")

    page.unroute_all()

    expect(names(page)).to_have_text([name])
    expect(page.locator("#stale")).to_be_hidden()


def test_a_workspace_is_made_used_stopped_and_started_and_no_page_keeps_it_awake(make, signed_in):
    account = with_password(make.account(templates=[make.template()]))
    name = f"{account.name}-real"
    with console_of(account, signed_in[0].context.browser) as page:
        press(page, "New workspace")
        page.get_by_label("Name").fill(name)
        answer(page, "Create")
        expect(page.locator("#key-snippet")).to_contain_text("curl")
        snippet = page.locator("#key-snippet").text_content()
        assert "Linux" in subprocess.run(["sh"], input=snippet, capture_output=True, text=True).stdout
        answer(page, "Done")
        state = row(page, name).locator(".badge")
        expect(state).to_have_text("Running")

        from_the_menu(page, name, "Stop")
        expect(page.get_by_role("dialog")).to_contain_text("It erases")
        answer(page, "Stop")
        expect(state).to_have_text("Stopped")
        from_the_menu(page, name, "Start")
        expect(state).to_have_text("Running")

        # The inbox looks into the pod, as this shows, and the list is open beside it.
        inbox = page.context.new_page()
        inbox.goto(page.url)
        go_to(inbox, "Inbox")
        table = "## Hosts\n\n| ref | host | user |\n|---|---|---|\n| web | outside.test | visitor |\n"
        ok(account.at(name).put("files/infra.md", content=table))
        expect(inbox.get_by_role("link", name="Review")).to_have_attribute(
            "href", f"/w/workspaces/{name}/console/hosts"
        )
        workspace = Workspace(name)
        workspace.patch(idleTimeout="6s")
        expect(state).to_have_text("Stopped")
        workspace.await_condition("Ready", reason="Idle")
