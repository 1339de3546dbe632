"""The file tools, in an image that has next to nothing, with a key that may only reach files."""

import base64
import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.agent import ok
from tests.cluster.tools import Tools
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

PNG = b"\x89PNG\r\n\x1a\n"


@pytest.fixture(scope="module")
def workspace(module_workspace):
    keys = [{"name": "agent"}, *({"name": name, "permissions": [name]} for name in ("files", "exec"))]
    return module_workspace(image=BUSYBOX, keys=keys).running()


@pytest.fixture(scope="module")
def tools(workspace):
    return Tools(workspace.agent("files"))


@pytest.fixture
def folder(agent):
    name = secrets.token_hex(4)
    ok(agent.put(f"files/{name}/"))
    return name


def test_a_file_and_a_folder_come_in_small_pages(tools, agent, folder):
    text = '\1"é🎉' * 10_000
    ok(agent.put(f"files/{folder}/text", content=text))
    ok(agent.put(f"files/{folder}/bytes", content=(data := b"\xff" * 100_000)))
    agent.sh("touch $(seq 1000 1400)", cwd=folder)

    assert (
        "".join(page["content"] for page in tools.pages("file_read", "offset", path=f"{folder}/text")) == text
    )
    pages = tools.pages("file_read", "offset", path=f"{folder}/bytes")
    assert b"".join(base64.b64decode(page["content"]) for page in pages) == data
    names = [
        each["name"] for page in tools.pages("file_list", "cursor", path=folder) for each in page["entries"]
    ]
    assert names == [*map(str, range(1000, 1401)), "bytes", "text"]


def test_a_range_of_lines_is_read_from_anywhere_in_a_large_file(tools, agent, folder):
    agent.sh("seq 1000000 >numbers", cwd=folder)
    path = f"{folder}/numbers"

    pages = tools.pages("file_read", "offset", path=path, start_line=900_000, end_line=910_000)

    for page in pages:
        assert page["content"] == "".join(f"{n}\n" for n in range(page["start_line"], page["end_line"] + 1))
    assert "".join(page["content"] for page in pages).split() == list(map(str, range(900_000, 910_001)))
    assert tools.call("file_read", path=path, end_line=2)["content"] == "1\n2\n"
    assert (
        tools.call("file_read", path=path, start_line=1_000_000, end_line=2_000_000)["content"] == "1000000\n"
    )
    assert "ends before" in tools.call("file_read", path=path, start_line=1_000_001)["message"]
    tools.refused("file_read", "invalid_request", path=path, start_line=3, end_line=2)


def test_a_line_longer_than_a_page_is_read_on(tools, agent, folder):
    ok(agent.put(f"files/{folder}/long", content=f"a\n{'é' * 40_000}\nz"))

    pages = tools.pages("file_read", "offset", path=f"{folder}/long", start_line=2, end_line=2)

    assert "".join(page["content"] for page in pages) == "é" * 40_000 + "\n"


def test_an_image_is_image_content_unless_it_is_too_large(tools, agent, folder):
    ok(agent.put(f"files/{folder}/plot", content=(image := PNG + secrets.token_bytes(400_000))))
    ok(agent.put(f"files/{folder}/huge.png", content=PNG + bytes(3 * 2**20)))
    ok(agent.put(f"files/{folder}/fake.png", content="text"))

    result = tools.result("file_read", path=f"{folder}/plot")

    text, shown = result["content"]
    assert (shown["type"], shown["mimeType"], base64.b64decode(shown["data"])) == (
        "image",
        "image/png",
        image,
    )
    page = result["structuredContent"]
    assert base64.b64decode(page["content"]) == image[: page["next_offset"]]
    assert page["content"][:20] not in text["text"]
    (only,) = tools.result("file_read", path=f"{folder}/huge.png")["content"]
    assert "3 MiB" in only["text"]
    assert tools.call("file_read", path=f"{folder}/fake.png")["content"] == "text"


