"""The file browser, in Chromium. Set SCREENSHOTS to a folder to keep pictures of it."""

import contextlib
import os
import re
import secrets
import socket
import threading

import pytest

from tests.cluster.agent import ok, refused
from tests.cluster.browser import assert_fits_every_screen, chromium, opened_page
from tests.cluster.cli import set_password
from tests.cluster.file_browser import PASSWORD, answer, expect, opened_files, press, row, sign_in
from tests.cluster.uploads import drafts
from tests.waiting import eventually


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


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
def page(browser, workspace, folder):
    with opened_files(workspace, f"?path={folder}", browser=browser) as page:
        expect(page.get_by_text("Nothing here yet")).to_be_visible()
        yield page


def names(page):
    return page.get_by_label("Files", exact=True).locator(".name")


def choose_files(page, contents):
    chosen = [{"name": name, "mimeType": "", "buffer": data} for name, data in contents.items()]
    page.locator("#chosen").set_input_files(chosen)


def throttle(devtools, bytes_per_second):
    speeds = {"downloadThroughput": -1, "uploadThroughput": bytes_per_second}
    devtools.send("Network.enable")
    devtools.send("Network.emulateNetworkConditions", {"offline": False, "latency": 0, **speeds})


def await_progress(page):
    page.wait_for_function("() => document.querySelector('#uploads progress').value > 0")


