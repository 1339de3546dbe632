import asyncio
import functools
import json
import random

import anyio
import pytest

import execbay
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.cli import as_owner
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


@pytest.fixture(scope="module")
def client(workspace):
    with execbay.Client(*workspace.credentials()) as client:
        yield client


def test_it_finds_the_workspace_in_the_environment():
    with execbay.Client() as client:
        assert client.run("hostname").output.startswith("demo-")


def test_it_follows_a_command_to_its_end(client):
    result = client.run("seq 200000; cat >&2; exit 4", stdin="é", split=True)

    assert result.stdout.split() == [str(n) for n in range(1, 200_001)]
    assert (result.stderr, result.exit_code, result.truncated) == ("é", 4, False)


def test_no_output_is_lost_however_fast_it_comes(client):
    result = client.run("head -c 30M /dev/zero")

    assert (len(result.output_bytes), result.truncated) == (30 * 2**20, False)


def test_large_input_flows_while_output_does(client):
    data = random.randbytes(12 * 2**20)

    assert client.run("cat", stdin=data).output_bytes == data
    assert client.run("head -c 3", stdin=data).output_bytes == data[:3]


def test_a_command_is_streamed_fed_and_cancelled(client):
    command = client.start("read name; echo Hello, $name; sleep 300")
    command.send("world\n")

    assert (next(command.stream()).data, command.exit_code) == (b"Hello, world\n", None)
    command.cancel()
    assert command.wait().cancelled


def test_its_options_reach_the_command(client):
    result = client.run(
        ["sh", "-c", "echo $PWD $A $USER; sleep 9"], cwd="/tmp", env={"A": "b"}, user="nobody", timeout=2
    )

    assert (result.output, result.timed_out) == ("/tmp b nobody\n", True)


def test_it_keeps_only_the_end_of_a_long_output(client):
    result = client.run("seq 200000", max_output=7)

    assert (result.output, result.truncated) == ("200000\n", True)


def test_its_errors_are_typed(client, new_workspace):
    with pytest.raises(execbay.InvalidRequestError) as refusal:
        client.run("true", cwd="/no/such")
    assert (refusal.value.status, refusal.value.code) == (422, "invalid_request")

    with execbay.Client(*new_workspace().credentials()) as doomed, pytest.raises(execbay.CommandLostError):
        doomed.run("kill 1; sleep 300")

    with (
        execbay.Client("http://127.0.0.1:9", "key", retry_seconds=0.2) as nowhere,
        pytest.raises(execbay.UnreachableError),
    ):
        nowhere.run("true")


def test_files_and_links(workspace, client):
    files = client.files
    files.write("/workspace/sdk/é #?.txt", "text", mode=0o600)
    files.move("sdk/é #?.txt", "sdk/moved")
    link = client.links.create("sdk/moved")

    assert [(each.name, each.mode) for each in files.list("sdk")] == [("moved", "600")]
    assert files.read_text("sdk/moved") == workspace.client().get(link.url).text == "text"
    client.links.revoke(link.id)
    files.delete("sdk", recursive=True)
    assert client.links.list() == []
    with pytest.raises(execbay.NotFoundError):
        files.read("sdk/moved")
    with pytest.raises(execbay.ExecbayError, match="not under /workspace"):
        files.read("../v1/me")


def test_any_file_needs_exec_and_has_the_users_rights(new_workspace, client):
    client.files.write_any("/tmp/new/folder/file", "mine", user="nobody")

    assert client.run("stat -c %U /tmp/new /tmp/new/folder/file").output.split() == ["nobody"] * 2
    assert client.files.read_any("/proc/self/comm")
    with pytest.raises(execbay.ForbiddenError):
        client.files.read_any("/etc/shadow", user="nobody")
    reader = new_workspace(plan="free", keys=[{"name": "agent", "permissions": ["files"]}]).agent()
    refused(reader.get("v1/fs", params={"path": "/etc/passwd"}), 403, "forbidden")
    refused(reader.put("v1/fs", params={"path": "/tmp/x"}, content="x"), 403, "forbidden")


def test_jobs_ssh_and_requests(client):
    assert client.jobs.run(["sh", "-c", "echo $A; exit 2"], env={"A": "b"}).output == "b\n"
    with pytest.raises(execbay.JobFailedError, match="timed_out"):
        client.jobs.run("sleep 9", timeout=0.1)
    assert client.jobs.targets().targets == []
    client.ssh.revoke(client.ssh.allow().session_id)
    assert client.ssh.list() == []
    assert client.requests.ask("executor.start").status == "already_running"
    asked = client.requests.ask("secrets.use", ref="vault://a/b", wait=0.2)
    as_owner("deny", asked.id)
    assert (asked.status, [each.status for each in client.requests.list()]) == ("pending", ["denied"])


