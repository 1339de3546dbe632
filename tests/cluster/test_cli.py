"""The `execbay` command."""

import json
import os
import pty
import random
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from execbay import Client, disk
from execbay.sync.files import PART_BYTES
from tests.cluster.cli import as_owner, doctor, execbay
from tests.cluster.workspaces import BUSYBOX, Workspace
from tests.waiting import eventually


@pytest.fixture(scope="module")
def env(workspace):
    """An agent's: a URL and a key, and no cluster."""
    url, key = workspace.credentials()
    return {"PATH": os.environ["PATH"], "EXECBAY_URL": url, "EXECBAY_KEY": key}


def test_exec_passes_input_both_outputs_and_the_exit_code(env):
    result = execbay(
        "exec", "-e", "A=b", "--", "sh", "-c", "cat; echo $A >&2; exit 7", stdin="typed", env=env
    )

    assert (result.returncode, result.stdout, result.stderr) == (7, "typed", "b\n")
    assert json.loads(execbay("exec", "--json", "--", "echo a | wc -c", env=env).stdout)["stdout"] == "2\n"
    failures = [
        (["--", "absent", "-x"], 127),
        (["--timeout", "0.1", "--", "sleep 9"], 124),
        (["--cwd", "/x", "--", "true"], 125),
    ]
    assert [execbay("exec", *words, env=env).returncode for words, _ in failures] == [
        code for _, code in failures
    ]


def test_exec_is_a_lossless_pipe_that_ends_with_its_reader(env, agent):
    data = random.randbytes(10 * 2**20)

    assert (
        subprocess.run(["execbay", "exec", "--", "cat"], input=data, capture_output=True, env=env).stdout
        == data
    )
    assert (
        subprocess.check_output("execbay exec -- yes abc </dev/null | head -1", shell=True, env=env)
        == b"abc\n"
    )
    eventually(lambda: agent.count("yes abc") == 0)


def test_ctrl_c_reaches_the_command(env):
    script = "trap 'echo caught; exit 5' INT; echo up; while sleep 0.1; do :; done"
    with subprocess.Popen(
        ["execbay", "exec", "--", script], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=env
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)

        assert (process.stdout.read(), process.wait()) == (b"caught\n", 5)


def test_a_shell_on_a_terminal_and_from_a_pipe(env):
    ours, theirs = pty.openpty()
    with (
        subprocess.Popen(["execbay", "shell"], stdin=theirs, stdout=theirs, env=env) as process,
        open(ours, "r+b", 0) as terminal,
    ):
        os.close(theirs)
        shown = b""
        while b"# " not in shown:
            shown += terminal.read(999)
        terminal.write(b"test -t 0 && exit $((6*7))\r")

        assert process.wait(30) == 42
    assert execbay("shell", stdin="cd /tmp\npwd\n", env=env).stdout == "/tmp\n"


