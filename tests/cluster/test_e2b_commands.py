"""`commands` and `pty` of E2B's Python SDK, sync and async."""

import base64
import contextlib
import hashlib
import secrets
import time

import pytest
from e2b import (
    AuthenticationException,
    CommandExitException,
    InvalidArgumentException,
    NotFoundException,
    PtySize,
    RateLimitException,
    SandboxException,
    SandboxNotRunningException,
    TimeoutException,
)

from execbay_crds import keys
from tests.cluster import accounts, e2b_clients
from tests.cluster import kubectl as cluster
from tests.cluster.e2b_inside import both_sdks, create, daemon_of, envelope, is_async, stream_input, streamed
from tests.cluster.workspaces import BUSYBOX, Workspace
from tests.waiting import eventually

START = "/process.Process/Start"
NO_SUCH_PID = 4_000_000


@pytest.fixture(scope="module")
def account():
    with e2b_clients.new_account() as account:
        yield account


@pytest.fixture(scope="module")
def sdks(account):
    with both_sdks(e2b_clients.options(account), envs={"GIVEN": "at the start", "BOTH": "early"}) as sdks:
        yield sdks


@pytest.fixture
def box(sdks):
    yield (box := sdks["sync"])
    for each in box.commands.list():
        box.commands.kill(each.pid)
    eventually(lambda: not box.commands.list())


@pytest.fixture(params=["sync", "async"])
def sandbox(request, sdks, box):
    return sdks[request.param]


@pytest.fixture
def daemon(box):
    with daemon_of(box) as client:
        yield client


def workspace_of(account):
    (name,) = account.workspaces()
    return Workspace(name)


def own_door(account):
    return account.at(workspace_of(account).name)


def sleeper():
    """A command line that no other has."""
    return f"sleep {10**6 + secrets.randbelow(10**6)}"


def runs(sandbox, line):
    return line in sandbox.commands.run("cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' '").stdout


def start(command, **more):
    return envelope({"process": {"cmd": "/bin/sh", "args": ["-c", command]}, **more})


class Screen:
    """What a terminal has shown. The sync SDK is read by iterating, and the async one calls back."""

    def __init__(self, sandbox, opening, *arguments, **options):
        self.shown = bytearray()
        self._sandbox = sandbox
        callback = {"on_data": self.shown.extend} if is_async(sandbox) else {}
        self.handle = opening(*arguments, **callback, **options)
        self._events = None if is_async(sandbox) else iter(self.handle)

    def type(self, text):
        self._sandbox.pty.send_stdin(self.handle.pid, text.encode())

    def expect(self, text):
        while self._events and text.encode() not in self.shown:
            self.shown += next(self._events)[2]
        eventually(lambda: text.encode() in self.shown)

    def wait(self):
        return self.handle.wait() if is_async(self._sandbox) else self.handle.wait(on_pty=self.shown.extend)


def test_a_command_gives_its_two_outputs_apart(sandbox):
    out, err = [], []

    result = sandbox.commands.run("echo é; echo no >&2; echo b", on_stdout=out.append, on_stderr=err.append)

    assert (result.stdout, result.stderr, result.exit_code, result.error) == ("é\nb\n", "no\n", 0, None)
    assert ("".join(out), "".join(err)) == ("é\nb\n", "no\n")


def test_a_failure_raises_with_its_code_and_output(sandbox):
    with pytest.raises(CommandExitException) as caught:
        sandbox.commands.run("echo out; echo err >&2; exit 137")

    failure = caught.value
    assert (failure.exit_code, failure.stdout, failure.stderr) == (137, "out\n", "err\n")
    assert failure.error == "exit status 137"


def test_it_runs_as_user_at_home_in_a_login_shell(sandbox):
    script = "id -un; pwd; echo $HOME; shopt -q login_shell && echo login; sudo id -un; echo $E2B_SANDBOX_ID"

    assert sandbox.commands.run(script).stdout.split() == [
        *("user", "/home/user", "/home/user", "login", "root"),
        sandbox.sandbox_id,
    ]
    assert sandbox.commands.run("id -un; pwd", user="root").stdout == "root\n/root\n"
    assert sandbox.commands.run("id -un; pwd", user="nobody").stdout == "nobody\n/\n"


def test_the_login_shell_keeps_a_given_path(box):
    given = "/opt/mine:/usr/bin:/bin"

    for user, home in (("user", "/home/user"), ("root", "/root")):
        path = box.commands.run("echo $PATH", envs={"PATH": given}, user=user).stdout.strip()
        assert path.replace(f"{home}/.local/bin:", "") == given
    assert "." not in box.commands.run("env -i /bin/bash -lc 'echo $PATH'").stdout.strip().split(":")


