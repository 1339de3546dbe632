"""The fleet console, as an owner uses it in Chromium."""

import contextlib
from datetime import UTC, datetime, time, timedelta

from playwright.sync_api import Expect

from execbay_crds import usage
from execbay_crds.account import kept_for
from tests.cluster import kubectl as cluster
from tests.cluster.accounts import public_url
from tests.cluster.browser import opened_page
from tests.cluster.people import PASSWORD, set_account_password

# The operator has a part in most of what is waited for, and a pod in some.
expect = Expect()
expect.set_options(timeout=120_000)


def with_password(account):
    set_account_password(account)
    return account


def store_usage(account, hours):
    """Writes past days as the operator does. `hours` has the running hours by day and workspace."""
    manifests = []
    for day, by_name in hours.items():
        stored = usage.Day(day, datetime.combine(day + timedelta(days=1), time(), UTC))
        for name, each in by_name.items():
            stored.add(
                usage.Subject(name, ()), usage.Amounts(*(3600 * each * size for size in (1, 2, 4, 10)))
            )
        metadata = kept_for(account.namespace, account.name, f"usage.{day}")
        data = {usage.ENTRY: stored.text()}
        manifests.append({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    cluster.apply({"apiVersion": "v1", "kind": "List", "items": manifests}, namespace=account.namespace)


def sign_in(page, account):
    if (namespace := page.get_by_label("Namespace")).count():
        namespace.fill(account.namespace)
    page.get_by_label("Account", exact=True).fill(account.name)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.keyboard.press("Enter")
    await_page(page, "Workspaces")


@contextlib.contextmanager
def console_of(account, browser=None, url=None):
    with opened_page(f"{url or public_url()}/console", browser) as page:
        sign_in(page, account)
        yield page


def await_page(page, title):
    page.get_by_role("heading", name=title, level=1, exact=True).wait_for()
    page.locator("html.ready").wait_for()


def go_to(page, tab):
    page.get_by_role("navigation", name="Account").get_by_role("link", name=tab).click()
    await_page(page, tab)


def row(page, name):
    return page.locator(f"tr[data-name='{name}']")


def names(page):
    return page.locator("#listing tbody .name")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def answer(page, verb):
    press(page.get_by_role("dialog"), verb)


def from_the_menu(page, name, action):
    row(page, name).get_by_label(f"Actions for {name}").click()
    press(row(page, name).locator(".menu"), action)


def await_refreshes(page, count):
    for _ in range(count):
        page.evaluate("() => new Promise((done) => document.addEventListener('refreshed', () => done()))")
