"""One click does one thing, in Chromium, whatever moves or opens under the pointer."""

import json
import secrets

import pytest
from playwright.sync_api import expect

from execbay_crds.records import ENTRY, config_map_name
from tests.cluster import kubectl as cluster
from tests.cluster import vault
from tests.cluster.agent import ok
from tests.cluster.browser import opened_page
from tests.cluster.cli import set_password
from tests.cluster.file_browser import PASSWORD, choice, opened_files, press
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

OWNER = "the owner's own"

# Presses whatever is at a place as soon as the page has changed, as a hand that is already on its way does.
CLICK_AT_THE_NEXT_CHANGE = """([selector, x, y]) => {
  const parent = document.querySelector(selector).parentElement;
  const before = parent.querySelector(selector).textContent;
  const observer = new MutationObserver(() => {
    if (parent.querySelector(selector).textContent === before) return;
    observer.disconnect();
    document.elementFromPoint(x, y).click();
    window.hasClicked = true;
  });
  observer.observe(parent, { childList: true, subtree: true });
}"""


@pytest.fixture(scope="module")
def workspace(module_workspace):
    keys = [{"name": name, "permissions": ["exec", "files", "links"]} for name in ("agent", "second")]
    workspace = module_workspace(image=BUSYBOX, keys=keys).running()
    set_password(workspace, OWNER, "--owner")
    set_password(workspace, PASSWORD)
    return workspace


@pytest.fixture
def folder(agent):
    name = f"project-{secrets.token_hex(2)}"
    for path in ("precious/data", "notes.txt"):
        ok(agent.put(f"files/{name}/{path}", content="old"))
    return name


@pytest.fixture
def files(workspace, folder):
    with opened_files(workspace, f"?path={folder}") as page:
        yield page


@pytest.fixture
def console(workspace):
    with opened_page(f"{workspace.url}/console") as page:
        page.set_viewport_size({"width": 1280, "height": 1600})
        page.get_by_label("Owner password").fill(OWNER)
        page.keyboard.press("Enter")
        page.get_by_label("Inbox").wait_for()
        page.wait_for_load_state()
        yield page


def upload_over_the_notes(page):
    with page.expect_response(lambda response: response.request.method == "HEAD"):
        page.locator("#chosen").set_input_files({"name": "notes.txt", "mimeType": "", "buffer": b"new"})


def middle(button):
    button.hover()
    box = button.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def double_click(page, button, between):
    """The second half comes once the first has had its effect, and what is there then takes clicks."""
    page.mouse.move(*middle(button))
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        if count == 1:
            between()
            page.wait_for_function("() => !document.getAnimations().length")


def posts_of(page):
    """What the page sends from now on, noted before it leaves."""
    page.evaluate("""() => {
      const send = window.fetch;
      window.posts = [];
      window.fetch = (url, options) => (options?.method === "POST" && posts.push(url), send(url, options));
    }""")
    return lambda: page.evaluate("posts")


def test_a_question_that_arrives_during_a_deletion_waits_and_has_its_own_answer(files, agent, folder):
    press(files, "precious", "Delete")
    upload_over_the_notes(files)

    expect(choice(files, "Cancel")).to_be_focused()
    expect(files.get_by_role("dialog")).to_contain_text("Delete precious?")
    choice(files, "Cancel").click()
    expect(files.get_by_role("dialog")).to_contain_text("Replace notes.txt?")
    expect(choice(files, "Cancel")).to_be_focused()
    choice(files, "Replace").click()

    eventually(lambda: agent.get(f"files/{folder}/notes.txt").text == "new")
    assert agent.get(f"files/{folder}/precious/data").text == "old"


def test_a_question_that_arrives_over_a_new_link_neither_hides_nor_revokes_it(files, agent, folder):
    press(files, "notes.txt", "Share")
    choice(files, "Make a link").click()
    url = files.get_by_role("dialog").get_by_role("textbox", name="Link").input_value()
    upload_over_the_notes(files)

    expect(files.get_by_role("dialog")).to_contain_text("Your link")
    files.keyboard.press("Escape")
    choice(files, "Cancel").click()

    expect(files.get_by_role("dialog")).to_be_hidden()
    assert agent.get(url).text == "old"


