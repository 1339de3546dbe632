"""Only what the owner has accepted counts."""

import re

import pytest
from playwright.sync_api import expect

from tests.cluster import network, vault
from tests.cluster.agent import ok, printed, refused
from tests.cluster.browser import assert_fits_every_screen, opened_page
from tests.cluster.cli import as_owner, execbay, set_password
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

pytestmark = network.needs_outside

HOSTILE = "<img src=x onerror=alert(1)>"
TABLE = f"""# Infrastructure

## Hosts

| Ref  | Host         | User    | Port  | Via  | Notes |
|:-----|--------------|---------|------:|------|-------|
| gate | outside.test | visitor | 22    |      | {HOSTILE} |
| web1 | 192.168.77.2 | visitor |       | gate | production |
| bad  | {HOSTILE} | visitor | 22 | | |
""".replace("\n", "\r\n")


@pytest.fixture
def workspace(new_workspace, store):
    return new_workspace(image=BUSYBOX, **vault.granted(keys=[store(key=vault.outside_key()).key]))


@pytest.fixture
def agent(workspace):
    return workspace.agent()


def hosts_of(agent):
    return {each["ref"]: each["host"] for each in agent.targets()["targets"]}


def test_the_owner_accepts_in_the_console_exactly_what_it_showed(workspace, agent):
    set_password(workspace, "the owner's own", "--owner")
    ok(agent.put("files/infra.md", content=TABLE))
    refused(agent.submit("true", "ssh-run", host_ref="web1"), 404, "target_not_found")

    with opened_page(f"{workspace.url}/console") as page:
        page.get_by_label("Owner password").fill("the owner's own")
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("link", name="Hosts table").click()
        expect(page.get_by_label("Change")).to_contain_text(HOSTILE)
        assert_fits_every_screen(page, "hosts")
        ok(agent.put("files/infra.md", content=TABLE.replace("192.168.77.2", "192.168.77.3")))
        page.get_by_role("button", name="Accept").click()
        expect(page.get_by_role("alert")).to_contain_text("has changed")
        assert hosts_of(agent) == {}

        ok(agent.put("files/infra.md", content=TABLE))
        page.reload()
        page.get_by_role("button", name="Accept").click()
        expect(page.get_by_label("Change")).to_contain_text("Nothing to accept")
        assert printed(agent.ssh_run("web1", f"hostname # {HOSTILE}")) == "inner"

        page.get_by_role("link", name="Servers").click()
        expect(page.get_by_label("Not usable")).to_contain_text(HOSTILE)
        for label, text in (("Ref", "added"), ("Host", "other.test"), ("User", "visitor")):
            page.get_by_role("textbox", name=label, exact=True).fill(text)
        page.get_by_role("button", name="Add").click()
        expect(page.get_by_label("SSH targets")).to_contain_text("visitor@other.test:22")
        assert_fits_every_screen(page, "servers")
        page.get_by_role("button", name="Remove").click()
        page.get_by_role("button", name="Forget").first.click()
        expect(page.get_by_label("Pinned host keys").get_by_role("listitem")).to_have_count(1)
        expect(page.get_by_label("SSH targets").get_by_role("listitem")).to_have_count(2)

        page.get_by_role("link", name="Activity").click()
        page.get_by_role("link", name="Jobs").click()
        assert_fits_every_screen(page, "jobs")
        page.get_by_role("link", name=HOSTILE).click()
        expect(page.locator("#output")).to_have_text("inner")

        ok(agent.post(f"{agent.project}/executor/ssh-access"))
        page.get_by_role("link", name="Overview").click()
        page.get_by_label("SSH sessions").get_by_role("button", name="End").click()
        expect(page.get_by_label("SSH sessions")).to_contain_text("No key may log in")


def test_no_agent_accepts(agent):
    refused(agent.post("console/hosts/accept", json={"value": "any"}), 403, "forbidden")
    refused(agent.post("console/pins/forget", json={"value": "outside.test:22"}), 403, "forbidden")


def test_an_edit_counts_once_it_is_accepted_also_while_the_executor_is_off(workspace, agent):
    ok(agent.put("files/infra.md", content=TABLE))
    as_owner("hosts", "accept", workspace.name)
    printed(agent.ssh_run("web1", "true"))
    pins = as_owner("pins", "list", workspace.name)
    ok(agent.put("files/infra.md", content=TABLE.replace("gate", "door")))
    ok(agent.put("files/another.md", content=TABLE))
    workspace.stop()
    assert list(hosts_of(agent)) == ["gate", "web1"]

    shown = as_owner("hosts", "show", workspace.name)
    assert re.search(r"^-\| gate .*^\+\| door ", shown, re.MULTILINE | re.DOTALL)
    assert "has changed" in execbay("hosts", "accept", workspace.name, "--digest", "0" * 64).stderr
    as_owner("hosts", "accept", workspace.name, "--digest", shown.split()[-1])

    listed = agent.targets()
    assert (list(hosts_of(agent)), listed["document"]) == (["door", "web1"], "infra.md")
    assert [(each["error"], each["document"], each["row"]) for each in listed["problems"]] == [
        ("multiple_hosts_tables", "another.md", None),
        ("invalid_host", "infra.md", 3),
    ]
    assert as_owner("pins", "list", workspace.name) == pins

    def copies():
        return {each["spec"]["ref"]: each["spec"].get("via") for each in workspace.children("sshtargets")}

    eventually(lambda: copies() == {"door": None, "web1": "door"})