def test_a_repeated_job_or_input_happens_once(agent):
    key, route = {"Idempotency-Key": "once"}, f"{agent.project}/executor/run"
    body = {"command": "echo ran >>runs; cat runs", "wait": 30}
    session = agent.start("cat")

    assert [ok(agent.post(route, json=body, headers=key))["output"] for _ in range(2)] == ["ran\n"] * 2
    refused(agent.post(route, json={"command": "true"}, headers=key), 409, "idempotency_conflict")
    for _ in range(2):
        ok(agent.post(f"v1/sessions/{session['id']}/input", json={"text": "typed"}, headers=key))
    ok(agent.input(session, eof=True))
    assert agent.finish(session)["output"] == "typed"


def test_events_resume_by_offset(agent):
    def events(**options):
        with agent.stream("GET", f"v1/sessions/{session['id']}/stream", **options) as response:
            assert response.headers["content-type"] == "text/event-stream"
            fields = {}
            for line in response.iter_lines():
                if line:
                    fields[line.partition(": ")[0]] = line.partition(": ")[2]
                elif "event" in fields:
                    yield fields.pop("event"), fields["id"], json.loads(fields["data"])

    session = agent.start("echo one; read go; echo two; exit 3")
    name, last, page = next(events())
    ok(agent.input(session, text="\n"))

    assert (name, last, page["output"]) == ("output", "4", "one\n")
    for options in ({"headers": {"Last-Event-ID": last}}, {"params": {"offset": 4}}):
        (_, _, page), (name, _, result) = events(**options)
        assert (page["output"], name, result["exit_code"]) == ("two\n", "end", 3)
    refused(agent.get("v1/sessions/absent/stream"), 404, "session_not_found")


def test_both_clients_make_a_workspace_and_leave_nothing():
    async def asynchronously():
        async with execbay.AsyncClient.create({"image": BUSYBOX}) as made:
            await made.files.write("a", "async")
            results = await asyncio.gather(*(made.run("cat a") for _ in range(3)))
            return made.name, [result.output for result in results]

    name, outputs = asyncio.run(asynchronously())
    with execbay.Client.create({"plan": "solo"}) as made, pytest.raises(execbay.ExecutorOffError):
        made.run("true")
    with (
        pytest.raises(execbay.ExecbayError, match="gold"),
        execbay.Client.create({"plan": "gold"}, name="sdk-gold"),
    ):
        pass
    with pytest.raises(execbay.ExecbayError, match="imgae"), execbay.Client.create({"imgae": "x"}):
        pass

    assert outputs == ["async"] * 3
    selector = f"execbay.dev/workspace in ({name}, {made.name}, sdk-gold)"
    eventually(lambda: cluster.items("executors,pvc,pods", selector) == [], every=0.3)


@pytest.mark.parametrize("library", ["asyncio", "anyio"])
async def test_a_cancelled_run_takes_its_command_along(workspace, agent, library):
    async def until_it_runs():
        await asyncio.to_thread(eventually, lambda: agent.count("sleep 391"))

    async with execbay.AsyncClient(*workspace.credentials()) as client:
        # Its input is sent only once the client has the command's handle.
        run = functools.partial(client.run, "read line; sleep 391", stdin=b"\n")
        if library == "asyncio":
            task = asyncio.create_task(run())
            await until_it_runs()
            task.cancel()
            await asyncio.wait([task])
        else:
            async with anyio.create_task_group() as group:
                group.start_soon(run)
                await until_it_runs()
                group.cancel_scope.cancel()
    await asyncio.to_thread(eventually, lambda: not agent.count("sleep 391"))


def test_a_result_is_never_empty_in_silence(client):
    command = client.start("echo a")

    assert command.wait().output == command.wait().output == "a\n"
    with pytest.raises(execbay.ExecbayError, match="split=True"):
        _ = command.wait().stderr
    assert client.run("true", split=True).stderr == ""


def test_mistakes_are_named_at_once(client, tmp_path):
    for url, key, named in (("host/w/a/b", "key", "http://"), ("http://host", "é", "character")):
        with pytest.raises(execbay.ExecbayError, match=named):
            execbay.Client(url, key)
    client.files.write("small", "a")
    with pytest.raises(execbay.ExecbayError, match="is a folder"):
        client.files.download("small", tmp_path)