def test_the_user_installs_a_program_with_npm(box):
    box.files.write("greet/package.json", '{"name": "greet", "version": "1.0.0", "bin": {"greet": "a.js"}}')
    box.files.write("greet/a.js", "#!/usr/bin/env node\nconsole.log('hello')")

    box.commands.run("npm install -g --offline --no-audit --no-update-notifier ./greet", timeout=180)

    assert box.commands.run("greet; sudo npm prefix -g").stdout == "hello\n/usr/local\n"


def test_the_options_of_a_command(sandbox):
    run = sandbox.commands.run
    run("mkdir -p below")

    assert (
        run("echo $GIVEN, $BOTH", envs={"BOTH": "late"}, request_timeout=30).stdout == "at the start, late\n"
    )
    assert [run("pwd", cwd=each).stdout.strip() for each in ("/tmp", "below", "~/below", "~")] == [
        *("/tmp", "/home/user/below", "/home/user/below", "/home/user")
    ]
    assert run("print(6 * 7)", shell=["python3", "-c"], timeout=0).stdout == "42\n"
    assert run("cat").stdout == ""
    seen = []
    assert (run("echo a", retain_output=False, on_stdout=seen.append).stdout, seen) == (None, ["a\n"])


@pytest.mark.parametrize(
    ("options", "exception", "words"),
    [
        ({"cwd": "/nowhere"}, InvalidArgumentException, "/nowhere"),
        ({"user": "stranger"}, AuthenticationException, "stranger"),
        ({"shell": ["/bin/none", "-c"]}, InvalidArgumentException, "/bin/none"),
        ({"envs": {"A=B": "c"}}, InvalidArgumentException, "envs"),
        ({"envs": {"A": "b" * 2**17}}, InvalidArgumentException, "128 KiB"),
    ],
    ids=["cwd", "user", "shell", "name", "value"],
)
def test_what_cannot_start_says_why(sandbox, options, exception, words):
    with pytest.raises(exception, match=words):
        sandbox.commands.run("true", **options)


def test_a_large_output_arrives_whole(sandbox):
    result = sandbox.commands.run("seq 1500000; seq 5000 >&2")

    assert result.stdout == "".join(f"{each}\n" for each in range(1, 1500001))
    assert result.stderr == "".join(f"{each}\n" for each in range(1, 5001))


def test_a_time_out_raises_and_kills_all_that_the_command_started(sandbox):
    child = sleeper()

    with pytest.raises(TimeoutException):
        sandbox.commands.run(f"setsid {child} & wait", timeout=1)

    eventually(lambda: not runs(sandbox, child))


def test_the_time_out_holds_after_a_disconnect(box):
    box.commands.run(child := sleeper(), background=True, timeout=2).disconnect()

    eventually(lambda: not runs(box, child))


def test_a_process_in_the_background_outlives_its_command_on_this_door_only(account, box):
    ours, theirs = sleeper(), sleeper()
    box.commands.run(f"(sleep 0.3; echo late; exec {ours}) &")
    own_door(account).run(f"{theirs} &")

    # Leftovers are ended in the order of their commands' ends.
    eventually(lambda: not runs(box, theirs))
    assert runs(box, ours)


def test_a_background_command_is_listed_and_killed(sandbox):
    line = sleeper()
    handle = sandbox.commands.run(line, background=True, envs={"A": "b"}, cwd="/tmp")

    (listed,) = sandbox.commands.list(request_timeout=30)
    assert (listed.pid, listed.cmd, listed.args) == (handle.pid, "/bin/bash", ["-l", "-c", line])
    assert (listed.envs, listed.cwd, listed.tag) == ({"A": "b"}, "/tmp", None)
    eventually(lambda: sandbox.commands.run(f"tr '\\0' ' ' </proc/{handle.pid}/cmdline").stdout == f"{line} ")

    assert handle.kill() is True
    with pytest.raises(CommandExitException) as caught:
        handle.wait()
    assert (caught.value.exit_code, caught.value.error) == (-1, "signal: killed")
    assert sandbox.commands.list() == []
    assert sandbox.commands.kill(handle.pid, request_timeout=30) is False


