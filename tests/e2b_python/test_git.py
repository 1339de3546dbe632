"""The current release runs this file too."""

import base64
from pathlib import Path

import pytest
from e2b import CommandExitException, FileNotFoundException, GitAuthException, GitUpstreamException

SOON = {"request_timeout": 60}


def test_git(sandbox, folder):
    git, origin, work, copy = sandbox.git, f"{folder}/origin", f"{folder}/work", f"{folder}/copy"
    git.init(
        origin, bare=True, initial_branch="main", envs={"A": "b"}, user="user", cwd="/", timeout=60, **SOON
    )
    git.init(work, initial_branch="main")
    git.configure_user(name="A", email="a@example.com", scope="local", path=work)
    git.set_config(key="a.b", value="c", scope="local", path=work)
    sandbox.files.write(f"{work}/f", "1")
    git.add(work, files=["f"], all=False)
    git.commit(work, message="one", author_name="B", author_email="b@example.com", allow_empty=True)
    git.remote_add(work, name="origin", url=origin, fetch=True, overwrite=True)
    with pytest.raises(GitUpstreamException):
        git.pull(work)
    git.push(work, remote="origin", branch="main", set_upstream=True)
    git.clone(f"file://{origin}", copy, branch="main", depth=1)
    git.pull(copy, remote="origin", branch="main")
    git.create_branch(work, "side")
    git.checkout_branch(work, "main")
    assert git.branches(work).branches == ["main", "side"]
    git.delete_branch(work, "side", force=True)
    sandbox.files.write(f"{work}/f", "2")
    git.add(work)
    git.reset(work, paths=["f"])
    assert git.status(work).has_changes
    git.restore(work, paths=["f"], staged=True, worktree=True, source="HEAD")
    git.reset(work, mode="hard", target="HEAD")

    assert (git.status(work).is_clean, git.remote_get(work, "origin")) == (True, origin)
    assert (git.get_config("a.b", scope="local", path=work), sandbox.files.read(f"{copy}/f")) == ("c", "1")


def test_git_with_credentials(sdk, sandbox, folder):
    host, git = f"127.0.0.1:{8100 + sdk.is_async}", sandbox.git
    home = {"envs": {"HOME": folder}}
    sandbox.files.write(f"{folder}/server.py", Path(__file__).with_name("locked_server.py").read_text())
    sandbox.commands.run(f"python server.py {host[-4:]} >shown 2>&1 &", cwd=folder)
    sandbox.commands.run(f"until curl -s {host}; do sleep 0.1; done")

    git.dangerously_authenticate(username="stored", password="a", host=host, protocol="http", **home)
    with pytest.raises(GitAuthException):
        git.clone(f"http://{host}/r", f"{folder}/r", **home)
    with pytest.raises(GitAuthException):
        git.clone(
            f"http://{host}/r",
            f"{folder}/r",
            username="given",
            password="b",
            dangerously_store_credentials=True,
        )

    shown = sandbox.files.read(f"{folder}/shown")
    assert all(base64.b64encode(each).decode() in shown for each in (b"stored:a", b"given:b"))
    git.init(folder)
    git.remote_add(folder, "origin", f"http://{host}/r")
    git.commit(folder, "one", allow_empty=True)
    for call in (git.push, git.pull):
        with pytest.raises((GitAuthException, CommandExitException), match=r"[Aa]uthentication"):
            call(folder, remote="origin", branch="master", username="given", password="c")


def test_there_is_no_mcp_gateway(sandbox):
    with pytest.raises(FileNotFoundException):
        sandbox.get_mcp_token()
    assert sandbox.get_mcp_url() == f"https://{sandbox.get_host(50005)}/mcp"
