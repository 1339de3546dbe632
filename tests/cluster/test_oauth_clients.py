"""The official MCP clients sign in by OAuth, and an owner consents in a real browser."""

import asyncio
import json
import shutil
import subprocess
from urllib.parse import urlencode

import httpx
import httpx2
import mcp
import pytest
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect

from devenv.applications import MCP_CLIENT, NODE
from tests.cluster import accounts, oauth, people
from tests.cluster.accounts import POD_FREE, public_url
from tests.cluster.agent import ok
from tests.cluster.browser import assert_fits_every_screen, chromium, opened_page
from tests.cluster.cli import set_password
from tests.cluster.oauth import OWNER_PASSWORD, Connector, Owner, query_of
from tests.cluster.tools import Tools
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

HOSTILE = '<img src=x onerror=alert(1)>"' + "W" * 70

expect.set_options(timeout=45_000)


@pytest.fixture(scope="module")
def workspace(module_workspace):
    keys = [{"name": "agent", "permissions": ["exec", "files", "links", "snapshots", "ports"]}]
    set_password(workspace := module_workspace(image=BUSYBOX, keys=keys), OWNER_PASSWORD, "--owner")
    return workspace


def consent_in_chromium(url):
    with chromium() as browser:
        (page := browser.new_page()).goto(url)
        page.get_by_label("Owner password").fill("a wrong password")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("password")
        assert_fits_every_screen(page, "consent-sign-in")
        page.get_by_label("Owner password").fill(OWNER_PASSWORD)
        page.keyboard.press("Enter")
        expect(page.locator("#client")).to_have_text("A Python agent")
        expect(page.get_by_text("a program on this computer")).to_be_visible()
        assert_fits_every_screen(page, "consent")
        page.get_by_label("Open previews").uncheck()
        page.get_by_role("button", name="Allow").click()
        page.wait_for_url(lambda address: not address.startswith(public_url()))


async def test_the_python_client_runs_a_command_after_a_consent_in_chromium(workspace):
    async with asyncio.TaskGroup() as tasks:

        async def open_url(url):
            tasks.create_task(asyncio.to_thread(consent_in_chromium, url))

        def plain(**options):
            return httpx2.AsyncClient(trust_env=False, timeout=90, **options)

        auth = BrowserAuth("A Python agent", open_url=open_url, http_client_factory=plain)
        async with (
            plain(auth=auth) as http,
            mcp.Client(streamable_http_client(f"{workspace.url}/mcp", http_client=http)) as client,
        ):
            me = await client.call_tool("me", {})
            ran = await client.call_tool("exec", {"command": "echo $((6 * 7))"})

    assert me.structured_content["permissions"] == ["exec", "files", "links", "snapshots"]
    assert ran.structured_content["output"] == "42\n"


def test_the_typescript_client_signs_in_at_public_url_and_refreshes(workspace, tmp_path):
    if not MCP_CLIENT.archive.exists():
        pytest.skip("The TypeScript client is not downloaded")
    subprocess.run(["tar", "-xf", MCP_CLIENT.archive, "-C", tmp_path], check=True)
    command = [
        NODE.bin / "node",
        shutil.copy(MCP_CLIENT.lock.with_name("client.mjs"), tmp_path),
        f"{public_url()}/mcp",
    ]

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as node:
        back = Owner(workspace).answer(query_of(node.stdout.readline().strip()))
        result = json.loads(node.communicate(f"{back}\n", timeout=90)[0])

    assert result["rotated"]
    assert result["before"]["permissions"] == result["after"]["permissions"] != []
    assert workspace.name in result["after"].values()


def test_a_member_chooses_the_workspace_and_a_clients_name_stays_text():
    with accounts.made() as make:
        account = make.account(templates=[make.template(workspace=POD_FREE)])
        people.set_account_password(account)
        _, chosen = (account.create(wait=0)["name"] for _ in range(2))
        back = f"{public_url()}/health"
        connector = Connector(f"{public_url()}/mcp", client_name=HOSTILE, redirect_uris=[back])

        with opened_page(
            f"{public_url()}/console/connect?{urlencode(connector.query(redirect_uri=back))}"
        ) as page:
            assert_fits_every_screen(page, "consent-signed-out")
            page.get_by_role("link", name="Sign in to your account").click()
            if (folded := page.locator("details:not([open]):has([name=account]) summary")).count():
                folded.click()
            page.locator("[name=account]").fill(f"{account.namespace}/{account.name}")
            page.locator("[name=password]").fill(people.PASSWORD)
            page.keyboard.press("Enter")
            page.get_by_role("combobox").select_option(label=chosen)
            assert_fits_every_screen(page, "consent-choose")
            page.get_by_role("button", name="Continue").click()
            expect(page.locator("#client")).to_have_text(HOSTILE)
            assert_fits_every_screen(page, "consent-hostile")
            page.get_by_role("button", name="Allow").click()
            page.wait_for_url(f"{back}?*")
            code = query_of(page.url)["code"]
            page.goto(f"{public_url()}/console/connect")
            assert_fits_every_screen(page, "consent-refused")

        token = ok(connector.redeem(code, redirect_uri=back))["access_token"]
        assert chosen in Tools(account.client(key=token)).call("me").values()


def test_a_clients_link_and_preview_work_until_it_is_revoked(workspace):
    connector = Connector(f"{workspace.url}/mcp")
    token = connector.connect(Owner(workspace.running()))["access_token"]
    tools = Tools(workspace.client(key=token))
    tools.call("file_write", path="shared", content="hello")
    link, port = tools.call("file_share", path="shared"), tools.call("port_open", port=8000)

    # The operator deletes a link whose maker it does not know.
    eventually(lambda: workspace.children("sharelinks")[0]["status"].get("state") == "Active")
    assert httpx.get(link["url"], trust_env=False).text == "hello"
    assert [each["id"] for each in tools.call("port_list")["ports"]] == [port["id"]]

    assert oauth.post("revoke", data={"client_id": connector.id, "token": token}).status_code == 200
    eventually(lambda: httpx.get(link["url"], trust_env=False).status_code == 404)
    eventually(lambda: workspace.children("sharelinks") == [])
