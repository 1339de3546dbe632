"""What a person sees in Chromium of a file, of an error, and of a workspace that is not running."""

import base64
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.cluster import accounts, people
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.browser import assert_fits_every_screen, chromium, opened_page
from tests.cluster.cli import set_password
from tests.cluster.file_browser import PASSWORD, answer, expect, opened_files, press, row, sign_in
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

AS_A_BROWSER = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
DOT = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)
# `{other}` is the API under another name, so that a request which got out would be seen, and stay here.
REPORT = """# Findings

Some *stressed* words, `code`, [the notes](notes.txt) and [a site]({other}/health).

| Step | Seconds |
|---|--:|
| build | 12 |

![a dot](../dot.png) ![a beacon]({other}/static/logo.svg)

[a trap](javascript:alert(1)) <script>alert(1)</script> <img src="{other}/x" onerror="alert(1)">
"""
DRAWING = """<svg xmlns="http://www.w3.org/2000/svg" width="240" height="120" onload="alert(1)">
<script>alert(1)</script><image href="{other}/static/logo.svg"/>
<circle cx="120" cy="60" r="50" fill="teal"/></svg>
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def workspace(module_workspace):
    workspace = module_workspace(image=BUSYBOX).running()
    set_password(workspace, PASSWORD)
    return workspace


@pytest.fixture
def page(browser, workspace):
    with opened_files(workspace, browser=browser) as page:
        yield page


@pytest.fixture
def view(workspace, agent, page):
    def write_and_open(path, content):
        if isinstance(content, str):
            content = content.format(other=f"http://localhost:{agent.base_url.port}")
        ok(agent.put(f"files/{path}", content=content))
        page.goto(f"{workspace.url}/?view={path}")
        return page.get_by_role("region", name="Preview")

    return write_and_open


def is_drawn(image):
    return image.evaluate("image => image.decode().then(() => image.naturalWidth > 0)")


def test_markdown_is_rendered_and_nothing_in_it_runs_or_loads_from_elsewhere(page, view, agent):
    ok(agent.put("files/dot.png", content=DOT))
    ok(agent.put("files/report/notes.txt", content="the notes"))
    preview = view("report/README.md", REPORT)

    expect(preview.get_by_role("heading")).to_have_text("Findings")
    expect(preview.get_by_role("cell", name="12")).to_have_css("text-align", "right")
    assert is_drawn(preview.get_by_role("img"))
    expect(preview).to_contain_text("[Image not loaded: a beacon]")
    expect(preview).to_contain_text("<script>alert(1)</script>")
    expect(preview.get_by_role("link")).to_have_text(["the notes", "a site"])
    assert_fits_every_screen(page, "markdown")

    page.get_by_role("link", name="Show the source").click()
    expect(preview).to_contain_text("# Findings")
    page.get_by_role("link", name="Preview").click()
    preview.get_by_role("link", name="the notes").click()
    expect(preview).to_have_text("the notes")


def test_a_drawing_is_only_an_image_and_a_page_only_its_source(page, view):
    image = view("drawing.svg", DRAWING).get_by_role("img")
    assert is_drawn(image)
    assert_fits_every_screen(page, "image")
    with page.expect_download():
        page.evaluate("address => location.assign(address)", image.get_attribute("src"))

    source = "<h1>Mine</h1><script>alert(1)</script>"
    expect(view("page.html", source)).to_have_text(source)
    expect(view("fake.png", source)).to_contain_text("This image can't be shown", use_inner_text=True)


def test_a_long_log_shows_its_end_as_plain_text(page, view):
    lines = "".join(f"\x1b[32mline {number}\x1b[0m {'.' * 200}\n" for number in range(5000))
    preview = view("build.log", lines + "done \u202eevil")

    expect(preview).to_contain_text("line 4999 ...")
    expect(preview).to_contain_text("done [U+202E]evil")
    assert len(preview.text_content()) < 270_000
    page.get_by_role("link", name="Show its start").click()
    expect(preview).to_contain_text("line 0 ...")
    expect(preview).not_to_contain_text("line 4999")


def test_what_has_no_preview_says_so(page, view, workspace, agent):
    expect(view("empty", b"")).to_contain_text("This file is empty")
    expect(view("program", b"\x7fELF\0")).to_contain_text("no preview")
    assert_fits_every_screen(page, "no-preview")

    agent.sh("truncate -s 21M huge.png")
    page.goto(f"{workspace.url}/?view=huge.png")
    expect(page.get_by_text("too large to show")).to_be_visible()
    refused(agent.get("api/browser/image/huge.png"), 413, "file_too_large")
    refused(agent.get("api/browser/image/program"), 415, "unsupported_media_type")


def test_a_missing_file_or_folder_is_a_page_with_a_way_on(page, workspace):
    for address in ("?path=gone/deeper", "?view=gone/file.txt", "files/gone/file.txt"):
        assert page.goto(f"{workspace.url}/{address}").status == 404
        expect(page.get_by_role("heading", name="There is nothing by that name")).to_be_visible()
    assert_fits_every_screen(page, "missing-file")

    page.get_by_role("link", name="Go to the files").click()
    expect(page.get_by_role("button", name="Upload")).to_be_visible()


def test_a_dead_link_is_one_page_whatever_ended_it_and_names_nothing(browser, workspace, agent):
    urls = {}
    for name in ("revoked", "expired", "deleted", "folder", "symlink"):
        ok(agent.put(f"files/merger-plans/{name}", content="x"))
        urls[name] = ok(agent.post("v1/links", json={"path": f"merger-plans/{name}"}))["url"]
    ok(agent.delete(f"v1/links/{urls['revoked'].split('/')[-3]}"))
    past = (datetime.now(UTC) - timedelta(minutes=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    patch = f'{{"spec": {{"expiresAt": "{past}"}}}}'
    cluster.kubectl("patch", "sharelink", urls["expired"].split("/")[-3], "--type=merge", "--patch", patch)
    agent.sh("rm deleted folder; mkdir folder; ln -sf revoked symlink", cwd="merger-plans")
    stranger = workspace.client()
    eventually(lambda: all(stranger.head(url).is_error for url in urls.values()))

    assert [url for url in urls.values() if "merger" in stranger.get(url).text] == []
    with opened_page(urls["revoked"], browser) as page:
        expect(page.get_by_role("heading")).to_have_text("This link does not work")
        assert_fits_every_screen(page, "dead-link")
        assert len({page.goto(url).text() for url in urls.values()}) == 1


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "v1/absent", 404),
        ("GET", "static/absent.css", 404),
        ("GET", "v1/exec", 405),
        ("GET", "files/?limit=0", 422),
        ("GET", "files/a%00", 400),
        ("GET", "v1/sessions/absent", 404),
        ("GET", "dav/absent", 404),
        ("GET", "mcp", 405),
        ("DELETE", "files/absent", 404),
    ],
)
def test_any_error_is_a_page_for_a_browser_and_json_for_a_program(workspace, agent, method, path, status):
    with_a_password = workspace.client(auth=("agent", PASSWORD))
    java = {"Accept": "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2"}

    shown = with_a_password.request(method, path, headers=AS_A_BROWSER)
    assert (shown.status_code, "<h1>" in shown.text) == (status, True)
    assert "default-src 'none'" in shown.headers["Content-Security-Policy"]
    for client, headers in [(with_a_password, {}), (with_a_password, java), (agent, AS_A_BROWSER)]:
        reply = client.request(method, path, headers=headers)
        assert (reply.status_code, "error" in reply.json()) == (status, True)


def test_a_download_after_the_session_has_ended_leads_through_our_sign_in_to_the_file(page, agent):
    ok(agent.put("files/late.txt", content="still here"))
    page.reload()
    page.context.clear_cookies()
    with page.expect_response(re.compile("late.txt")) as refusal:
        press(page, "late.txt", "Download")

    assert (refusal.value.status, refusal.value.headers["www-authenticate"][:6]) == (401, "Bearer")
    sign_in(page)
    expect(page.get_by_role("region", name="Preview")).to_have_text("still here")


def test_a_workspace_that_is_starting_stopped_or_on_the_free_plan_is_explained(browser, new_workspace):
    workspace = new_workspace(image=BUSYBOX, setup="until [ -e /workspace/go ]; do sleep 0.1; done")
    set_password(workspace, PASSWORD)
    workspace.await_condition("Running", "False", "SettingUp")
    with opened_files(workspace, browser=browser) as page:
        expect(page.get_by_text("The workspace is starting")).to_contain_text("setup script")
        assert_fits_every_screen(page, "waking")
        workspace.kubectl("exec", workspace.pod()["metadata"]["name"], "--", "touch", "/workspace/go")
        expect(row(page, "go")).to_be_visible(timeout=60_000)

        workspace.stop()
        page.reload()
        expect(page.get_by_text("The workspace is stopped")).to_be_visible(timeout=90_000)
        expect(row(page, "go")).to_be_visible()
        assert workspace.get("executor")["spec"]["replicas"] == 0

        workspace.patch(plan="free")
        workspace.await_condition("Running", "False", "NoExecutor")
        page.reload()
        expect(page.get_by_text("This workspace has only files")).to_be_visible(timeout=90_000)
        expect(row(page, "go")).to_be_visible()
        assert_fits_every_screen(page, "free-plan")


def test_a_stopped_ephemeral_workspace_says_why_it_has_no_files(browser, new_workspace):
    workspace = new_workspace(image=BUSYBOX, storage={"kind": "Ephemeral"}, start="OnApproval")
    workspace.await_condition("Running", "False", "Stopped")
    set_password(workspace, PASSWORD)
    with opened_files(workspace, browser=browser) as page:
        expect(page.get_by_role("heading", name="There are no files while it is stopped")).to_be_visible()
        assert_fits_every_screen(page, "ephemeral")


def test_an_accounts_owner_uses_the_files_with_their_session_and_a_viewer_does_not(browser):
    members = [{"email": f"{role.lower()}@files.test", "role": role} for role in ("Owner", "Viewer")]
    with accounts.made() as make:
        account = make.account(templates=[make.template()], members=members)
        url = (made := account.create())["url"]
        agent = account.at(made["name"])
        ok(agent.put("files/dot.png", content=DOT))

        def become(email):
            [(name, value)] = people.session_for(email).items()
            page.context.add_cookies([{"name": name, "value": value, "url": accounts.public_url()}])

        with opened_page(url, browser) as page:
            become("viewer@files.test")
            for address in ("", "?view=dot.png", "?show=links", "files/dot.png", "api/browser/image/dot.png"):
                assert page.goto(f"{url}/{address}").status == 403
                expect(page.get_by_role("heading")).to_have_text("You can't open this")
            assert_fits_every_screen(page, "viewer-refused")

            become("owner@files.test")
            page.goto(f"{url}/?view=dot.png")
            assert is_drawn(page.get_by_role("img", name="dot.png"))
            expect(page.locator("#tabs a")).to_have_count(7)
            expect(page.locator("#tabs [aria-current]")).to_have_text("Files")
            expect(page.locator("#inner-tabs a")).to_have_text(["Browse", "Links"])
            expect(page.get_by_role("link", name=account.name, exact=True)).to_have_attribute(
                "href", people.home_of(account)
            )
            page.get_by_role("button", name="Share").click()
            answer(page, "Make a link")
            assert agent.get(page.get_by_role("textbox", name="Link").input_value()).content == DOT
