"""MCP as models and their clients speak it."""

import base64
import json

import pytest

from tests.cluster import vault
from tests.cluster.agent import ok, refused
from tests.cluster.tools import Tools, rpc
from tests.waiting import eventually

CALL = rpc("tools/call", name="me", arguments={})


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return module_workspace(**vault.granted()).running()


@pytest.fixture
def tools(agent):
    return Tools(agent)


def command_pages(tools, **arguments):
    pages = [tools.both("exec", **arguments)]
    while "read_on" in (last := pages[-1][0]):
        assert last["next_offset"] == pages[-1][1]["next_offset"]
        pages.append(tools.both("exec_read", id=last["id"], offset=last["next_offset"], wait=5))
    return pages


def exact(pages, name):
    return b"".join(base64.b64decode(structured[f"{name}_base64"]) for _, structured in pages)


def test_output_comes_once_in_small_pages_that_add_up(tools):
    data = b"\1\xff" * 10_000 + "é🎉\n".encode() * 10_000
    script = r"import sys; sys.stdout.buffer.write(b'\1\xff' * 10_000 + 'é🎉\n'.encode() * 10_000)"

    pages = command_pages(tools, argv=["python", "-c", script])

    assert "".join(shown["output"] for shown, _ in pages) == data.decode(errors="replace")
    assert exact(pages, "output") == data
    assert not any("output_base64" in shown for shown, _ in pages)


def test_split_output_comes_once_in_small_pages_that_add_up(tools):
    pages = command_pages(
        tools, command="for i in $(seq 20); do yes | head -999; yes | head -500 >&2; done", split=True
    )

    for name, count in (("stdout", 999), ("stderr", 500)):
        assert "".join(shown[name] for shown, _ in pages) == "y\n" * 20 * count
        assert exact(pages, name) == b"y\n" * 20 * count
    assert exact(pages, "output") == b"y\n" * 20 * 1499
    assert not any("output" in shown for shown, _ in pages)


def test_a_caller_may_ask_for_a_larger_page(tools):
    assert len(tools.call("exec", command="seq 20000", max_bytes=200_000)["output"].split()) == 20_000


def test_a_long_list_has_pages_and_programs_still_get_it_whole(tools, agent):
    started = [agent.run(": " + "\1" * 200)["id"] for _ in range(24)]

    pages = tools.pages("exec_list", "skip")

    listed = [each["id"] for page in pages for each in page["sessions"]]
    assert (len(pages) > 1, set(started) <= set(listed)) == (True, True)
    assert [each["id"] for each in tools.both("exec_list")[1]["sessions"]] == listed


def test_a_jobs_output_has_pages_and_programs_still_get_it_whole(tools):
    first, structured = tools.both("executor_run", command="yes é | head -20000", wait=60)
    pages = [first]
    while "read_on" in pages[-1]:
        pages.append(tools.call("executor_job", job_id=first["job_id"], offset=pages[-1]["next_offset"]))

    assert "".join(page["output"] for page in pages) == structured["output"] == "é\n" * 20_000


def test_a_job_is_followed_listed_and_cancelled(tools):
    job = tools.call("executor_run", command="echo begun; sleep 200")["job_id"]

    eventually(lambda: tools.call("executor_job", job_id=job, offset=0, wait=20)["output"] == "begun\n")
    assert tools.call("executor_jobs")["jobs"][0]["job_id"] == job
    tools.call("executor_job_cancel", job_id=job)
    assert tools.call("executor_job", job_id=job, wait=20)["error"] == "cancelled"


def test_unused_fields_and_numbers_as_text_have_their_plain_meaning(tools):
    unused = {"argv": [], "cwd": "", "user": "", "boot_id": "", "project_id": "", "cols": 0, "timeout": ""}
    page = tools.call("exec", command="echo $A", env='{"A": 1}', wait="30", tty="false", **unused)

    assert (page["output"], page["exit_code"]) == ("1\n", 0)
    assert tools.call("exec_read", id=page["id"], offset="1")["output"] == "\n"


@pytest.mark.parametrize("arguments", ['{"project_id": ""}', "", [], None])
def test_arguments_may_be_json_text_or_empty(workspace, agent, arguments):
    result = ok(agent.post("mcp", json=rpc("tools/call", name="me", arguments=arguments)))["result"]

    assert result["structuredContent"]["project_id"] == workspace.name


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("mcp", {"Content-Type": "application/json"}),
        ("mcp", {"Content-Type": "Application/JSON; charset=utf-8", "Accept": "application/json"}),
        ("mcp", {"Content-Type": "application/json", "Accept": "text/plain"}),
        ("mcp", {"Content-Type": "application/x-www-form-urlencoded", "Accept": "*/*"}),
        ("mcp", {"Mcp-Session-Id": "from-another-server"}),
        ("mcp/", {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}),
    ],
)
def test_the_transport_is_lenient(workspace, path, headers):
    agent = workspace.agent()
    del agent.headers["Accept"]

    assert ok(agent.post(path, content=json.dumps(CALL), headers=headers))["result"]["isError"] is False


def test_a_client_that_accepts_only_events_gets_one(agent):
    reply = agent.post("mcp", json=CALL, headers={"Accept": "text/event-stream"})

    assert reply.headers["Content-Type"] == "text/event-stream"
    assert reply.text.endswith("\n\n")
    assert json.loads(reply.text.removeprefix("event: message\ndata: "))["result"]["isError"] is False


def test_the_transport_still_refuses_what_is_unsafe_or_broken(workspace, agent):
    form = {"Content-Type": "text/plain", "Origin": workspace.url.partition("/w/")[0]}
    browser = workspace.client(auth=("any", agent.key))

    refused(browser.post("mcp", content=json.dumps(CALL), headers=form), 415, "unsupported_media_type")
    refused(workspace.client().post("mcp/", json=CALL), 401, "unauthorized")
    broken = agent.post("mcp", content="{", headers={"Content-Type": "application/json"})
    assert (broken.status_code, broken.json()["error"]["code"]) == (400, -32700)
    for reply in (agent.request(method, path) for method in ("GET", "DELETE") for path in ("mcp", "mcp/")):
        assert "only POST" in refused(reply, 405, "method_not_allowed")
        assert reply.headers["Allow"] == "POST"


@pytest.mark.parametrize("method", ["POST", "GET"])
def test_a_page_whose_name_was_pointed_at_the_api_is_refused(agent, method):
    rebound = {"Host": "page.example", "Origin": "http://page.example", "Sec-Fetch-Site": "same-origin"}

    reply = agent.request(method, "mcp", json=CALL, headers=rebound)

    assert "api.mcpOrigins" in refused(reply, 403, "forbidden")


def test_restart_replaces_the_container(tools):
    before = tools.call("exec", command="touch /opt/mark")

    tools.call("restart")

    after = tools.call("exec", command="test -e /opt/mark")
    assert (after["exit_code"], after["boot_id"] != before["boot_id"]) == (1, True)
