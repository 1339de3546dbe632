"""Working the file browser."""

import contextlib
import json

from playwright.sync_api import Expect

from tests.cluster.browser import opened_page

PASSWORD = "for the browser"

expect = Expect()
expect.set_options(timeout=30_000)


def sign_in(page):
    page.get_by_label("Workspace password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.locator(".ready #place").wait_for()


@contextlib.contextmanager
def opened_files(workspace, query="", browser=None):
    with opened_page(f"{workspace.url}/{query}", browser) as page:
        sign_in(page)
        yield page


def row(page, name):
    quoted = json.dumps(name, ensure_ascii=False).replace(r"\n", r"\a ")
    return page.locator(f"tr[data-name={quoted}]")


def press(page, name, action):
    row(page, name).get_by_label("Actions for").click()
    row(page, name).get_by_text(action).click()


def choice(page, verb):
    return page.get_by_role("dialog").get_by_role("button", name=verb, exact=True)


def answer(page, verb, text=None):
    if text is not None:
        page.get_by_role("dialog").get_by_role("textbox", name="Name").fill(text)
    choice(page, verb).click()
