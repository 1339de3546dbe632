"""What agents do out of habit works, or the reply says why not."""

import pytest

from tests.cluster.agent import ok
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

HEREDOC = "cat >/tmp/tabs <<'END'\nall:\n\techo\ta\nEND\nexit\n"
REPOSITORY = "cd $(mktemp -d); git init -q; for n in $(seq 30); do git commit -qm $n --allow-empty; done"
ADDON = """cd $(mktemp -d); echo {} >package.json; echo '#include <node_api.h>' >addon.c
echo '{"targets": [{"target_name": "addon", "sources": ["addon.c"]}]}' >binding.gyp"""


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return module_workspace(resources={"limits": {"cpu": "900m", "memory": "1Gi"}}).running()


def test_empty_input_is_no_pipe_to_search(agent):
    agent.sh("mkdir haystack; echo needle >haystack/file")

    assert agent.sh("readlink /proc/self/fd/0", stdin="") == "/dev/null"
    assert agent.sh("rg needle", stdin="", cwd="haystack") == "file:needle"
    assert agent.sh("rg needle", stdin="a needle", cwd="haystack") == "a needle"


@pytest.mark.parametrize(
    "fields",
    [
        {"command": "rg needle | sort"},
        {"command": "python -c 'import select; select.select([0], [], [])'"},
        {"command": "python -c 'import select; p = select.poll(); p.register(0); p.poll()'"},
        {"command": "node -e 'process.stdin.resume()'"},
        {"command": "python -c 'import getpass; getpass.getpass()'", "tty": True},
        {"interactive": True},
    ],
    ids=["read", "select", "poll", "epoll", "password", "prompt"],
)
def test_a_reply_says_that_the_command_waits_for_input(agent, fields):
    session = agent.start(**fields)

    eventually(lambda: agent.read(session)["waiting_for_input"])
    assert agent.cancel(session)["waiting_for_input"] is False


@pytest.mark.parametrize("tty", [False, True])
def test_waiting_for_something_else_is_not_waiting_for_input(agent, tty):
    session = agent.start("sleep 2001 | cat", tty=tty)
    eventually(lambda: agent.count("sleep 2001") == 1)

    assert agent.read(session)["waiting_for_input"] is False
    agent.cancel(session)


@pytest.mark.parametrize(
    "fields",
    [
        {"command": "sleep 2002 &"},
        {"command": "sleep 2002 >/dev/null 2>&1 & disown"},
        {"command": "timeout 100 sleep 2002 >/dev/null 2>&1 &"},
        {"command": "while :; do :; done >/dev/null 2>&1 &"},
        {"command": "while :; do date; done >/dev/null 2>&1 &"},
        {"command": "sleep 2002 &", "tty": True},
    ],
)
def test_a_reply_says_that_background_processes_are_ended(agent, fields):
    assert "setsid" in agent.run(**fields)["notice"]


@pytest.mark.parametrize(
    "command",
    [
        "true",
        "sleep 0.01 & wait",
        "echo a > >(cat)",
        "setsid sleep 2 &",
        "setsid sleep 2 >/dev/null 2>&1 &",
        "nohup sleep 2 >/dev/null 2>&1 &",
        "(cd /tmp && env A=b setsid -f sleep 2) >/dev/null 2>&1 &",
    ],
)
def test_there_is_no_notice_where_nothing_is_ended(agent, command):
    assert [agent.run(command)["notice"] for _ in range(5)] == [None] * 5


def test_the_guide_names_setsid(agent):
    assert "setsid" in agent.get("agent").text


def test_no_pager_holds_a_terminal_up_unless_the_caller_names_one(agent):
    script = f"{REPOSITORY}; git log"
    identity = {"GIT_AUTHOR_NAME": "A", "GIT_COMMITTER_NAME": "A", "EMAIL": "a@example.com"}

    reply = agent.run(script, tty=True, env=identity, timeout=20)
    assert (reply["exit_code"], reply["output"].count("Author:")) == (0, 30)
    assert agent.sh(script, tty=True, env={**identity, "PAGER": "grep -c Author:"}) == "30"


@pytest.mark.parametrize("image", [None, BUSYBOX])
def test_tabs_survive_in_a_heredoc_sent_to_a_shell(agent, new_workspace, image):
    agent = new_workspace(image=image).running().agent() if image else agent
    shell = ok(agent.exec(interactive=True, timeout=20))

    ok(agent.input(shell, text=HEREDOC))
    agent.finish(shell)

    assert agent.sh("cat /tmp/tabs") == "all:\n\techo\ta"


def test_a_person_at_a_terminal_keeps_completion(agent):
    agent.sh("echo completed >/tmp/a-long-name")
    shell = ok(agent.exec(interactive=True, env={"TERM": "xterm"}, timeout=20))

    ok(agent.input(shell, text="cat /tmp/a-lo\t\nexit\n"))

    assert "completed" in agent.finish(shell)["output"]


def test_programs_count_the_processors_of_the_limit(agent):
    assert agent.sh("nproc; echo $GOMAXPROCS $CARGO_BUILD_JOBS $PYTHON_CPU_COUNT") == "1\n1 1 1"
    assert agent.sh("nproc", env={"OMP_NUM_THREADS": "7"}) == "7"


def test_shared_memory_is_half_of_the_limit_and_not_the_sandboxs(workspace, agent):
    assert agent.sh("df --output=size -BM /dev/shm | tail -1; touch /dev/shm/ours") == "512M"

    pod = workspace.pod()["metadata"]["name"]
    assert "ours" not in workspace.kubectl("exec", pod, "-c", "sandbox", "--", "ls", "/dev/shm")


@pytest.mark.parametrize(
    "command",
    [
        "wget --version",
        "uv venv -q /tmp/venv && /tmp/venv/bin/python -V",
        "ping -c1 127.0.0.1",
        "node -e 'assert(process.release.lts && parseInt(process.versions.node) >= 24)'",
        "test $(npm prefix -g) = /usr/local && npx --version",
        f"{ADDON}; npm rebuild; test -f build/Release/addon.node",
        f"{REPOSITORY}; git config user.name Me; git var GIT_AUTHOR_IDENT | grep '^Me <'; git rev-parse HEAD",
        "install -D /bin/true ~/.local/bin/mine && mine && bash -lc mine",
    ],
)
def test_the_default_image_has_the_usual_tools(agent, command):
    agent.sh(f"set -e; {command}")


def test_a_tilde_in_cwd_is_the_home(agent):
    agent.sh("mkdir ~/project")

    assert [agent.sh("pwd", cwd=cwd) for cwd in ("~", "~/project")] == ["/root", "/root/project"]
