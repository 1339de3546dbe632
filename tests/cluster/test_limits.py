"""A hog or a bomb is stopped, and the rest of the workspace goes on."""

import pytest

from tests.cluster.agent import ok
from tests.waiting import eventually


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return module_workspace(resources={"limits": {"memory": "512Mi", "cpu": 1}}, maxProcesses=100).running()


def kernel_kills(agent):
    files = "/sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control"
    return int(agent.sh(f"cat {files} 2>/dev/null | awk '$1 == \"oom_kill\" {{print $2}}'"))


@pytest.mark.parametrize("hog", ["tail /dev/zero", "python -c 'x = b\"x\" * 2**31'"])
def test_the_supervisor_kills_a_memory_hog_before_the_kernel_does(agent, hog):
    bystander = agent.start('python -c \'x = b"x" * 50_000_000; print("fed", flush=True); input()\'')
    agent.await_output(bystander, "fed")
    before = kernel_kills(agent)

    result = agent.run(hog)

    assert (result["exit_code"], result["error"]) == (137, "out_of_memory")
    assert "512 MiB" in result["message"]
    assert kernel_kills(agent) == before
    ok(agent.input(bystander, text="\n"))
    assert agent.finish(bystander)["exit_code"] == 0


def test_the_file_cache_is_not_taken_for_a_hog(agent):
    assert agent.sh("head -c 700M /dev/zero >big; wc -l <big; rm big") == "0"


def test_when_the_kernel_kills_the_container_handles_say_out_of_memory(new_workspace):
    agent = new_workspace(resources={"limits": {"memory": "128Mi"}}).running().agent()
    # A debugger holds the supervisor, so its watchdog can't come first. The score makes it the kernel's
    # first victim, as all of the container is on cgroup v2: a file in memory counts against no process.
    exhaust = "import ctypes, os; assert ctypes.CDLL(None).ptrace(16, 1, 0, 0) == 0; "
    exhaust += "os.posix_fallocate(os.memfd_create('x'), 0, 2**30)"
    bystander = agent.start("sleep 300")
    agent.exec(f'echo 1000 >/proc/1/oom_score_adj; python -c "{exhaust}"')

    result = eventually(lambda: (page := agent.read(bystander, wait=1))["state"] == "lost" and page, 60)
    assert result["error"] == "out_of_memory"


@pytest.mark.parametrize("bomb", [":(){ :|:& };:; sleep 300", "python -c 'import os\nwhile 1: os.fork()'"])
def test_a_fork_bomb_is_stopped_and_the_workspace_recovers(agent, bomb):
    bystander = ok(agent.exec(interactive=True))
    ok(agent.input(bystander, text="sh -c 'echo $((6 * 7)); read line; echo $line'; exit\n"))
    agent.await_output(bystander, "42")

    result = agent.run(bomb, timeout=30)

    assert (result["error"], result["timed_out"]) == ("process_limit", False)
    eventually(lambda: int(agent.sh("ps -e | wc -l")) < 15)
    ok(agent.input(bystander, text="survived\n"))
    assert "survived\r\nsurvived\r\n" in agent.finish(bystander)["output"]


def test_a_bystander_is_not_even_paused_for_a_bomb(agent):
    bystander = agent.start("trap 'echo paused' CONT; echo ready; read line; true")
    agent.await_output(bystander, "ready")

    assert agent.run(":(){ :|:& };:; sleep 300", timeout=30)["error"] == "process_limit"

    ok(agent.input(bystander, text="\n"))
    assert agent.finish(bystander)["output"] == "ready\n"


def test_a_bomb_whose_processes_each_leave_their_group_is_stopped(agent):
    # The command goes on even if its first process ends at a fork that fails.
    bomb = "python -c 'import os\nwhile 1: os.fork() or os.setsid()'; sleep 300"

    assert agent.run(bomb, timeout=30)["error"] == "process_limit"
    eventually(lambda: int(agent.sh("ps -e | wc -l")) < 15)


def test_a_bomb_that_outlives_its_command_is_stopped_too(agent):
    agent.run("setsid -f bash -c ':(){ :|:& };:; exec sleep 1005' >/dev/null 2>&1")

    eventually(
        lambda: agent.run("ps -e | wc -l; pgrep -f '[s]leep 1005'")["output"].strip() in map(str, range(15))
    )


def test_processes_are_stopped_near_the_limit_and_not_below_it(agent):
    assert agent.sh("for _ in {1..85}; do sleep 0.5 & done; wait; echo all") == "all"

    result = agent.run("for n in {1..2000}; do sleep 300 & echo $n; done")

    assert result["error"] == "process_limit"
    assert 90 <= int(result["output"].split()[-1]) <= 150


def test_an_idle_supervisor_takes_at_most_25_mib(new_workspace):
    agent = new_workspace().running().agent()

    assert int(agent.sh("awk '/VmRSS/ {print $2}' /proc/1/status")) <= 25 * 1024
