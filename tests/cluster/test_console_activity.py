"""What a workspace's console shows of the work in it, and what its account's members do there."""

import os
import secrets

import pytest
from playwright.sync_api import expect

from tests.cluster import accounts, network, oauth, people, snapshots, vault
from tests.cluster.agent import ok, refused
from tests.cluster.browser import assert_fits_every_screen, chromium
from tests.cluster.console import Team, confirm, opened_console
from tests.cluster.ssh_login import Login
from tests.waiting import eventually

HOSTILE = "<img src=x onerror=alert(1)>"
SECRET = "only for the jail"


@pytest.fixture(scope="module")
def refs(store, tmp_path_factory):
    has_outside = "OUTSIDE_SSH_KEY" in os.environ
    key = vault.outside_key() if has_outside else vault.new_key(tmp_path_factory.mktemp("key")).read_text()
    return store(value=SECRET, key=key)


@pytest.fixture(scope="module")
def team(refs):
    spec = vault.granted([refs.value], keys=[refs.key])
    spec["keys"][0]["permissions"] = ["exec", "files", "links", "executor.run", "snapshots"]
    with accounts.made() as maker:
        team = Team(maker, **spec)
        with snapshots.clearing_up(team.workspace):
            yield team


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(team, browser):
    with opened_console(team.workspace, cookies=team.session(), browser=browser) as page:
        yield page


def follow(page, title):
    page.get_by_label("Running now").get_by_role("link", name=title).click()
    return page.locator("#output")


def test_a_command_shows_whole_and_its_output_live_with_nothing_hidden_or_reordered(page, team):
    tail = f"{'# padding ' * 40}\n# \u202egnp.exe \x1b[8m {HOSTILE} the very end"
    script = f"printf '\\033[31mred\\033[0m 1%%\\r99%% \\033[32m{HOSTILE}\\033[0m\\n'; read go; echo la$go\n"
    session = team.agent.start(script + tail, wait=0)

    output = follow(page, "printf")

    expect(output).to_have_text(f"99% {HOSTILE}")
    expect(output.locator(".green")).to_have_text(HOSTILE)
    spelt_out = (script + tail).replace("\u202e", "[U+202E]").replace("\x1b", "\\e")
    assert page.locator("#text").text_content() == spelt_out
    assert_fits_every_screen(page, "command")
    ok(team.agent.input(session, text="ter\n"))
    expect(output).to_contain_text("later")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Succeeded")
    team.agent.run("exit 3")
    page.get_by_role("link", name="Activity").click()
    expect(page.get_by_role("listitem").filter(has_text="exit 3")).to_contain_text("Exit code 3")
    assert_fits_every_screen(page, "activity")


def test_a_job_shows_while_it_runs_with_its_secret_masked(page, team, refs):
    command = f'echo "got $TOKEN"; sleep 200 {"# padding " * 40} {SECRET} the very end'
    job = ok(team.agent.submit(command, env={"TOKEN": refs.value}, wait=0))

    expect(follow(page, "got $TOKEN")).to_have_text("got ***")

    assert page.locator("#text").text_content() == command.replace(SECRET, "***")
    ok(team.agent.delete(f"{team.agent.project}/executor/jobs/{job['job_id']}"))
    expect(page.get_by_role("heading", level=1)).to_contain_text("Cancelled")


@network.needs_outside
def test_ssh_run_and_direct_ssh_show_while_they_run(page, team, refs, tmp_path):
    team.workspace.add_target("far", host="outside.test", user="visitor")
    eventually(lambda: team.agent.targets()["targets"])
    job = ok(team.agent.submit("hostname; sleep 60", "ssh-run", host_ref="far", wait=0))
    login, running = Login(team.agent, tmp_path), page.get_by_label("Running now")

    with login.connected(), login.connected(f"echo ${{{refs.value}}} >&2; "):
        expect(running).to_contain_text("by ssh-run on far")
        expect(running.get_by_text("over direct SSH")).to_have_count(2)
        assert_fits_every_screen(page, "overview-busy")
        expect(follow(page, "hostname")).to_have_text("far")
        page.go_back()
        follow(page, refs.value)
        expect(page.get_by_label("Output")).to_contain_text("only its caller gets the output")
        assert SECRET not in page.content()
        page.go_back()
        running.get_by_role("link", name="echo in; sleep 297", exact=True).click()
        expect(page.locator("#output")).to_have_text("in")

    expect(page.locator("main")).to_contain_text("This session has ended")
    team.agent.delete(f"{team.agent.project}/executor/jobs/{job['job_id']}")
    team.workspace.kubectl("delete", "sshtarget", f"{team.workspace.name}-far")


