"""How the SDK and the command start, leave and find commands."""

import asyncio
import contextlib
import json
import os
import pty
import signal
import subprocess

import httpx
import pytest

import execbay
from execbay.adapters.deepagents import ExecbayBackend
from execbay.adapters.inspect import ExecbaySandbox
from tests.cluster import cli
from tests.cluster import kubectl as cluster
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

FLOOD = "head -c 6M /dev/zero"
FLOOD_BYTES = 6 * 2**20
# With a pipe for its input, rg searches that instead of the folder.
SEARCH = "mkdir -p haystack; cd haystack; echo needle >file; test ! -p /dev/stdin && rg needle"
FOUND = "file:needle\n"


@pytest.fixture(scope="module")
def client(workspace):
    with execbay.Client(*workspace.credentials()) as client:
        yield client


@pytest.fixture(scope="module")
def env(workspace):
    url, key = workspace.credentials()
    return {"PATH": os.environ["PATH"], "EXECBAY_URL": url, "EXECBAY_KEY": key}


def state(client, command):
    """By the list, which is no reading of its output."""
    return next(each for each in client.commands() if each.id == command.id)


async def test_no_input_is_no_pipe_in_the_sdk_and_the_adapters(workspace, client):
    assert [client.run(SEARCH, **given).output for given in ({}, {"stdin": b""})] == [FOUND] * 2
    assert client.start(SEARCH, stdin="").wait().output == FOUND
    assert ExecbayBackend(client).execute(SEARCH).output == FOUND
    async with execbay.AsyncClient(*workspace.credentials()) as other:
        assert (await ExecbaySandbox(other).exec(["sh", "-c", SEARCH])).stdout == FOUND


@pytest.mark.parametrize("given", ["true | {}", "{} </dev/null", "{} <&-", "{} 0>/dev/null", "{}"])
def test_no_input_is_no_pipe_in_the_command(env, given):
    ours, terminal = pty.openpty()
    line = given.format('execbay exec -- "$0"')
    with open(ours, "rb"), open(terminal, "rb"):
        output = subprocess.check_output(["sh", "-c", line, SEARCH], stdin=terminal, env=env, timeout=90)

    assert output.decode() == FOUND


def test_input_that_is_late_or_typed_still_arrives(env):
    ours, terminal = pty.openpty()
    with open(ours, "wb", 0) as keyboard, open(terminal, "rb"):
        for flags, stdin in (([], subprocess.PIPE), (["-i"], terminal)):
            argv = ["execbay", "exec", *flags, "--", "echo up; head -1"]
            with subprocess.Popen(argv, stdin=stdin, stdout=subprocess.PIPE, env=env, bufsize=0) as process:
                assert process.stdout.readline() == b"up\n"
                (process.stdin or keyboard).write(b"late\n")
                assert process.stdout.read() == b"late\n"


def test_a_command_says_that_it_waits_for_input(client):
    command = client.start(["cat"])

    eventually(lambda: command.status().waiting_for_input)
    assert command.waiting_for_input
    assert (command.wait(b"a").output, command.waiting_for_input) == ("a", False)


async def test_every_client_shows_a_notice(workspace, client, env):
    script = "sleep 300 &"

    assert "setsid" in client.run(script).notice
    assert client.run("true").notice is None
    assert "setsid" in cli.execbay("exec", "--", script, env=env).stderr
    assert "setsid" in json.loads(cli.execbay("exec", "--json", "--", script, env=env).stdout)["notice"]
    assert "setsid" in ExecbayBackend(client).execute(script).output
    async with execbay.AsyncClient(*workspace.credentials()) as other:
        assert "setsid" in (await ExecbaySandbox(other).exec(["bash", "-c", script])).stderr


def test_a_command_runs_on_without_a_reader_and_waits_for_a_slow_one(client):
    slow, lossless = client.start(FLOOD), client.start(FLOOD, lossless=True)
    chunks = slow.stream()
    received = len(next(chunks).data)
    left = client.start(f"echo up; read go; {FLOOD}")
    next(left.stream())
    left.send("\n")
    unread = client.start(FLOOD)

    # These two started last, so the first two have waited for longer than it takes to give up on a reader.
    eventually(
        lambda: [state(client, each).state for each in (left, unread)] == ["exited"] * 2, 60, every=0.3
    )

    assert unread.wait().truncated
    assert received + sum(len(chunk.data) for chunk in chunks) == FLOOD_BYTES
    assert len(lossless.wait().output_bytes) == FLOOD_BYTES


