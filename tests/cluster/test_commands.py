"""A command gets what the request says, and its reply says what happened."""

import base64
import time
from datetime import datetime

import pytest

from tests.cluster.agent import ok, refused


def test_a_command_returns_its_output_state_and_exit_code(agent):
    reply = ok(agent.exec("echo out; echo err >&2; echo $0 $(id -u) $PWD $HOME; exit 3"))

    assert reply["output"] == "out\nerr\n/bin/bash 0 /workspace /root\n"
    assert base64.b64decode(reply["output_base64"]).decode() == reply["output"]
    assert (reply["state"], reply["exit_code"], reply["error"]) == ("exited", 3, None)
    assert (reply["offset"], reply["next_offset"], reply["available_offset"]) == (0, 37, 37)
    assert (reply["timed_out"], reply["truncated"], reply["cancelled"]) == (False, False, False)
    assert datetime.fromisoformat(reply["started_at"]) <= datetime.fromisoformat(reply["ended_at"])


@pytest.mark.parametrize("shell", ["/bin/bash", "bash"])
def test_a_command_inherits_nothing_of_the_supervisors(agent, shell):
    """A program that is named by its path is started in a quicker way."""
    script = "ls /proc/$$/fd; trap -p; grep SigBlk /proc/self/status; "
    script += "yes | true; echo $PIPESTATUS $(ps -osid= $$) $$"

    *lines, last = agent.sh(None, argv=[shell, "-c", script]).splitlines()

    assert lines == ["0", "1", "2", "SigBlk:\t0000000000000000"]
    status, session, pid = last.split()
    assert (status, session) == ("141", pid)


def test_files_last_between_calls_but_shell_state_does_not(agent):
    agent.sh("mkdir -p kept; cd kept; export GONE=1; echo here >file")

    assert agent.sh("echo $PWD ${GONE-unset}; cat kept/file") == "/workspace unset\nhere"


def test_cwd_and_env(agent):
    agent.sh("mkdir -p 'a folder'")
    value = "$(id) 'quoted' \"é\"\nsecond line"

    assert agent.sh('echo $PWD; printf %s "$V"', cwd="/tmp", env={"V": value}) == f"/tmp\n{value}"
    assert agent.sh("pwd", cwd="a folder") == "/workspace/a folder"
    assert agent.sh("echo $HOME", env={"HOME": "/elsewhere"}) == "/elsewhere"


def test_argv_meets_no_shell(agent):
    assert agent.run(argv=["printf", "%s|", "$HOME", "a b", "*"])["output"] == "$HOME|a b|*|"


def test_a_command_may_start_with_a_dash(agent):
    assert "-x: command not found" in agent.run("-x")["output"]


def test_stdin_is_followed_by_the_end_of_input(agent):
    assert agent.sh("wc -c", stdin="é" * 1_000_000) == "2000000"
    assert agent.sh("cat; echo done", stdin="") == "done"


def test_another_user(agent):
    agent.sh("id builder || useradd -m -G staff builder")

    assert agent.sh("echo $(id -un) $HOME $(id -Gn) >/dev/stdout", user="builder") == (
        "builder /home/builder builder staff"
    )
    assert agent.sh("id -u", user="4242") == agent.sh("id -u", user=4242) == "4242"


def test_null_counts_as_absent(agent):
    assert agent.sh("pwd", cwd=None, env=None, wait=None, tty=None) == "/workspace"


def test_a_new_volume_has_the_usual_modes(agent):
    assert agent.sh("stat -c %a /workspace /root").split() == ["755", "700"]


def test_an_interactive_shell_is_returned_at_its_prompt(agent):
    for _ in range(5):
        shell = ok(agent.exec(interactive=True))
        ok(agent.input(shell, signal="KILL"))
        assert shell["output"].endswith("# ")


def test_wait_does_not_stop_the_command(agent):
    reply = ok(agent.exec("echo first; read line; echo $line", wait=0.3))
    assert (reply["state"], reply["exit_code"], reply["output"]) == ("running", None, "first\n")

    ok(agent.input(reply, text="second\n"))

    assert agent.finish(reply)["output"] == "first\nsecond\n"


def test_a_read_waits_for_new_output_only(agent):
    session = agent.start("echo one; read; echo two; read")
    agent.await_output(session, "one")

    began = time.monotonic()
    assert agent.read(session, offset=4, wait=0.5)["output"] == ""
    assert time.monotonic() - began >= 0.5

    ok(agent.input(session, text="\n"))
    page = agent.read(session, offset=4, wait=20)
    assert (page["output"], page["state"]) == ("two\n", "running")
    agent.cancel(session)


def test_input_as_bytes_and_its_end(agent):
    session = agent.start("od -An -tx1; exec sleep 300")
    ok(agent.input(session, data_base64=base64.b64encode(b"\0\xff").decode()))
    ok(agent.input(session, text="A", eof=True))

    assert agent.await_output(session, "41").split() == ["00", "ff", "41"]
    refused(agent.input(session, text="more"), 409, "input_closed")
    agent.cancel(session)
    refused(agent.input(session, text="more"), 409, "not_running")


def test_input_that_nobody_reads_is_bounded(agent):
    session = agent.start("sleep 300")
    ok(agent.input(session, text="x" * 3_000_000))

    assert "4 MiB" in refused(agent.input(session, text="x" * 3_000_000), 429, "input_full")
    agent.cancel(session)


@pytest.mark.parametrize(("name", "exit_code"), [("INT", 130), ("TERM", 143), ("KILL", 137), ("HUP", 129)])
def test_signals(agent, name, exit_code):
    session = agent.start(argv=["sleep", "300"])
    ok(agent.input(session, signal=name))

    assert agent.finish(session)["exit_code"] == exit_code


def test_a_terminal_and_its_size(agent):
    session = agent.start("tty </dev/tty; stty size; read; stty size", tty=True, cols=100, rows=30)
    agent.await_output(session, "30 100")
    ok(agent.input(session, cols=120, text="\n"))

    assert agent.finish(session)["output"] == "/dev/tty\r\n30 100\r\n\r\n30 120\r\n"
    assert agent.run("tty", stdin="")["output"] == "not a tty\n"


def test_the_end_of_input_on_a_terminal(agent):
    assert agent.sh("wc -c", tty=True, stdin="no newline").endswith("10")


def test_an_interactive_shell_keeps_its_state_and_outlives_an_interrupt(agent):
    shell = ok(agent.exec(interactive=True))
    assert shell["state"] == "running"
    ok(agent.input(shell, text="cd /tmp; KEPT=42\n"))
    ok(agent.input(shell, text="python -uc 'import time; print(6 * 111); time.sleep(300)'\n"))
    agent.await_output(shell, "666")

    ok(agent.input(shell, signal="INT"))
    agent.await_output(shell, "KeyboardInterrupt")
    ok(agent.input(shell, text="echo $PWD-$KEPT; exit 7\n"))

    result = agent.finish(shell)
    assert "/tmp-42" in result["output"]
    assert result["exit_code"] == 7


def test_the_default_image_has_its_tools(agent):
    assert (
        agent.sh("for p in python pip node npm git curl rsync ssh gcc make; do type -P $p; done | wc -l")
        == "10"
    )
