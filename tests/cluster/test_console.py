import re

import pytest
from playwright.sync_api import expect

from tests.cluster.agent import ok, refused
from tests.cluster.browser import assert_fits_every_screen, opened_page
from tests.cluster.cli import as_owner, set_password
from tests.cluster.workspaces import BUSYBOX

OWNER, AGENTS = "the owner's own", "known to agents"
HOSTILE = "<img src=x onerror=alert(1)> please"


@pytest.fixture
def workspace(new_workspace):
    keys = [{"name": "agent", "permissions": ["exec", "files", "links"]}]
    workspace = new_workspace(plan="solo", image=BUSYBOX, keys=keys)
    set_password(workspace, OWNER, "--owner")
    set_password(workspace, AGENTS)
    return workspace


@pytest.fixture
def agent(workspace):
    return workspace.agent()


def test_no_credential_of_an_agent_opens_the_console(workspace, agent):
    request = ok(agent.ask("executor.start"))
    browser = workspace.client()
    browser.post("api/browser/sign-in", data={"password": AGENTS})
    token = {"X-CSRF-Token": re.search(r'data-token="(\w+)"', browser.get("").text)[1]}
    renamed = workspace.client(cookies={"execbay_console": browser.cookies["execbay_files"]})
    logins = [("agent", AGENTS), ("owner", AGENTS), ("owner", agent.key), ("agent", OWNER)]

    for caller in [agent, browser, renamed, *(workspace.client(auth=login) for login in logins)]:
        assert "Inbox" not in caller.get("console").text
        for action in ("start", f"requests/{request['id']}/approve"):
            assert caller.post(f"console/{action}", headers=token).status_code in (401, 403)
    assert workspace.client().post("console/sign-in", data={"password": AGENTS}).status_code == 403
    assert (agent.requests()[request["id"]], agent.executor()["state"]) == ("pending", "stopped")


def test_the_owners_credentials_work_only_from_the_console(new_workspace):
    workspace, elsewhere = new_workspace(plan="solo"), new_workspace(plan="solo")
    set_password(workspace, OWNER, "--owner")
    owner, signed_in = workspace.client(auth=("owner", OWNER)), workspace.client()
    assert signed_in.post("console/sign-in", data={"password": OWNER}).status_code == 303
    foreign = ok(elsewhere.agent().ask("executor.start"))

    assert "Inbox" in owner.get("console").text
    refused(owner.post("console/start", headers={"Sec-Fetch-Site": "cross-site"}), 403, "forbidden")
    refused(signed_in.post("console/start"), 403, "forbidden")
    refused(owner.post(f"console/requests/{foreign['id']}/approve"), 404, "not_found")
    refused(owner.exec("true"), 401, "unauthorized")
    refused(signed_in.get("files/"), 401, "unauthorized")


def test_the_owner_steers_from_the_page(workspace, agent):
    ok(agent.ask("executor.start"))
    with opened_page(f"{workspace.url}/console") as page:
        page.get_by_label("Owner password").fill(OWNER)
        page.get_by_role("button", name="Sign in").click()
        state, inbox = page.locator("#state"), page.get_by_label("Inbox")
        expect(state).to_have_text("Stopped")
        expect(state).to_contain_class("red")
        expect(page.locator("#time-left")).to_have_text("1h")

        inbox.get_by_role("button", name="Approve").click()
        expect(state).to_contain_class("orange")
        expect(state).to_contain_class("green", timeout=60_000)
        expect(page.locator("#time-left")).to_contain_text("59m")

        session = agent.start(f"touch report.pdf; sleep 300 # {HOSTILE}", wait=1)
        links = [ok(agent.post("v1/links", json={"path": "report.pdf"})) for _ in range(2)]
        grant = ok(agent.ask("executor.run", reason=HOSTILE))
        expect(inbox).to_contain_text(HOSTILE)
        expect(page.get_by_label("Running commands")).to_contain_text(HOSTILE)
        assert_fits_every_screen(page, "console")

        inbox.get_by_role("button", name="Approve").click()
        page.get_by_label("Keys and grants").get_by_role("button", name="Revoke").click()
        expect(page.get_by_label("Keys and grants")).not_to_contain_text("Granted")
        assert links[0]["id"] in as_owner("links", workspace.name)
        as_owner("unshare", links[0]["id"])
        expect(page.get_by_label("Links").get_by_role("listitem")).to_have_count(1)
        page.get_by_label("Links").get_by_role("button", name="Revoke").click()
        expect(page.get_by_label("Links")).to_contain_text("No file is shared")
        assert agent.requests()[grant["id"]] == "denied"

        page.get_by_role("button", name="Stop").click()
        assert agent.finish(session)["error"] == "executor_stopped"
        page.get_by_role("button", name="Start").click()
        expect(state).to_have_text("Running", timeout=60_000)
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Owner password")).to_be_visible()