async def test_a_reader_that_closes_its_client_holds_nothing_back(workspace, client):
    async with execbay.AsyncClient(*workspace.credentials()) as reader:
        command = await reader.start(f"echo up; {FLOOD}")
        chunks = command.stream()
        await anext(chunks)

    await asyncio.to_thread(eventually, lambda: state(client, command).state == "exited", 60, 0.3)
    await chunks.aclose()


def test_another_client_attaches_by_the_id(workspace, client):
    started = client.start("echo one; read word; echo $word >&2; exit 3", split=True)
    eventually(lambda: started.status().available_offset)

    with execbay.Client(*workspace.credentials()) as other:
        result = other.attach(started.id).wait(b"two\n")
        assert (result.stdout, result.stderr, result.exit_code) == ("one\n", "two\n", 3)
        assert other.attach(started.id, offset=4).wait().output == "two\n"
        for wrong in ("absent", "../me"):
            with pytest.raises(execbay.NotFoundError):
                other.attach(wrong)


def test_the_command_detaches_attaches_and_cancels(env):
    def listed():
        return {each["id"]: each["state"] for each in json.loads(cli.execbay("ps", "--json", env=env).stdout)}

    handle = cli.execbay("exec", "-d", "--", "echo up; sleep 300", env=env).stdout.strip()
    with subprocess.Popen(["execbay", "attach", handle], stdout=subprocess.PIPE, env=env) as process:
        assert process.stdout.readline() == b"up\n"
        process.send_signal(signal.SIGINT)
    assert (process.returncode, listed()[handle]) == (130, "running")

    assert json.loads(cli.execbay("cancel", "--json", handle, env=env).stdout)["cancelled"]
    again = cli.execbay("attach", handle, env=env)
    assert (again.stdout, again.returncode) == ("up\n", 143)


@contextlib.asynccontextmanager
async def proxy_that_keeps_a_reply(url):
    """Passes everything on but the answer to a command's start."""
    place = httpx.URL(url)

    async def serve(reader, writer):
        far_reader, far_writer = await asyncio.open_connection(place.host, place.port)
        is_muted = False

        async def answers():
            while data := await far_reader.read(2**16):
                if not is_muted:
                    writer.write(data)

        answering = asyncio.create_task(answers())
        while data := await reader.read(2**16):
            is_muted = is_muted or data.startswith(b"POST ")
            far_writer.write(data)
        answering.cancel()
        for each in (writer, far_writer):
            each.close()

    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        yield str(place.copy_with(port=server.sockets[0].getsockname()[1]))


async def test_a_run_that_is_cancelled_before_its_first_reply_takes_its_command_along(workspace, agent):
    url, key = workspace.credentials()
    async with proxy_that_keeps_a_reply(url) as proxy, execbay.AsyncClient(proxy, key) as client:
        task = asyncio.create_task(client.run(["sleep", "392"]))
        await asyncio.to_thread(eventually, lambda: agent.count("sleep 392"))
        task.cancel()
        await asyncio.wait([task])

    await asyncio.to_thread(eventually, lambda: not agent.count("sleep 392"))


def test_ctrl_c_in_a_cold_start_runs_nothing_and_a_restart_keeps_files(new_workspace):
    workspace = new_workspace(
        image=BUSYBOX, plan="solo", start="OnDemand", setup="until test -e go; do sleep 0.1; done"
    )
    url, key = workspace.credentials()
    env = {"PATH": os.environ["PATH"], "EXECBAY_URL": url, "EXECBAY_KEY": key}
    with subprocess.Popen(
        ["execbay", "exec", "--", "touch ran"], stdin=subprocess.DEVNULL, env=env
    ) as process:
        # Only the call that waits can have asked for a pod.
        eventually(lambda: workspace.children("pods"), 60, every=0.2)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    pod = workspace.pod()["metadata"]["name"]
    eventually(lambda: cluster.attempt("exec", pod, "--", "touch", "/workspace/go").returncode == 0, 90, 0.3)

    with execbay.Client(url, key) as client:
        assert client.run("touch /gone; ls").output == "go\n"
        (before,) = client.commands()

        assert client.restart().boot_id != before.boot_id
        assert client.run("ls; ls /gone 2>/dev/null").output == "go\n"
        restarted = json.loads(cli.execbay("restart", "--json", env=env).stdout)
        assert client.start("true").status().boot_id == restarted["boot_id"]
