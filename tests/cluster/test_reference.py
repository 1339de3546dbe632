"""The API describes itself, with no credential and no internet."""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.cluster.agent import ok
from tests.cluster.browser import chromium


def test_health_and_the_schema_are_open(workspace):
    for url in (workspace.url, workspace.url.partition("/w/")[0]):
        anyone = workspace.client(url)
        assert ok(anyone.get("health")) == {"status": "ok"}
        assert {"/v1/exec", "/v1/sessions/{id}", "/v1/me"} <= ok(anyone.get("openapi.json"))["paths"].keys()


def test_the_reference_page_runs_a_command_and_loads_nothing_from_outside(workspace, agent):
    with chromium() as browser:
        page, requested = browser.new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{workspace.url}/docs")
        page.get_by_role("button", name="Authorize").first.click()
        page.locator(".auth-container input").first.fill(agent.key)
        page.get_by_label("Apply credentials").first.click()
        page.get_by_role("button", name="Close").first.click()
        page.get_by_text("Run a command", exact=True).click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()

        expect(page.locator(".live-responses-table")).to_contain_text("GNU/Linux")
    assert [url for url in requested if not url.startswith((workspace.url, "data:"))] == []


def test_the_reference_page_reaches_a_file_in_a_folder_and_lists_one(workspace, agent):
    ok(agent.put("files/docs/deep/note.txt", content="x"))
    with chromium() as browser:
        page = browser.new_page(extra_http_headers={"Authorization": f"Bearer {agent.key}"})
        page.goto(f"{workspace.url}/docs")
        page.get_by_text("Download a file, or list a folder", exact=True).click()
        page.get_by_role("button", name="Try it out").click()
        for path, expected in [("docs/deep/", '"note.txt"'), ("docs/deep/note.txt", "Download file")]:
            page.get_by_placeholder("path").fill(path)
            with page.expect_response(re.compile("/files/")) as sent:
                page.get_by_role("button", name="Execute").click()

            assert (sent.value.status, urlsplit(sent.value.url).path.partition("/files/")[2]) == (200, path)
            expect(page.locator(".live-responses-table")).to_contain_text(expected, timeout=30_000)
    assert [each["name"] for each in ok(agent.get("files/docs%2Fdeep%2F"))["entries"]] == ["note.txt"]