def test_input_goes_in_each_way_and_is_closed(sandbox):
    commands, large = sandbox.commands, secrets.token_bytes(5 * 2**19)
    handle = commands.run("sha256sum", background=True, stdin=True)

    handle.send_stdin("é")
    commands.send_stdin(handle.pid, large, request_timeout=60)
    stream_input(sandbox, commands, handle.pid, ["a", b"\xff", "", "c"])
    handle.close_stdin()

    assert handle.wait().stdout.split()[0] == hashlib.sha256("é".encode() + large + b"a\xffc").hexdigest()


def test_input_needs_an_open_input(sandbox):
    never = sandbox.commands.run(sleeper(), background=True)
    closed = sandbox.commands.run(sleeper(), background=True, stdin=True)
    sandbox.commands.close_stdin(closed.pid, request_timeout=30)

    for handle in (never, closed):
        with pytest.raises(SandboxException, match="stdin=True"):
            handle.send_stdin("a")
        handle.disconnect()


def test_input_that_is_not_read_waits_and_is_not_hoarded(box):
    handle = box.commands.run(sleeper(), background=True, stdin=True)
    handle.send_stdin(bytes(5 * 2**19))

    with pytest.raises(TimeoutException):
        box.commands.send_stdin(handle.pid, bytes(5 * 2**19), request_timeout=2)
    handle.disconnect()


def test_a_process_that_is_not_there(sandbox):
    commands, pty = sandbox.commands, sandbox.pty

    assert (commands.kill(NO_SUCH_PID), pty.kill(NO_SUCH_PID), commands.kill(1)) == (False, False, False)
    for call in (
        lambda: commands.connect(NO_SUCH_PID),
        lambda: commands.send_stdin(NO_SUCH_PID, "a"),
        lambda: stream_input(sandbox, commands, NO_SUCH_PID, ["a"]),
        lambda: commands.close_stdin(NO_SUCH_PID),
        lambda: Screen(sandbox, pty.connect, NO_SUCH_PID),
        lambda: pty.send_stdin(NO_SUCH_PID, b"a"),
        lambda: pty.resize(NO_SUCH_PID, PtySize(rows=1, cols=1)),
    ):
        with pytest.raises(NotFoundException):
            call()


def test_connecting_again_gives_what_comes_from_then_on(sandbox):
    mark = f"/tmp/{secrets.token_hex(4)}"
    first = sandbox.commands.run(f"echo early; touch {mark}; read a; echo $a", background=True, stdin=True)
    first.disconnect()
    eventually(lambda: sandbox.files.exists(mark))

    one, two = (sandbox.commands.connect(first.pid, timeout=60, request_timeout=30) for _ in range(2))
    quiet = sandbox.commands.connect(first.pid, retain_output=False)
    one.send_stdin("late\n")

    assert (one.pid, one.wait().stdout, two.wait().stdout) == (first.pid, "late\n", "late\n")
    assert quiet.wait().stdout is None


def test_the_time_out_of_a_connection_leaves_the_process(sandbox):
    handle = sandbox.commands.run(sleeper(), background=True, timeout=0)

    with pytest.raises(TimeoutException):
        sandbox.commands.connect(handle.pid, timeout=0.5).wait()

    assert [each.pid for each in sandbox.commands.list()] == [handle.pid]
    handle.disconnect()


def test_a_handle_shows_its_output_as_it_comes(sdks, box):
    script = "echo a; read _; echo b >&2; exit 3"
    handle, errors = box.commands.run(script, background=True, stdin=True), []
    assert next(iter(handle)) == ("a\n", None, None)
    handle.send_stdin("\n")
    with pytest.raises(CommandExitException):
        handle.wait(on_stderr=errors.append)
    assert errors == ["b\n"]

    handle = sdks["async"].commands.run(script, background=True, stdin=True)
    eventually(lambda: handle.stdout == "a\n")
    assert handle.exit_code is None
    handle.send_stdin("\n")
    with pytest.raises(CommandExitException):
        handle.wait()
    assert (handle.stderr, handle.exit_code, handle.error) == ("b\n", 3, "exit status 3")


def test_a_reader_who_stalls_holds_the_process_back_and_one_who_leaves_does_not(box, daemon):
    mark = f"/tmp/{secrets.token_hex(4)}"

    with contextlib.closing(streamed(daemon, START, start(f"head -c 48M /dev/zero; touch {mark}"))) as events:
        pid = next(events)["event"]["start"]["pid"]
        # In one command, since the process is held back for only some seconds.
        script = f"""
            until child=$(pgrep -x -P {pid} head); do sleep 0.1; done
            while now=$(grep wchar /proc/$child/io); [ "$now" != "$before" ]; do before=$now; sleep 0.5; done
            echo $now
        """

        assert int(box.commands.run(script).stdout.split()[1]) < 40 * 2**20

    eventually(lambda: box.files.exists(mark), 60)


