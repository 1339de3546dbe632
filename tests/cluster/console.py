"""One workspace's console in Chromium, as an owner by password or as a member of its account."""

import contextlib
import secrets

from playwright.sync_api import expect

from tests.cluster import people
from tests.cluster.browser import opened_page
from tests.cluster.workspaces import Workspace

OWNER_PASSWORD = "the owner's own"

expect.set_options(timeout=20_000)


@contextlib.contextmanager
def opened_console(workspace, path="", cookies=None, browser=None):
    with opened_page(f"{workspace.url}/console", browser) as page:
        page.set_default_timeout(60_000)
        if cookies:
            site = workspace.url.partition("/w/")[0]
            page.context.add_cookies([{"name": n, "value": v, "url": site} for n, v in cookies.items()])
        else:
            page.get_by_label("Owner password").fill(OWNER_PASSWORD)
            page.keyboard.press("Enter")
            page.get_by_label("Inbox").wait_for()
        page.goto(f"{workspace.url}/console{path}")
        yield page


def confirm(page, verb):
    page.get_by_role("dialog").get_by_role("button", name=verb, exact=True).click()


def sign_out(page):
    page.get_by_title("Your session").click()
    page.get_by_role("button", name="Sign out").click()


class Team:
    """An account with Owners and Viewers, and a running workspace of it."""

    def __init__(self, maker, **blueprint):
        template = maker.template(workspace={"start": "OnDemand", **blueprint})
        self._groups = {role: f"{template}-{role}" for role in ("Owner", "Viewer")}
        members = [{"group": group, "role": role} for role, group in self._groups.items()]
        self.account = maker.account(templates=[template], members=members)
        created = self.account.create()
        self.workspace = Workspace(created["name"])
        maker.at_the_end(self.workspace.remove_all)
        self.agent = self.account.at(created["name"], created["key"])

    def session(self, role="Owner"):
        """Of a new person each time, who so has no terminal yet."""
        return people.session_for(f"{secrets.token_hex(4)}@example.com", [self._groups[role]])


class Terminal:
    def __init__(self, page):
        self.page, self.screen, self.state = page, page.locator(".xterm-rows"), page.locator("#link")

    def open(self):
        with self.page.expect_websocket():
            self.page.get_by_role("button", name="New terminal").click()
        self.shows("#")
        return self

    @property
    def id(self):
        return self.page.evaluate("location.hash.slice(1)")

    def shows(self, text):
        self.screen.filter(has_text=text).wait_for()

    def run(self, line, expected=None):
        self.state.filter(has_text="Connected").wait_for()
        self.page.locator(".xterm-helper-textarea").focus()
        self.page.keyboard.insert_text(line)
        self.page.keyboard.press("Enter")
        if expected:
            self.shows(expected)
