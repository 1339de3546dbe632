import re

import pytest
from playwright.sync_api import expect

from tests.cluster import vault
from tests.cluster.agent import ok, refused
from tests.cluster.browser import assert_fits_every_screen, opened_page
from tests.cluster.cli import as_owner, set_password
from tests.cluster.console import OWNER_PASSWORD as OWNER
from tests.cluster.console import confirm, opened_console, sign_out
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

AGENTS = "known to agents"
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
        expect(page.locator("#cause")).to_contain_text("Only an owner can start it")
        expect(page.locator("#time-left")).to_have_text("1h")

        inbox.get_by_role("button", name="Approve").click()
        expect(state).to_have_text("Running", timeout=60_000)
        expect(page.locator("#time-left")).to_contain_text("59m")

        session = agent.start(f"touch report.pdf; sleep 300 # {HOSTILE}", wait=1)
        links = [ok(agent.post("v1/links", json={"path": "report.pdf"})) for _ in range(2)]
        grant = ok(agent.ask("executor.run", reason=HOSTILE))
        expect(inbox).to_contain_text(HOSTILE)
        expect(page.get_by_label("Running now")).to_contain_text(HOSTILE)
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
        confirm(page, "Stop")
        assert agent.finish(session)["error"] == "executor_stopped"
        expect(state).to_have_text("Stopped", timeout=60_000)
        page.get_by_role("link", name="Activity").click()
        page.get_by_role("button", name="Read the disk").click()
        page.get_by_role("link", name=HOSTILE).click(timeout=60_000)
        expect(page.get_by_role("heading", level=1)).to_contain_text("Lost")
        assert agent.executor()["state"] == "stopped"
        page.get_by_role("link", name="Overview").click()
        page.get_by_role("button", name="Start").click()
        expect(state).to_have_text("Running", timeout=60_000)
        sign_out(page)
        expect(page.get_by_label("Owner password")).to_be_visible()


def test_a_grant_that_would_do_nothing_is_marked(workspace, agent, store):
    stored = store(bound="a", unbound="b")
    workspace.patch(secrets=vault.granted([stored.bound, "vault://never/made"])["secrets"])
    refs = (stored.bound, stored.unbound, "vault://never/made")
    asked = [ok(agent.ask("secrets.use", ref=ref))["id"] for ref in refs]

    with opened_console(workspace) as page:
        good, unbound, missing = (page.locator("#inbox li", has_text=ref) for ref in refs)
        expect(unbound).to_contain_text("is not bound")
        expect(missing).to_contain_text("No Secret never")
        expect(unbound.get_by_role("button", name="Approve")).to_be_disabled()
        good.get_by_role("button", name="Approve").click()
        as_owner("approve", asked[1])

        expect(page.locator("#keys li", has_text=stored.bound)).to_contain_text("Granted")
        in_vain = page.locator("#keys li", has_text=stored.unbound)
        expect(in_vain).to_contain_text("This has no effect")
        expect(in_vain).not_to_contain_text("Granted")


def test_a_stop_says_what_it_erases_and_a_suspension_keeps_it_stopped(new_workspace):
    workspace = new_workspace(image=BUSYBOX, start="OnDemand", plan="solo")
    set_password(workspace, OWNER, "--owner")
    (agent := workspace.agent()).sh("true")

    with opened_console(workspace) as page:
        ok(
            agent.put(
                "files/infra.md", content="## Hosts\n\n| Ref | Host | User |\n|-|-|-|\n| a | a.test | b |"
            )
        )
        expect(page.get_by_label("Inbox")).to_contain_text("change to the Hosts table")
        page.get_by_role("link", name="Review").click()
        page.get_by_role("button", name="Accept").click()
        expect(page.get_by_label("Change", exact=True)).to_contain_text("Nothing to accept")
        page.get_by_role("link", name="Overview").click()
        expect(page.get_by_label("Inbox")).to_contain_text("No request is waiting")

        page.get_by_role("button", name="Stop").click()
        expect(page.get_by_role("dialog")).to_contain_text("erases the jail's /work")
        expect(page.get_by_role("dialog")).to_contain_text("suspend it instead")
        confirm(page, "Cancel")
        page.get_by_role("button", name="Suspend").click()
        page.get_by_label("Reason").fill(HOSTILE)
        confirm(page, "Suspend")

        expect(page.locator("#state")).to_have_text("Suspended", timeout=60_000)
        expect(page.locator("#cause")).to_contain_text(HOSTILE)
        assert_fits_every_screen(page, "overview-suspended")
        assert HOSTILE in agent.exec("true").json()["message"]
        page.get_by_role("button", name="Resume").click()
        expect(page.locator("#cause")).to_contain_text("next command starts it")


def test_a_wrong_field_is_named_in_plain_words_and_an_unusable_target_can_be_removed(
    new_workspace, store, tmp_path
):
    key = store(key=vault.new_key(tmp_path).read_text()).key
    workspace = new_workspace(plan="solo", **vault.granted(keys=[key]))
    set_password(workspace, OWNER, "--owner")

    with opened_console(workspace, "/targets") as page:
        form, usable = page.get_by_label("Add a target"), page.get_by_label("SSH targets")

        def add(**fields):
            for name, text in {"ref": "web", "host": "web.test", "user": "me", "via": "", **fields}.items():
                form.locator(f"[name={name}]").fill(text)
            form.get_by_role("button", name="Add").click()

        for wrong, words in [
            ({"host": "ssh://web.test"}, "a host's name or an IP address"),
            ({"host": "10.0.0.256"}, "neither a valid IP address"),
            ({"user": "two words"}, "no spaces"),
            ({"via": "nowhere"}, "via names nowhere"),
        ]:
            add(**wrong)
            expect(form.locator(f".field:has([name={next(iter(wrong))}])")).to_contain_text(words)
            assert not re.search(r"[\^\[$]", form.inner_text())
        add(ref="gate")
        expect(usable).to_contain_text("gate")
        add(via="gate")
        expect(usable).to_contain_text("via gate")

        usable.get_by_role("listitem").filter(has_not_text="via").get_by_role("button").click()
        expect(page.get_by_label("Not usable")).to_contain_text("via names gate")
        assert_fits_every_screen(page, "servers-unusable")
        page.get_by_label("Not usable").get_by_role("button", name="Remove").click()
        eventually(lambda: not workspace.children("sshtargets"))


def test_a_refresh_that_hangs_is_noted_and_tried_again(workspace, agent):
    with opened_console(workspace) as page:
        page.route("**/console", lambda _: None, times=1)

        expect(page.locator("#stale")).to_contain_text("This page is stale")

        ok(agent.ask("executor.start", reason="meanwhile"))
        expect(page.get_by_label("Inbox")).to_contain_text("meanwhile")
        expect(page.locator("#stale")).to_be_hidden()
        expect(page.get_by_label("Inbox").locator("time")).to_contain_text("in ")


def test_an_image_that_can_not_be_had_is_explained_with_its_remedy(new_workspace):
    workspace = new_workspace(image="localhost/no-such-image:1")
    set_password(workspace, OWNER, "--owner")

    with opened_console(workspace) as page:
        cause = page.locator("#cause")
        expect(cause.locator("strong")).to_contain_text("The image localhost/no-such-image:1", timeout=90_000)
        expect(cause).to_contain_text("Correct image in the Workspace")
        expect(cause.get_by_text("can't be pulled")).to_be_hidden()
        cause.get_by_text("Details").click()
        expect(cause.get_by_text("can't be pulled")).to_be_visible()
        assert_fits_every_screen(page, "overview-failed")