def test_a_handle_that_is_not_read_lets_the_process_run_on_and_then_tells_the_loss(box):
    mark, size = f"/tmp/{secrets.token_hex(4)}", 48 * 2**20
    handle = box.commands.run(
        f"head -c {size} /dev/zero; printf end; touch {mark}", background=True, timeout=0
    )

    eventually(lambda: box.files.exists(mark), 120)
    result = handle.wait()

    loss = f"{size + 3 - len(result.stdout)} bytes of output were lost, because nothing read them"
    assert (result.exit_code, result.error, result.stderr) == (0, loss, f"\n[execbay: {loss}]\n")
    assert result.stdout[-4:] == "\0end"


def test_a_slow_reader_gets_every_byte(box):
    size, slow_until = 48 * 2**20, time.monotonic() + 12

    def read(text):
        if time.monotonic() < slow_until:
            time.sleep(len(text) / 800_000)

    result = box.commands.run(f"head -c {size} /dev/zero", on_stdout=read, timeout=0)

    assert (len(result.stdout), result.stderr, result.error) == (size, "", None)


def test_a_broken_stream_loses_no_output(account, box):
    handle = box.commands.run("seq 400000; read _; seq 400001 800000", background=True, stdin=True)

    workspace_of(account).on_each_stream("kill -KILL $p")
    handle.send_stdin("\n")

    assert handle.wait().stdout == "".join(f"{each}\n" for each in range(1, 800001))


def test_any_replica_serves_a_process(box):
    urls = [f"http://{each['status']['podIP']}:8080{keys.E2B_PATH}" for each in cluster.component_pods("api")]
    with daemon_of(box, urls[0]) as one, daemon_of(box, urls[-1]) as other:
        events = streamed(one, START, start("read a; echo $a", tag="mine"))
        next(events)
        typed = {"process": {"tag": "mine"}, "input": {"stdin": base64.b64encode(b"hi\n").decode()}}

        assert other.post("/process.Process/SendInput", json=typed).json() == {}

        assert len(urls) > 1
        assert list(events) == [
            {"event": {"data": {"stdout": base64.b64encode(b"hi\n").decode()}}},
            {"event": {"end": {"exitCode": 0, "exited": True, "status": "exit status 0"}}},
            {},
        ]


def test_the_limit_of_commands_is_shared_with_our_own_routes_and_a_terminal_still_opens(account, box):
    with own_door(account) as agent:
        session = agent.start(sleeper())
        for _ in range(15):
            box.commands.run(sleeper(), background=True).disconnect()

        try:
            with pytest.raises(RateLimitException, match="16 commands"):
                box.commands.run("true")
            assert agent.post("v1/exec", json={"command": "true"}).json()["error"] == "too_many_commands"
            box.pty.create(PtySize(rows=24, cols=80)).disconnect()
        finally:
            agent.cancel(session)


def test_the_users_commands_yield_the_processor_to_the_supervisor(box):
    assert box.commands.run("nice").stdout == "19\n"


def test_the_watchdog_ends_a_flood_of_processes(box):
    with pytest.raises(CommandExitException) as caught:
        box.commands.run("for _ in $(seq 700); do sleep 100 & done; wait")

    assert "limit of 512 processes" in caught.value.error


def test_the_audit_trail_has_each_command_but_no_mistyped_word(account, box):
    quick, slow, word = (f"echo {secrets.token_hex(4)}", f"read _ # {secrets.token_hex(4)}", "hunter2")
    box.commands.run(quick)
    handle = box.commands.run(slow, background=True, stdin=True)
    with pytest.raises(CommandExitException):
        box.commands.run(word)

    def line(command):
        digest = hashlib.sha256(command.encode()).hexdigest()
        return next(
            (each for each in accounts.audit_trail(account) if each["what"].get("sha256") == digest), 0
        )

    started = eventually(lambda: line(slow), every=0.5)["what"]
    handle.send_stdin("\n")
    handle.wait()

    def actions():
        return [
            each["message"]
            for each in accounts.audit_trail(account)
            if each["what"].get("id") == started["id"]
        ]

    eventually(lambda: sorted(actions()) == ["command.end", "command.input", "command.start"], every=0.5)
    assert (started["program"], started["state"], line(quick)["what"]["program"]) == (
        "read",
        "running",
        "echo",
    )
    assert line(word)["what"]["program"] is None