def test_a_question_that_arrives_while_a_folder_is_chosen_waits(files, agent, folder):
    press(files, "notes.txt", "Move")
    upload_over_the_notes(files)

    choice(files, "precious").click()
    expect(files.get_by_role("dialog")).to_contain_text("Move notes.txt")
    choice(files, "Cancel").click()
    expect(files.get_by_role("dialog")).to_contain_text("Replace notes.txt?")
    assert agent.get(f"files/{folder}/notes.txt").text == "old"
    choice(files, "Cancel").click()


def test_a_double_click_answers_one_question(files, agent, folder):
    press(files, "precious", "Delete")
    upload_over_the_notes(files)

    double_click(files, choice(files, "Delete"), lambda: expect(choice(files, "Replace")).to_be_visible())

    expect(choice(files, "Replace")).to_be_visible()
    eventually(lambda: agent.head(f"files/{folder}/precious/data").status_code == 404)
    assert agent.get(f"files/{folder}/notes.txt").text == "old"


def test_a_double_click_approves_one_request(console, workspace, agent):
    agents = [agent, workspace.agent("second")]
    asked = [ok(each.ask("executor.run"))["id"] for each in agents]
    buttons, posts = console.get_by_role("button", name="Approve"), posts_of(console)
    expect(buttons).to_have_count(2)

    double_click(console, buttons.first, lambda: buttons.nth(1).wait_for(state="detached"))

    assert len(posts()) == 1
    states = [each.requests()[name] for each, name in zip(agents, asked, strict=True)]
    assert sorted(states) == ["approved", "pending"]


def test_a_double_click_forgets_one_pin(console, workspace, tmp_path):
    key = " ".join(vault.new_key(tmp_path).with_suffix(".pub").read_text().split()[:2])
    pins = {f"{host}.test:22": {"key": key, "pinnedAt": "2025-01-01T00:00:00Z"} for host in "ab"}
    metadata = {"name": config_map_name(workspace.name), "labels": {"execbay.dev/workspace": workspace.name}}
    data = {ENTRY: json.dumps({"pins": pins})}
    cluster.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    console.goto(f"{workspace.url}/console/targets")
    buttons, posts = console.get_by_role("button", name="Forget"), posts_of(console)
    expect(buttons).to_have_count(2)

    double_click(console, buttons.first, lambda: buttons.nth(1).wait_for(state="detached"))

    assert len(posts()) == 1
    expect(console.get_by_label("Pinned host keys")).to_contain_text("b.test:22")


def test_a_button_that_has_just_moved_under_the_pointer_takes_no_click(console, agent, folder):
    links = [ok(agent.post("v1/links", json={"path": f"{folder}/notes.txt"})) for _ in range(2)]
    ours = console.locator(", ".join(f'[data-post*="{link["id"]}"]' for link in links))
    expect(ours).to_have_count(2)
    upper = next(link for link in links if link["id"] in ours.first.get_attribute("data-post"))
    posts = posts_of(console)
    console.evaluate(CLICK_AT_THE_NEXT_CHANGE, ["#links", *middle(ours.first)])

    agent.delete(f"v1/links/{upper['id']}").raise_for_status()
    console.wait_for_function("() => window.hasClicked")

    assert posts() == []
    ours.click()
    expect(ours).to_have_count(0)


def test_a_button_takes_no_click_before_its_script_has_run(console):
    held, button = [], console.get_by_role("button", name="Suspend")
    console.route("**/console.js", lambda route: held.append(route))

    with console.expect_request("**/console.js"):
        console.reload(wait_until="commit")

    expect(button).to_have_css("pointer-events", "none")
    eventually(lambda: button.is_visible() and held)[0].continue_()
    button.click()
    console.get_by_role("dialog").wait_for()
