"""The file browser, in Chromium. Set SCREENSHOTS to a folder to keep pictures of it."""

import os
import re
import secrets

import pytest
from playwright.sync_api import expect

from tests.cluster.agent import ok, refused
from tests.cluster.browser import assert_fits_every_screen, opened_page
from tests.cluster.cli import set_password
from tests.waiting import eventually

PASSWORD = "for the browser"


@pytest.fixture(scope="module")
def workspace(module_workspace):
    workspace = module_workspace().running()
    set_password(workspace, PASSWORD)
    return workspace


@pytest.fixture
def folder(agent):
    name = f"project-{secrets.token_hex(2)}"
    ok(agent.put(f"files/{name}/"))
    return name


@pytest.fixture
def page(workspace, folder):
    with opened_page(workspace.url) as page:
        page.get_by_label("Workspace password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("link", name=folder).click()
        expect(page.get_by_text("Nothing here yet")).to_be_visible()
        page.wait_for_load_state()
        yield page


def row(page, name):
    return page.get_by_label("Files").get_by_role("listitem").filter(has=page.get_by_text(name, exact=True))


def answer(page, verb, text=None):
    if text is not None:
        page.get_by_role("dialog").get_by_label("Name").fill(text)
    page.get_by_role("dialog").get_by_role("button", name=verb).click()


def test_signing_in_and_out(workspace):
    with opened_page(workspace.url.partition("/w/")[0]) as page:
        page.get_by_label("Name", exact=True).fill(workspace.name)
        page.keyboard.press("Enter")
        page.get_by_label("Workspace password").fill("not this one")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("wrong")
        assert_fits_every_screen(page, "sign-in")

        page.get_by_label("Workspace password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url(f"{workspace.url}/")
        page.get_by_role("button", name="Sign out").click()

        expect(page.get_by_label("Workspace password")).to_be_visible()
        assert page.context.cookies() == []


def test_a_folder_is_made_and_a_file_uploaded_downloaded_renamed_shared_and_deleted(
    page, agent, folder, tmp_path
):
    name, data = "100% #1 报告?.bin", os.urandom(300_000)
    (tmp_path / name).write_bytes(data)
    page.get_by_role("button", name="New folder").click()
    answer(page, "Create", "a + b")
    page.get_by_role("link", name="a + b").click()
    page.wait_for_url(re.compile("a%20%2B%20b"))
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload").click()
    chooser.value.set_files(tmp_path / name)

    row(page, name).get_by_label("Rename").click()
    answer(page, "Rename", "new #2 🎉.bin")
    with page.expect_download() as download:
        page.get_by_role("link", name="new #2 🎉.bin").click()
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("new #2 🎉.bin", data)

    row(page, "new #2 🎉.bin").get_by_label("Share").click()
    answer(page, "Make a link")
    url = page.get_by_role("dialog").get_by_label("Link").input_value()
    assert_fits_every_screen(page, "share")
    assert agent.get(url).content == data
    answer(page, "Revoke")
    eventually(lambda: agent.head(url).status_code == 404)

    row(page, "new #2 🎉.bin").get_by_label("Delete").click()
    answer(page, "Delete")
    expect(page.get_by_text("Nothing here yet")).to_be_visible()
    assert agent.sh("find .", cwd=folder) == ".\n./a + b"


def test_dropped_files_and_folders_upload_with_progress_and_replace_only_when_told(
    page, agent, folder, tmp_path
):
    def drop(*paths):
        data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            devtools.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": data})

    def throttle(bytes_per_second):
        speeds = {"downloadThroughput": -1, "uploadThroughput": bytes_per_second}
        devtools.send("Network.emulateNetworkConditions", {"offline": False, "latency": 0, **speeds})

    (tmp_path / "tree/empty").mkdir(parents=True)
    (tmp_path / "tree/leaf").write_text("leaf")
    (tmp_path / "large").write_bytes(bytes(3_000_000))
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    throttle(1_000_000)

    drop(tmp_path / "large", tmp_path / "tree")
    progress = page.get_by_role("progressbar")
    while not 0 < progress.evaluate("bar => bar.value") < 1:
        expect(progress).to_be_visible()
    throttle(-1)
    expect(row(page, "tree")).to_be_visible(timeout=30_000)
    assert agent.sh("wc -c <large; cat tree/leaf; ls -d tree/empty", cwd=folder) == "3000000\nleaftree/empty"

    (tmp_path / "large").write_text("small")
    drop(tmp_path / "large")
    expect(page.get_by_role("dialog")).to_contain_text("Replace large?")
    assert agent.sh("wc -c <large", cwd=folder) == "3000000"
    answer(page, "Replace")
    expect(row(page, "large")).to_contain_text("5 Bytes")


def test_names_are_text_and_the_page_fits_a_laptop_and_a_phone(page, agent, folder):
    names = [
        "<script>alert(1)",
        '"><img src=x onerror=alert(1)>',
        "quarterly-report-" * 6 + ".pdf",
        "README.md",
    ]
    agent.run(argv=["touch", *names], cwd=folder)
    agent.sh(
        r"mkdir src $'caf\xe9'; touch $'caf\xe9'/inside; ln -s src latest; seq 99999 >data.csv", cwd=folder
    )
    page.reload()

    for name in names:
        expect(row(page, name)).to_be_visible()
    assert_fits_every_screen(page, "folder")
    row(page, names[1]).get_by_label("Rename").click()
    expect(page.get_by_role("dialog")).to_contain_text(names[1])
    answer(page, "Rename", "README.md")
    expect(page.get_by_role("alert")).to_contain_text("already exists")
    page.get_by_role("link", name="caf\ufffd").click()
    expect(row(page, "inside")).to_be_visible()


def test_a_large_folder_has_pages(page, agent, folder):
    agent.sh("touch $(seq -w 501)", cwd=folder)
    page.reload()
    page.get_by_role("link", name="Next page").click()

    expect(page.get_by_label("Files").get_by_role("link")).to_have_text(["501"])


def test_the_cookie_permits_file_operations_only_and_only_with_its_token(workspace, new_workspace):
    browser = workspace.client()
    signed_in = browser.post("api/browser/sign-in", data={"password": PASSWORD})
    assert {"httponly", "samesite=lax"} <= set(signed_in.headers["Set-Cookie"].lower().split("; "))
    home = browser.get("")
    assert "default-src 'none'" in home.headers["Content-Security-Policy"]
    assert "unsafe" not in home.headers["Content-Security-Policy"]
    token = {"X-CSRF-Token": re.search(r'data-token="(\w+)"', home.text)[1]}

    for headers in ({}, {"X-CSRF-Token": "guessed"}):
        refused(browser.put("files/by-cookie", headers=headers), 403, "forbidden")
        refused(browser.post("api/browser/share", json={"path": "x"}, headers=headers), 403, "forbidden")
    ok(browser.put("files/by-cookie", headers=token))
    refused(browser.exec("true", headers=token), 401, "unauthorized")
    refused(browser.get("v1/sessions", headers=token), 401, "unauthorized")

    cookie = browser.cookies["execbay_files"]
    other = new_workspace(suspend=True)
    set_password(other, PASSWORD)
    for url, value in [(other.url, cookie), (workspace.url, "9" + cookie), (workspace.url, "x")]:
        refused(
            workspace.client(url).get("files/", headers={"Cookie": f"execbay_files={value}"}),
            401,
            "unauthorized",
        )


@pytest.mark.parametrize(
    "headers", [{"Sec-Fetch-Site": "cross-site"}, {"Origin": "https://elsewhere.example"}]
)
def test_another_site_cannot_sign_a_browser_in(workspace, headers):
    reply = workspace.client().post("api/browser/sign-in", data={"password": PASSWORD}, headers=headers)

    assert (reply.status_code, "Set-Cookie" in reply.headers) == (403, False)


def test_a_sign_in_keeps_the_folder_and_an_untouched_or_blank_name_changes_nothing(workspace, agent, folder):
    agent.sh(r"touch $'l\nb' file10 file2", cwd=folder)
    with opened_page(f"{workspace.url}/?path={folder}") as page:
        page.get_by_label("Workspace password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.locator(".rows .name")).to_have_text(["file2", "file10", "l b"])
        page.wait_for_load_state()

        page.get_by_label("Rename").last.click()
        answer(page, "Rename")
        page.get_by_role("button", name="New folder").click()
        answer(page, "Create", "  ")
        expect(page.get_by_role("alert")).to_contain_text("blank")

    assert [each["name"] for each in ok(agent.get(f"files/{folder}/"))["entries"]] == [
        "file10",
        "file2",
        "l\nb",
    ]