def test_a_terminal(sandbox):
    size, envs = PtySize(rows=30, cols=100), {"A": "b"}
    screen = Screen(sandbox, sandbox.pty.create, size, user="root", cwd="/tmp", envs=envs, timeout=0)
    pid = screen.handle.pid

    screen.type("echo $(stty size) $(id -un) $PWD $A $TERM [$PAGER]\n")
    screen.expect("30 100 root /tmp b xterm-256color []")
    sandbox.pty.resize(pid, PtySize(rows=40, cols=120), request_timeout=30)
    stream_input(sandbox, sandbox.pty, pid, ["stty ", b"size\n"])
    screen.expect("40 120")
    screen.type(f"{(line := sleeper())}\n")
    eventually(lambda: runs(sandbox, line))
    screen.type("\x03")
    eventually(lambda: not runs(sandbox, line))
    assert [(each.pid, each.args) for each in sandbox.commands.list()] == [(pid, ["-i", "-l"])]
    screen.type("exit 0\n")

    assert screen.wait().exit_code == 0
    assert b"logout" in screen.shown


def test_a_terminal_is_left_found_again_and_killed(sandbox):
    first = Screen(sandbox, sandbox.pty.create, PtySize(rows=24, cols=80), timeout=0)
    first.type("kept=$((6 * 7))\n")
    first.handle.disconnect()

    again = Screen(sandbox, sandbox.pty.connect, first.handle.pid, timeout=60, request_timeout=30)
    again.type("echo $USER has $kept\n")
    again.expect("user has 42")

    assert sandbox.pty.kill(again.handle.pid, request_timeout=30) is True
    with pytest.raises(CommandExitException):
        again.wait()


def test_a_terminal_has_a_time_out_and_commands_have_no_size(sandbox):
    with pytest.raises(TimeoutException):
        Screen(sandbox, sandbox.pty.create, PtySize(rows=24, cols=80), timeout=0.5).wait()
    eventually(lambda: not sandbox.commands.list())

    handle = sandbox.commands.run(sleeper(), background=True)
    with pytest.raises(InvalidArgumentException):
        sandbox.pty.resize(handle.pid, PtySize(rows=1, cols=1))
    handle.disconnect()


def test_a_quiet_stream_is_kept_alive_and_the_server_holds_its_deadline(daemon):
    with contextlib.closing(streamed(daemon, START, start(sleeper()), keepalive_ping_interval="1")) as events:
        next(events)
        assert next(events) == {"event": {"keepalive": {}}}

    *_, last = streamed(daemon, START, start(sleeper()), connect_timeout_ms="500")

    assert last["error"]["code"] == "deadline_exceeded"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "exactly one"),
        (start("true") * 2, "exactly one"),
        (start("true")[:-1], "inside an envelope"),
        (b"\1" + start("true")[1:], "uncompressed"),
        (b"\0\xff\xff\xff\xff", "A message may have"),
        (b"\0\0\0\0\1{", "JSON"),
        (envelope({"process": {"args": []}}), "process.cmd"),
        (start("a\0b"), "NUL"),
    ],
    ids=["none", "two", "cut", "compressed", "huge", "no JSON", "no program", "NUL"],
)
def test_a_bad_message_is_refused_with_its_cause(daemon, body, words):
    (last,) = streamed(daemon, START, body)

    assert (last["error"]["code"], words in last["error"]["message"]) == ("invalid_argument", True), last


def test_a_bare_image_runs_as_root_and_only_work_keeps_it_awake():
    with accounts.made() as maker:
        template = maker.template(workspace={"image": BUSYBOX, "start": "OnDemand", "idleTimeout": "3s"})
        account = maker.account(templates=[template])
        sandbox = create(e2b_clients.options(account))
        workspace = workspace_of(account)

        assert sandbox.commands.run("id -un; pwd").stdout == "root\n/root\n"
        assert sandbox.files.write("a", "b").path == "/root/a"
        with pytest.raises(AuthenticationException, match="'user' is not in"):
            sandbox.commands.run("true", user="user")
        screen = Screen(sandbox, sandbox.pty.create, PtySize(rows=24, cols=80), timeout=0)
        screen.type("sleep 7; echo $((6 * 7))\n")
        screen.expect("42")

        with pytest.raises(TimeoutException, match="stop"):
            screen.wait()
        workspace.await_condition("Running", "False", "Idle")
        assert sandbox.commands.list() == []

        handle = sandbox.commands.run(sleeper(), background=True)
        sandbox.kill()
        with pytest.raises(SandboxNotRunningException):
            handle.wait()
        with pytest.raises(SandboxNotRunningException):
            sandbox.commands.run("true")