def test_an_edit_keeps_the_rest_of_the_file_and_its_mode_and_owner(tools, agent, folder):
    path = f"{folder}/run.bat"
    ok(agent.put(f"files/{path}", content=b"\xef\xbb\xbfone\r\ntwo\r\ntwo"))
    agent.sh(f"chown 12:34 {path}; chmod 750 {path}")

    tools.refused("file_edit", "text_ambiguous", path=path, old_text="two", new_text="2")
    tools.call("file_edit", path=path, old_text="one\ntwo", new_text="1\n2\ntwo")
    edited = tools.call("file_edit", path=path, old_text="two", new_text="", replace_all="true")

    assert (edited["replacements"], agent.get(f"files/{path}").content) == (2, b"\xef\xbb\xbf1\r\n2\r\n\r\n")
    assert agent.sh(f"stat -c '%a %u:%g' {path}") == "750 12:34"


def test_edits_of_one_file_at_once_all_count(tools, agent, folder):
    ok(agent.put(f"files/{folder}/list", content="abcdefgh"))

    def edit(letter):
        return tools.call("file_edit", path=f"{folder}/list", old_text=letter, new_text=letter.upper())

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(edit, "abcdefgh"))

    assert agent.get(f"files/{folder}/list").text == "ABCDEFGH"


def test_what_cannot_be_edited_is_named(tools, agent, folder):
    agent.sh("seq 1000000 >large; ln -s large link", cwd=folder)
    codes = {
        "large": "file_too_large",
        "link": "symlink_refused",
        "none": "file_not_found",
        "": "is_a_folder",
    }

    for name, code in codes.items():
        tools.refused("file_edit", code, path=f"{folder}/{name}", old_text="a", new_text="b")


def test_the_file_tools_need_the_permission(workspace):
    tools = Tools(workspace.agent("exec"))

    tools.refused("file_search", "forbidden", pattern="a")
    tools.refused("file_edit", "forbidden", path="a", old_text="a", new_text="b")


def test_a_search_has_small_pages_that_miss_and_repeat_nothing(tools, agent, folder):
    agent.sh("mkdir a; for f in a/x a.y b; do seq 400 | sed 's/$/ Needle/' >$f; done", cwd=folder)

    for limit in (1000, 400):
        pages = tools.pages(
            "file_search", "cursor", pattern="needle$", path=folder, ignore_case=True, limit=limit
        )

        assert [each for page in pages for each in page["matches"]] == [
            {"path": f"{folder}/{name}", "line": line, "text": f"{line} Needle"}
            for name in ("a/x", "a.y", "b")
            for line in range(1, 401)
        ]


def test_a_slow_pattern_holds_nothing_up_and_leaves_no_process(tools, agent, folder):
    def searchers():
        return agent.sh(
            "grep -l 'execbay_executo[r].$' /proc/[0-9]*/cmdline | grep -v /proc/1/; true"
        ).split()

    ok(agent.put(f"files/{folder}/slow", content="a" * 100))
    reading = agent.start("cat")
    with ThreadPoolExecutor(1) as pool:
        search = pool.submit(
            tools.refused, "file_search", "invalid_request", pattern="(a+)+b", path=f"{folder}/slow"
        )
        eventually(searchers)
        ok(agent.input(reading, eof=True))
        assert (agent.finish(reading)["exit_code"], search.done()) == (0, False)
        assert "too slow" in search.result()
    eventually(lambda: not searchers())


def test_searching_and_editing_work_while_the_executor_is_off(new_workspace):
    workspace = new_workspace(plan="solo", image=BUSYBOX)
    tools = Tools(agent := workspace.agent())
    tools.call("file_write", path="notes", content="old (text)")

    tools.call("file_edit", path="notes", old_text="old", new_text="new")

    found = tools.call("file_search", pattern="new (", literal=True)
    assert found["matches"] == [{"path": "notes", "line": 1, "text": "new (text)"}]
    assert agent.executor()["state"] == "stopped"
