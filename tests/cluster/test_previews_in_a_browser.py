"""Previews in Chromium: signing in, what a page can reach, and real development servers."""

import json

import pytest
from playwright.sync_api import expect

from devenv.applications import JUPYTER, VITE
from tests.cluster.agent import ok
from tests.cluster.browser import assert_fits_every_screen, chromium
from tests.cluster.cli import set_password
from tests.cluster.previews import KEYS, Visitor, open_port, serve, serve_site
from tests.waiting import eventually

PASSWORD, OWNERS = "the workspace's own", "the owner's own words"
FIRST, SECOND = 8001, 8002
SLOW = 90_000


@pytest.fixture(scope="module")
def workspace(module_workspace):
    workspace = module_workspace(keys=KEYS).running()
    set_password(workspace, PASSWORD)
    set_password(workspace, OWNERS, "--owner")
    return workspace


@pytest.fixture(scope="module")
def agent(workspace):
    agent = workspace.agent()
    for port in (FIRST, SECOND):
        serve_site(agent, port)
    return agent


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(SLOW)
        yield context.new_page()


def sign_in(page, url, secret, button="Sign in"):
    page.goto(url)
    page.locator("[type=password]").fill(secret)
    page.get_by_role("button", name=button).click()


def shows(page, title):
    expect(page.get_by_role("heading", level=1)).to_have_text(title, timeout=SLOW)


def seen_by(agent, port):
    with Visitor(open_port(agent, port)) as visitor:
        return ok(visitor.get("/seen"))


def bring_in(agent, application):
    if not application.archive.exists():
        pytest.skip(f"hack/test has not downloaded {application.name}")
    with application.archive.open("rb") as archive:
        ok(agent.put("v1/archive", params={"path": application.name}, content=archive))


def test_a_browser_signs_in_on_our_origin_and_comes_back_to_its_page(workspace, agent, page):
    url = open_port(agent, FIRST, "private")["url"]
    sign_in(page, f"{url}page?a=b%20c", "not the password")
    expect(page.get_by_role("alert")).to_contain_text("not the workspace password")
    assert page.url.startswith(workspace.url)
    assert_fits_every_screen(page, "preview-sign-in")

    for secret, button in ((PASSWORD, "Sign in"), (OWNERS, "owner password"), (agent.key, "Sign in")):
        page.context.clear_cookies()
        sign_in(page, f"{url}page?a=b%20c", secret, button)
        shows(page, "The site")
        assert page.url == f"{url}page?a=b%20c"
    seen = page.evaluate("fetch('/').then(reply => reply.json())")
    assert (page.evaluate("document.cookie"), seen["headers"].get("cookie")) == ("", None)


def test_chromium_tells_a_persons_visit_from_a_scripts(agent, page):
    """Waking and idleness rest on this header."""

    def is_a_persons():
        return "sec-fetch-user" in json.loads(page.locator("pre").inner_text())["headers"]

    url = open_port(agent, FIRST, "private")["url"]
    sign_in(page, url, PASSWORD)
    assert is_a_persons()
    page.reload()
    assert is_a_persons()
    page.goto(f"{url}headers?Content-Type=text/html&Refresh=0;url=/")
    page.wait_for_url(url)
    assert not is_a_persons()


def test_a_ticket_and_a_session_open_nothing_else(agent, page):
    first, second = (open_port(agent, FIRST, "private") for _ in range(2))
    visited = []
    page.on("request", lambda request: visited.append(request.url))
    sign_in(page, f"{first['url']}page", PASSWORD)
    shows(page, "The site")
    (entrance,) = (each for each in visited if "ticket=" in each)
    (session,) = (each for each in page.context.cookies() if each["name"] == "__Host-execbay-preview")
    cookie = {"Cookie": f"{session['name']}={session['value']}"}

    with Visitor(first) as same, Visitor(second) as other:
        assert [each.get("/", headers=cookie).status_code for each in (same, other)] == [200, 401]
        for nonce in ("", f"__Host-execbay-browser={'0' * 32}"):
            assert same.get(entrance.removeprefix(same.origin), headers={"Cookie": nonce}).status_code == 401


def test_the_console_opens_and_ends_a_preview(workspace, agent, page):
    port = open_port(agent, 8998, "private")
    sign_in(page, f"{workspace.url}/console", OWNERS)
    row = page.locator("#ports li", has_text="Port 8998")
    with page.context.expect_page() as opened:
        row.get_by_role("link").click()

    shows(preview := opened.value, "Nothing is listening")
    assert preview.url == port["url"]
    assert_fits_every_screen(preview, "preview-notice")
    row.get_by_role("button", name="Revoke").click()
    eventually(lambda: preview.reload().status == 404)
    shows(preview, "This link has ended")


