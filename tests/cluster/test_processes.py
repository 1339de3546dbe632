"""What a command starts ends with it, unless it was detached on purpose."""

import time

import pytest

from tests.cluster.agent import ok
from tests.waiting import eventually

STUBBORN_FAMILY = """
(trap '' TERM; sleep {0}) &
(set -m; sleep {0} & wait) &
(setsid sleep {0} &)
nohup sleep {0} >/dev/null 2>&1 &
(env -i setsid -f sleep {0})
trap '' TERM; sleep {0}; echo never
"""


def test_cancel_ends_everything_that_the_command_started(agent):
    bystander = agent.start("sleep 300")
    session = agent.start(STUBBORN_FAMILY.format(1001))
    eventually(lambda: agent.count("sleep 1001") == 6)

    result = agent.cancel(session)

    assert (result["state"], result["cancelled"], result["timed_out"]) == ("exited", True, False)
    assert "never" not in result["output"]
    assert agent.count("sleep 1001") == 0
    assert agent.read(bystander)["state"] == "running"
    agent.cancel(bystander)


@pytest.mark.parametrize("tty", [False, True])
def test_a_timeout_ends_everything(agent, tty):
    began = time.monotonic()
    result = ok(agent.exec(STUBBORN_FAMILY.format(1002), timeout=1, tty=tty))

    assert time.monotonic() - began >= 1
    assert (result["state"], result["timed_out"]) == ("exited", True)
    assert agent.count("sleep 1002") == 0


def test_a_cancelled_command_may_clean_up(agent):
    session = agent.start("trap 'echo tidy; exit 5' TERM; echo ready; sleep 300 & wait")
    agent.await_output(session, "ready")

    result = agent.cancel(session)

    assert (result["output"], result["exit_code"]) == ("ready\ntidy\n", 5)


def test_cancelling_what_has_exited_changes_nothing(agent):
    result = agent.cancel(agent.run("true"))

    assert (result["exit_code"], result["cancelled"]) == (0, False)


@pytest.mark.parametrize("child", ["sleep 1003", "(trap '' TERM; sleep 1003)"])
def test_a_background_child_delays_nothing_and_is_gone_in_2_seconds(agent, child):
    reply = ok(agent.exec(f"{child} & echo up", wait=1))

    assert (reply["state"], reply["output"]) == ("exited", "up\n")
    eventually(lambda: agent.count("sleep 1003") == 0, seconds=2)


@pytest.mark.parametrize(
    "program",
    [
        "nohup bash -c 'while echo $PWD; do echo >>{0}; sleep 0.02; done'",
        "setsid bash -c 'while head -c 100000 /dev/zero; do echo >>{0}; sleep 0.02; done'",
        'nohup node -e \'setInterval(() => {{console.log(1); fs.appendFileSync("{0}", "\\n")}}, 20)\'',
    ],
)
def test_a_detached_process_lives_on_and_may_keep_printing(agent, program):
    log = agent.sh("mktemp")
    agent.sh(f"sleep 1004 & {program.format(log)} & echo $! >{log}.pid")
    eventually(lambda: agent.count("sleep 1004") == 0)

    lines = int(agent.sh(f"wc -l <{log}"))
    eventually(lambda: int(agent.sh(f"wc -l <{log}")) > lines + 40)
    agent.sh(f"kill $(cat {log}.pid)")


def test_no_zombies_pile_up(agent):
    agent.sh("for _ in {1..100}; do (true &); done")

    eventually(lambda: "Z" not in agent.sh("ps -eo state="))


def test_the_supervisor_keeps_no_descriptors_of_finished_commands(agent):
    def descriptors():
        return int(agent.sh("ls -l /proc/1/fd 2>/dev/null | grep -c 'pipe\\|ptmx\\|memfd'"))

    before = descriptors()
    for options in [{}, {"tty": True}, {"split": True}] * 5:
        agent.sh("true #" + "x" * 200_000, **options)
        agent.exec(argv=["no-such-program"], **options)

    eventually(lambda: descriptors() <= before)
