"""The console's terminal: xterm.js in Chromium, and its WebSocket by itself."""

import json
import re

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.cluster import accounts, people
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.browser import assert_fits_every_screen, chromium
from tests.cluster.cli import set_password
from tests.cluster.console import OWNER_PASSWORD, Team, Terminal, confirm, opened_console, sign_out
from tests.waiting import eventually

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def team():
    with accounts.made() as maker:
        yield Team(maker, image=None)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def terminal(team, browser):
    with opened_console(team.workspace, "/terminal", team.session(), browser) as page:
        yield Terminal(page).open()


def post(team, cookies, path):
    return people.ask(cookies, "POST", f"{team.workspace.url}/console/{path}")


def join(team, id, cookies, origin=None, url=None, **headers):
    site, _, place = team.workspace.url.partition("/w/")
    address = f"{(url or site).replace('http', 'ws', 1)}/w/{place}/console/terminals/{id}/socket"
    given = {**(people.headers_of(cookies) if cookies else {}), **headers}
    origin = site if origin is None else origin or None
    return connect(address, origin=origin, additional_headers=given, proxy=None, open_timeout=60)


def notes_until_the_end(socket):
    while "ended" not in (note := {} if isinstance(data := socket.recv(60), bytes) else json.loads(data)):
        pass
    return note["ended"]


def test_a_shell_takes_keys_and_the_windows_size_and_outlasts_a_reload(terminal, team):
    page = terminal.page
    terminal.run("kept=é$((6 * 7)); echo $kept $TERM $(id -un)", "é42 xterm-256color root")
    terminal.run("sleep 291")
    eventually(lambda: team.agent.count("sleep 291"))
    page.keyboard.press("Control+c")
    terminal.run("echo interrupted:$?", "interrupted:130")
    terminal.run("ls --color=always /; stty size >/tmp/wide; echo me$((1))sured", "me1sured")
    assert_fits_every_screen(page, "terminal")

    def size_in(name):
        return [int(each) for each in team.agent.sh(f"cat /tmp/{name}").split()]

    def is_narrower():
        terminal.run("stty size >/tmp/next && mv /tmp/next /tmp/narrow")
        return 0 < size_in("narrow")[1] < size_in("wide")[1] / 2

    page.set_viewport_size({"width": 500, "height": 800})
    eventually(is_narrower, every=0.5)
    # At another width, Bash would redraw its wrapped prompt over the line above.
    terminal.run("clear; echo be$((1))fore", "be1fore")
    page.reload()
    terminal.shows("be1fore")
    terminal.run("echo still:$kept", "still:é42")

    page.keyboard.press("Shift+Escape")
    expect(page.get_by_role("button", name="New terminal")).to_be_focused()
    terminal.run("exit 3")
    terminal.state.filter(has_text="exit code 3").wait_for()


def test_a_broken_connection_is_made_again_and_no_byte_comes_twice(team, browser):
    with opened_console(team.workspace, "/terminal", team.session(), browser) as page:
        page.evaluate("""() => {
          const Real = WebSocket;
          window.WebSocket = class extends Real { constructor(url) { super(url); window.socket = this; } };
        }""")
        terminal = Terminal(page).open()
        terminal.run("clear; for n in 1 2 3 4 5 6; do echo line-$n; sleep 0.3; done", "line-1")

        with page.expect_websocket() as again:
            page.evaluate("socket.close()")

        terminal.shows("line-6")
        assert "offset=" in again.value.url
        assert re.findall(r"line-(\d)", terminal.screen.inner_text()) == list("123456")


def test_a_flood_can_be_interrupted_and_a_close_ends_what_runs(terminal, team):
    terminal.run("yes flood", "flood")
    terminal.page.keyboard.press("Control+c")
    terminal.run("echo ca$((1))lm; sleep 292", "ca1lm")
    eventually(lambda: team.agent.count("sleep 292"))

    terminal.page.get_by_role("button", name="Close").click()
    confirm(terminal.page, "Close")

    eventually(lambda: not team.agent.count("sleep 292"))