@pytest.mark.parametrize("access", ["private", "link"])
def test_a_preview_reaches_neither_our_pages_nor_another_preview(workspace, agent, page, access):
    ours, other = open_port(agent, FIRST)["url"], open_port(agent, SECOND, access)["url"]
    sign_in(page, f"{workspace.url}/console", OWNERS)
    expect(page.locator("#ports")).to_be_visible()
    sign_in(page, f"{workspace.url}/", PASSWORD)
    expect(page.locator("[type=password]")).to_have_count(0)
    page.goto(f"{other}page")
    page.evaluate("fetch('/headers?Set-Cookie=login=its-own')")
    before = len(seen_by(agent, SECOND))
    page.goto(f"{ours}page")

    read = page.evaluate(
        """async ([other, api]) => {
            const wide = 'Domain=previews.localhost; Path=/';
            const set = (name, value) => fetch('/headers?' + new URLSearchParams({[name]: value}));
            await set('Set-Cookie', `login=planted; ${wide}`);
            await set('Clear-Site-Data', '"cookies"');
            document.cookie = `__Host-execbay-preview=planted; Secure; ${wide}`;
            const read = [];
            for (const url of [other + 'forged', api + '/console', api + '/files/', api + '/console/stop']) {
                await fetch(url, {credentials: 'include'}).then(() => read.push(url), () => {});
                await fetch(url, {method: 'POST', mode: 'no-cors', credentials: 'include'}).catch(() => {});
            }
            const frame = Object.assign(document.createElement('iframe'), {src: other + 'forged'});
            await new Promise(done => { frame.onload = done; document.body.append(frame) });
            const socket = new WebSocket(other.replace('http', 'ws') + 'socket');
            await new Promise(done => { socket.onopen = socket.onerror = done });
            return read;
        }""",
        [other, workspace.url],
    )

    arrived = [each for each in seen_by(agent, SECOND)[before:] if each[1] in ("/forged", "/socket")]
    assert read == []
    # Anyone may call a link, but not in its visitor's name.
    assert [cookie for _, _, cookie in arrived] == ([] if access == "private" else [None] * 4)
    assert agent.executor()["state"] == "running"
    assert json.loads(page.goto(other).text())["headers"]["cookie"] == "login=its-own"


def test_vite_reloads_a_module_in_place(agent, page):
    def write_module(text):
        code = f"document.querySelector('h1').textContent = '{text}'; import.meta.hot.accept()"
        ok(agent.put("files/vite/main.js", content=code))

    bring_in(agent, VITE)
    ok(agent.put("files/vite/index.html", content='<h1></h1><script type="module" src="/main.js"></script>'))
    write_module("Before")
    serve(agent, "env -C vite node node_modules/vite/bin/vite.js", 5173, 90)
    with page.expect_console_message(lambda line: "[vite] connected" in line.text):
        sign_in(page, open_port(agent, 5173, "private")["url"], PASSWORD)
    shows(page, "Before")
    page.evaluate("window.wasKept = true")

    write_module("After")

    shows(page, "After")
    assert page.evaluate("window.wasKept")


def test_jupyterlab_runs_a_cell_in_a_kernel(agent, page):
    bring_in(agent, JUPYTER)
    kernel = {"name": "python3", "display_name": "Python 3"}
    cell = {"id": "a", "cell_type": "code", "source": "6 * 7000", "metadata": {}, "outputs": []}
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}}
    ok(agent.put("files/a.ipynb", json={**notebook, "cells": [{**cell, "execution_count": None}]}))
    root = "/workspace/jupyterlab"
    places = f"PYTHONPATH={root} JUPYTER_PATH={root}/share/jupyter JUPYTERLAB_DIR={root}/share/jupyter/lab"
    options = "--allow-root --no-browser --IdentityProvider.token=its-own --LabApp.extension_manager=readonly"
    serve(agent, f"env {places} python -m jupyterlab {options}", 8888, 120)

    sign_in(page, open_port(agent, 8888, "private")["url"] + "lab/tree/a.ipynb?token=its-own", PASSWORD)
    eventually(page.get_by_text("| Idle").is_visible, 120, every=0.5)
    page.locator(".jp-Cell .cm-content").first.click()
    page.keyboard.press("Shift+Enter")

    expect(page.locator(".jp-OutputArea-output")).to_have_text("42000", timeout=SLOW)
    page.keyboard.press("Control+s")
    eventually(lambda: page.wait_for_timeout(100) or "42000" in agent.get("files/a.ipynb").text)