def test_cp_takes_folders_both_ways_and_skips_what_is_there(env, agent, tmp_path):
    (tree := tmp_path / "tree" / "deep er" / "empty").mkdir(parents=True)
    (script := tree.parent / os.fsdecode(b"run \xff#.sh")).write_text("echo ran")
    script.chmod(0o755)
    (tree.parent / "link").symlink_to("/etc/passwd")

    def cp(*paths):
        result = execbay("cp", "--json", *paths, env=env, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return [json.loads(result.stdout)[name] for name in ("copied", "unchanged")]

    assert (cp("tree", ":"), cp("tree", ":")) == ([1, 0], [0, 1])
    assert agent.sh("tree/*/run*; ls tree/* | wc -l") == "ran\n3"
    assert (cp(":tree", "back"), cp(":tree/.", "back")) == ([1, 0], [0, 1])
    subprocess.run(["diff", "-r", "--no-dereference", "tree", "back"], cwd=tmp_path, check=True)
    assert (tmp_path / "back" / "deep er" / script.name).stat().st_mode & 0o777 == 0o755
    assert [
        execbay("cp", *paths, env=env).returncode for paths in (["a", "b"], [":absent", "."], ["absent", ":"])
    ] == [1] * 3


def test_cp_resumes_a_large_file_in_both_directions(env, agent, tmp_path):
    def interrupt_after(size):
        counts = []

        def progress(count):
            counts.append(count)
            if sum(counts) > size:
                raise InterruptedError

        return progress

    (large := tmp_path / "large").write_bytes(random.randbytes(2**20) * 70)
    with Client(env["EXECBAY_URL"], env["EXECBAY_KEY"]) as client:
        with pytest.raises(InterruptedError):
            client.files.upload(large, "large", interrupt_after(PART_BYTES))
        # What is there is used as it is, which this mark shows.
        agent.sh(f"printf up | dd of=$(echo {disk.PARTIAL_PREFIX}*/0) conv=notrunc")
        assert execbay("cp", large, ":large", env=env).returncode == 0
        with pytest.raises(InterruptedError):
            client.files.download("large", tmp_path / "back", interrupt_after(2**20))
    with next(tmp_path.glob(f"{disk.PARTIAL_PREFIX}*")).open("r+b") as partial:
        partial.seek(2)
        partial.write(b"down")

    assert execbay("cp", ":large", tmp_path / "back", env=env).returncode == 0

    assert (tmp_path / "back").read_bytes() == b"updown" + large.read_bytes()[6:]
    assert (agent.sh("rm large; ls -A | grep -c execbay; true"), len(list(tmp_path.iterdir()))) == ("0", 2)


def test_a_workspaces_life_by_kubectl_execbay():
    def run(*words):
        return subprocess.check_output(["kubectl", "execbay", *words], text=True, stdin=subprocess.DEVNULL)

    workspace = Workspace()
    try:
        made = json.loads(
            run("create", workspace.name, "--image", BUSYBOX, "--memory", "256Mi", "-e", "A=b", "--json")
        )
        assert made["state"] == "Running"
        assert made in json.loads(run("list", "--json"))
        run("exec", workspace.name, "--", "echo $A >shared")
        assert workspace.client().get(run("link", f"{workspace.name}:shared").strip()).text == "b\n"
        before = json.loads(run("key", workspace.name, "--json"))["key"]
        after = shlex.split(run("key", workspace.name, "--rotate"))[2]
        assert f"EXECBAY_KEY={before}" != after == f"EXECBAY_KEY={workspace.credentials()[1]}"
        run("delete", workspace.name, "--purge")
        eventually(lambda: workspace.children("pvc,pods") == [], every=0.3)
    finally:
        workspace.remove_all()


def test_completion_knows_the_commands():
    script = (
        as_owner("completion", "bash")
        + "\nCOMP_WORDS=(execbay do); COMP_CWORD=1; _shtab_execbay; echo $COMPREPLY"
    )

    assert subprocess.check_output(["bash", "-c", script], text=True) == "doctor\n"


def test_doctor_finds_nothing_on_a_good_cluster_and_names_the_fix_on_a_bad_one():
    assert doctor() == {}
    assert "StorageClass" in doctor("--storage-class", "absent")["storage"]
    assert "workspaceNamespaces" in doctor("-n", "absent")["operator"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_it_runs_a_command(env, tmp_path, source):
    """The cluster's network reaches no index, so the build tools and dependencies are lent from .venv."""
    copy, target = tmp_path / "copy", tmp_path / "installed"
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], text=True).splitlines()
    for name in filter(os.path.exists, listed):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_bytes(Path(name).read_bytes())
    git = "git -c user.name=test -c user.email=test@example.test"
    uv = f"--quiet --no-build-isolation --no-cache --python {sys.executable}"
    install = f"uv pip install {uv} --no-deps --target {target}"
    steps = {
        "wheel": f"uv build {uv} --wheel; {install} dist/*.whl",
        "git": f"git init -q; git add .; {git} commit -qm all; {install} git+file://{copy}",
    }
    subprocess.run(["bash", "-ec", steps[source]], cwd=copy, check=True)
    # -S leaves out the link to the checkout, and the two modules stand for the missing extra.
    for absent in ("kubernetes", "aiohttp"):
        (target / f"{absent}.py").write_text("raise ModuleNotFoundError")
    lent = next(each for each in sys.path if each.endswith("site-packages"))

    def run(*words):
        command = [sys.executable, "-S", target / "bin" / "execbay", *words]
        return subprocess.run(
            command,
            env={**env, "PYTHONPATH": f"{target}:{lent}"},
            cwd="/",
            input="",
            capture_output=True,
            text=True,
        )

    assert run("exec", "--", "echo", "installed").stdout == "installed\n"
    assert "execbay[kube]" in run("list").stderr


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["ls", "-la"], "after two dashes"),
        (["-n", "elsewhere", "--", "true"], "Name a workspace of elsewhere"),
    ],
)
def test_exec_runs_nothing_that_was_not_meant(env, words, advice):
    result = execbay("exec", *words, env=env)

    assert (result.returncode, advice in result.stderr) == (125, True)