def test_what_an_agent_wrote_stays_text_in_the_title_and_in_links(terminal, team):
    page, name = terminal.page, terminal.page.title()
    link = "\x1b]8;;http://elsewhere.test/\x07the-docs\x1b]8;;\x07"
    clipboard, title_back = "\x1b]52;c;ZXZpbA==\x07", "\x1b[21t"
    written = f"\x1b]0;{HOSTILE}\u202e\x07{link} {HOSTILE}{clipboard}{title_back}\n"
    ok(team.agent.put("files/notes.txt", content=written.encode()))

    terminal.run("clear; cat notes.txt; read -t 1 typed; echo typed:[$typed]", "typed:[]")

    expect(page.locator("#title")).to_have_text(f"{HOSTILE}[U+202E]")
    expect(terminal.screen).to_contain_text(f"the-docs {HOSTILE}")
    place = terminal.screen.get_by_text("the-docs").bounding_box()
    page.mouse.move(place["x"] + 10, place["y"] + 5, steps=5)
    page.mouse.click(place["x"] + 10, place["y"] + 5, delay=100)
    assert page.locator("main img, #screen a, .xterm-cursor-pointer").count() == 0
    assert (page.title(), len(page.context.pages)) == (name, 1)


def test_signing_out_ends_the_terminal_and_the_trail_tells_of_it(terminal, team):
    id = terminal.id
    terminal.run("sleep 293 # a secret")
    eventually(lambda: team.agent.count("sleep 293"))

    sign_out(terminal.page)

    eventually(lambda: not team.agent.count("sleep 293"))
    trail = people.audit_trail(id)
    assert {"command.start", "terminal.attach", "command.input"} <= {each["message"] for each in trail}
    assert {each["who"].partition("@")[2] for each in trail} == {"example.com"}
    assert "a secret" not in str(trail)


def test_a_session_that_is_revoked_loses_its_terminal_on_any_replica(team):
    cookies = team.session()
    id = ok(post(team, cookies, "terminals"))["id"]
    with cluster.replica_urls() as urls, join(team, id, cookies, url=urls[-1]) as socket:
        socket.send(b"trap '' HUP; exec sleep 294\n")
        eventually(lambda: team.agent.count("sleep 294"))

        people.expire(cookies[people.COOKIE])

        assert "signed out" in notes_until_the_end(socket)
    eventually(lambda: not team.agent.count("sleep 294"))


def test_only_an_owner_on_our_own_page_reaches_a_terminal(team):
    owner, viewer = team.session(), team.session("Viewer")
    id = ok(post(team, owner, "terminals"))["id"]
    set_password(team.workspace, OWNER_PASSWORD, "--owner")
    by_password = team.workspace.client(auth=("owner", OWNER_PASSWORD))

    for cookies, options in [
        (owner, {"origin": "http://elsewhere.test"}),
        (owner, {"origin": "null"}),
        (owner, {"origin": ""}),
        (viewer, {}),
        (None, {}),
        (None, {"Authorization": f"Bearer {team.agent.key}"}),
    ]:
        with pytest.raises(InvalidStatus, match=r"40[13]"):
            join(team, id, cookies, **options)
    refused(post(team, viewer, "terminals"), 403, "forbidden")
    refused(by_password.post("console/terminals"), 403, "forbidden")
    assert "runs no commands" in by_password.get("console/terminal").text
    with join(team, id, team.session()) as anothers:
        assert notes_until_the_end(anothers) == "This terminal has ended."
    with join(team, id, owner) as socket:
        socket.send(b"exit 7\n")
        assert "exit code 7" in notes_until_the_end(socket)


def test_open_pages_and_an_idle_terminal_keep_no_workspace_awake(browser):
    with accounts.made() as maker:
        team = Team(maker)
        ended = team.agent.run("echo done")["id"]
        with opened_console(team.workspace, "/terminal", team.session(), browser) as page:
            terminal = Terminal(page).open()
            for path in ("", "/activity", f"/commands/{ended}", "/hosts"):
                page.context.new_page().goto(f"{team.workspace.url}/console{path}")

            team.workspace.patch(idleTimeout="4s")

            team.workspace.await_condition("Running", "False", "Idle")
            terminal.state.filter(has_text="Ended").wait_for()
            page.reload()
            expect(page.locator("#cause")).to_contain_text("It was idle")
            expect(page.get_by_role("button", name="New terminal")).to_be_enabled()
            assert team.workspace.get("executor")["spec"]["replicas"] == 0