def test_a_viewer_sees_what_goes_on_but_changes_nothing_and_reads_nothing(team, browser):
    viewer, printed = team.session("Viewer"), secrets.token_hex(8)
    ok(team.agent.put("files/private", content=printed))
    command = team.agent.run("cat private")["id"]
    ok(team.agent.post("v1/links", json={"path": "private"}))

    with opened_console(team.workspace, cookies=viewer, browser=browser) as page:
        expect(page.get_by_label("Recent commands")).to_contain_text("cat private")
        assert_fits_every_screen(page, "overview-viewer")
        for tab in ("Activity", "Snapshots", "Servers", "Overview"):
            page.get_by_role("link", name=tab).click()
            expect(page.locator("#tabs [aria-current]")).to_contain_text(tab)
            assert page.locator("main button, main form, a[href*='/commands/']").count() == 0
        with page.expect_navigation():
            page.get_by_title("Your session").click()
            refusals = [
                people.ask(viewer, "GET", f"{team.workspace.url}/console/{path}")
                for path in (f"commands/{command}", "jobs/any", "ssh/any", "hosts", "terminal")
            ]
            refused(people.ask(viewer, "POST", f"{team.workspace.url}/console/stop"), 403, "forbidden")
            page.get_by_role("button", name="Sign out").click()

    assert [(each.status_code, printed in each.text) for each in refusals] == [(403, False)] * 5
    assert (
        printed in people.ask(team.session(), "GET", f"{team.workspace.url}/console/commands/{command}").text
    )


@pytest.fixture
def row(page, team):
    """Of a snapshot that the page has taken. The file `state` has changed since."""
    description = f"{HOSTILE} {secrets.token_hex(2)}"
    team.agent.sh("echo before >state")
    page.get_by_role("link", name="Snapshots").click()
    page.get_by_role("button", name="Take a snapshot").click()
    page.get_by_label("Description").fill(description)
    confirm(page, "Take it")
    row = page.get_by_role("listitem").filter(has_text=description)
    row.filter(has_text="Ready").wait_for()
    team.agent.sh("echo after >state")
    return row


def test_an_owner_forks_a_snapshot_and_the_present_state(page, team, row):
    row.get_by_role("button", name="Fork").click()
    confirm(page, "Fork")
    earlier = page.locator("#made a").text_content()
    assert_fits_every_screen(page, "snapshots")
    page.get_by_role("button", name="Fork now").click()
    page.get_by_label("Copies").fill("0")
    confirm(page, "Fork")
    expect(page.get_by_role("dialog")).to_contain_text("Give a number from 1 to")
    page.get_by_label("Copies").fill("1")
    confirm(page, "Fork")
    later = page.locator("#made a").filter(has_not_text=earlier).text_content()
    assert [team.account.at(each).sh("cat state") for each in (earlier, later)] == ["before", "after"]
    page.locator("#made a").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(later)


def test_an_owner_restores_and_deletes_a_snapshot(page, team, row):
    row.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("dialog")).to_contain_text("is lost")
    with page.expect_response("**/restore", timeout=120_000):
        confirm(page, "Restore")
    assert team.agent.sh("cat state") == "before"
    row.get_by_role("button", name="Delete").click()
    confirm(page, "Delete")
    row.wait_for(state="detached")


def test_an_owner_revokes_a_connected_client(page, team):
    token = oauth.token_for(team.workspace)
    client, listed = team.account.client(team.workspace.url, token), page.get_by_label("Connected clients")

    def status():
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        return client.post("mcp", json=ping, headers={"Accept": "application/json, text/event-stream"})

    assert status().is_success
    listed.get_by_role("button", name="Revoke").click()

    expect(listed).to_contain_text("No MCP client")
    eventually(lambda: status().status_code == 401)