def test_signing_in_and_out(browser, workspace):
    with opened_page(workspace.url.partition("/w/")[0], browser) as page:
        page.get_by_label("Name", exact=True).fill(workspace.name)
        page.keyboard.press("Enter")
        page.get_by_label("Workspace password").fill("not this one")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not the workspace password")
        assert_fits_every_screen(page, "sign-in")

        page.get_by_label("Workspace password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url(f"{workspace.url}/")
        page.get_by_label("Your session").click()
        page.get_by_role("link", name="Change password").click()
        expect(page.get_by_label("New password").first).to_be_visible()
        page.go_back()
        page.reload()
        page.get_by_label("Your session").click()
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

    press(page, name, "Rename")
    answer(page, "Rename", "new #2 🎉.bin")
    with page.expect_download() as download:
        press(page, "new #2 🎉.bin", "Download")
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("new #2 🎉.bin", data)

    press(page, "new #2 🎉.bin", "Share")
    answer(page, "Make a link")
    url = page.get_by_role("dialog").get_by_role("textbox", name="Link").input_value()
    assert_fits_every_screen(page, "share")
    assert agent.get(url).content == data
    answer(page, "Revoke")
    eventually(lambda: agent.head(url).status_code == 404)

    press(page, "new #2 🎉.bin", "Delete")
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

    (tmp_path / "tree/empty").mkdir(parents=True)
    (tmp_path / "tree/leaf").write_text("leaf")
    (tmp_path / "large").write_bytes(bytes(3_000_000))
    devtools = page.context.new_cdp_session(page)
    throttle(devtools, 1_000_000)

    drop(tmp_path / "large", tmp_path / "tree")
    await_progress(page)
    expect(page.get_by_label("Uploads", exact=True)).to_contain_text("of 2 files")
    throttle(devtools, -1)
    expect(row(page, "tree")).to_be_visible()
    assert agent.sh("wc -c <large; cat tree/leaf; ls -d tree/empty", cwd=folder) == "3000000\nleaftree/empty"

    (tmp_path / "large").write_text("small")
    drop(tmp_path / "large")
    expect(page.get_by_role("dialog")).to_contain_text("Replace large?")
    assert agent.sh("wc -c <large", cwd=folder) == "3000000"
    answer(page, "Replace")
    expect(row(page, "large")).to_contain_text("5 Bytes")


def test_names_are_text_and_the_page_fits_a_laptop_and_a_phone(page, agent, folder):
    written = [
        "<script>alert(1)",
        '"><img src=x onerror=alert(1)>',
        "quarterly-report-" * 6 + ".pdf",
        "README.md",
        "exe.\u202etxt",
    ]
    agent.run(argv=["touch", *written], cwd=folder)
    agent.sh(
        r"mkdir src $'caf\xe9'; touch $'caf\xe9'/inside; ln -s src latest; seq 99999 >data.csv", cwd=folder
    )
    page.reload()

    for name in written:
        expect(row(page, name)).to_be_visible()
    expect(row(page, "exe.\u202etxt")).to_contain_text("exe.[U+202E]txt")
    assert_fits_every_screen(page, "folder")
    press(page, written[1], "Rename")
    expect(page.get_by_role("dialog")).to_contain_text(written[1])
    answer(page, "Rename", "README.md")
    expect(page.get_by_role("alert")).to_contain_text("already exists")
    page.get_by_role("link", name="caf\ufffd").click()
    expect(row(page, "inside")).to_be_visible()


def test_a_large_folder_is_ordered_and_searched_as_a_whole(page, agent, folder):
    agent.sh(
        "touch -d 2020-01-01 $(seq -f file%g 3000); mkdir zoo; seq 99 >file2500; seq 9 >file7;"
        "touch -d 2019-01-01 file2999",
        cwd=folder,
    )
    page.reload()
    expect(names(page)).to_have_text(["zoo", *(f"file{each}" for each in range(1, 200))])
    page.get_by_role("link", name="Next page").click()
    expect(names(page)).to_have_text([f"file{each}" for each in range(200, 400)])
    expect(page.get_by_label("Pages")).to_contain_text(re.compile(r"201.400 of\s+3,001 items"))

    page.get_by_role("link", name="Size").click()
    expect(names(page).nth(1)).to_have_text("file2500")
    expect(names(page).nth(2)).to_have_text("file7")
    page.get_by_role("link", name="Changed").click()
    expect(page.locator("[aria-sort=descending]")).to_contain_text("Changed")
    page.get_by_role("link", name="Changed").click()
    expect(names(page).nth(1)).to_have_text("file2999")

    page.wait_for_load_state()
    page.get_by_role("searchbox").fill("FILE299")
    expect(names(page)).to_have_text(["file2999", "file299", *(f"file299{each}" for each in range(9))])
    page.get_by_role("searchbox").fill("absent")
    expect(page.get_by_text("No name contains that")).to_be_visible()
    assert_fits_every_screen(page, "no-match")


def test_files_are_moved_to_another_folder_by_keyboard_and_many_at_once(page, agent, folder):
    agent.sh("mkdir -p in/deep; echo a >a; echo b >b; echo c >c; echo old >in/b", cwd=folder)
    page.reload()
    dialog = page.get_by_role("dialog")

    row(page, "a").get_by_label("Actions for").focus()
    for key in ("Enter", "Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(dialog.get_by_role("button", name="Up a folder")).to_be_focused()
    expect(dialog.get_by_role("button", name="Move here")).to_be_disabled()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text(f"{folder}/in")
    assert_fits_every_screen(page, "move")
    dialog.get_by_label("new folder").fill("made")
    page.keyboard.press("Enter")
    expect(row(page, "a")).to_be_hidden()

    for name in "bc":
        page.get_by_label(f"Select {name}", exact=True).check()
    assert_fits_every_screen(page, "selection")
    page.get_by_label("Selection").get_by_role("button", name="Move").click()
    answer(page, "in")
    answer(page, "Move here")
    expect(page.get_by_role("dialog")).to_contain_text("Replace b?")
    answer(page, "Skip")

    expect(names(page)).to_have_text(["in", "b"])
    assert agent.sh("grep -r . | sort", cwd=folder) == "b:b\nin/b:old\nin/c:c\nin/made/a:a"


def test_many_are_deleted_at_once_and_only_those_that_are_ticked(page, agent, folder):
    agent.sh("mkdir full; touch a b full/inside", cwd=folder)
    page.reload()
    page.get_by_label("Select all on this page").check()
    page.get_by_label("Select b", exact=True).uncheck()
    page.get_by_label("Selection").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("Delete 2 items?")
    answer(page, "Delete")

    expect(names(page)).to_have_text(["b"])
    assert agent.sh("ls", cwd=folder) == "b"


@pytest.mark.parametrize(
    ("verb", "kept"), [("Replace all", "old new new new"), ("Skip all", "old old old new")]
)
def test_one_answer_serves_all_further_files_of_an_upload(page, agent, folder, verb, kept):
    agent.sh("echo old | tee 1 2 3", cwd=folder)
    choose_files(page, dict.fromkeys("1234", b"new\n"))
    answer(page, "Skip")
    expect(page.get_by_role("dialog")).to_contain_text("Replace 2?")
    expect(page.locator("#uploads")).to_contain_text("Uploading 2 of 4 files")
    assert page.locator("#uploads progress").evaluate("bar => bar.value") == 0.25
    if verb == "Replace all":
        assert_fits_every_screen(page, "replace")
    answer(page, verb)

    expect(row(page, "4")).to_be_visible()
    assert agent.sh("echo $(cat 1 2 3 4)", cwd=folder) == kept


@contextlib.contextmanager
def cutting_relay(workspace, is_cutting):
    """The workspace's URL through a relay, which while told to drops a connection past a megabyte."""
    api = workspace.client().base_url

    def carry(source, sink, is_upload):
        carried = 0
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and not (is_upload and carried > 1e6 and is_cutting()):
                sink.sendall(data)
                carried += len(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def serve(near):
        with near, socket.create_connection((api.host, api.port)) as far:
            back = threading.Thread(target=carry, args=(far, near, False))
            back.start()
            carry(near, far, True)
            back.join()

    def accept():
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}{api.path}"
        listener.shutdown(socket.SHUT_RDWR)


def test_an_upload_that_is_cut_replaces_nothing_says_so_and_can_be_tried_again(
    browser, workspace, agent, folder
):
    agent.sh("echo old >data", cwd=folder)
    data, cutting = os.urandom(4_000_000), threading.Event()
    cutting.set()
    with (
        cutting_relay(workspace, cutting.is_set) as url,
        opened_page(f"{url}?path={folder}", browser) as page,
    ):
        sign_in(page)
        choose_files(page, {"data": data, "small": b"small"})
        answer(page, "Replace")

        expect(page.get_by_role("alert")).to_contain_text("data: The connection broke")
        expect(names(page)).to_have_text(["data", "small"])
        eventually(lambda: drafts(agent) == 0)
        assert agent.sh("cat data; ls -A", cwd=folder) == "old\ndata\nsmall"
        assert_fits_every_screen(page, "cut-upload")

        cutting.clear()
        page.get_by_role("button", name="Try again").click()
        answer(page, "Replace")
        expect(row(page, "data")).to_contain_text("3.8 MiB")
        assert agent.get(f"files/{folder}/data").content == data


def test_stop_ends_an_upload_and_those_behind_it(page, agent, folder):
    throttle(page.context.new_cdp_session(page), 200_000)
    choose_files(page, {"large": bytes(8_000_000), "next": b"next"})
    await_progress(page)
    page.get_by_role("button", name="Stop").click()

    expect(page.get_by_text("Stopped. Uploaded 0 of 2 files.")).to_be_visible()
    eventually(lambda: drafts(agent) == 0)
    assert agent.sh("ls -A", cwd=folder) == ""


def test_links_are_listed_to_be_copied_and_revoked_later(page, agent, folder):
    agent.sh("echo ours >ours; echo theirs >theirs", cwd=folder)
    agents_link = ok(agent.post("v1/links", json={"path": f"{folder}/theirs"}))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.reload()
    press(page, "ours", "Share")
    answer(page, "Make a link")
    expect(page.get_by_role("dialog")).to_contain_text("Your link")
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Links").click()
    listed = page.get_by_role("listitem").filter(has_text=f"{folder}/ours")
    listed.get_by_role("button", name="Copy").click()
    expect(page.get_by_text("Copied.")).to_be_visible()
    url = page.evaluate("navigator.clipboard.readText()")
    assert agent.get(url).text == "ours\n"
    expect(page.get_by_text("made by an agent or by someone else")).to_be_visible()
    assert agents_link["id"] not in page.content()
    assert_fits_every_screen(page, "links")

    listed.get_by_role("button", name="Revoke").click()
    answer(page, "Revoke")
    expect(listed).to_be_hidden()
    eventually(lambda: agent.head(url).status_code == 404)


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


def test_a_sign_in_keeps_the_folder_and_an_untouched_or_blank_name_changes_nothing(
    browser, workspace, agent, folder
):
    agent.sh(r"touch $'l\nb' file10 file2", cwd=folder)
    with opened_page(f"{workspace.url}/?path={folder}", browser) as page:
        page.get_by_label("Workspace password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(names(page)).to_have_text(["file2", "file10", "l b"])
        page.wait_for_load_state()

        press(page, "l\nb", "Rename")
        answer(page, "Rename")
        page.get_by_role("button", name="New folder").click()
        answer(page, "Create", "  ")
        expect(page.get_by_role("alert")).to_contain_text("blank")

    assert [each["name"] for each in ok(agent.get(f"files/{folder}/"))["entries"]] == [
        "file10",
        "file2",
        "l\nb",
    ]
