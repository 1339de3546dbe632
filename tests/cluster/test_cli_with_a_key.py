"""The rest of the API, through the `execbay` command and with no kubeconfig."""

import json
import os

import pytest

from execbay import AuthenticationError, Client
from tests.cluster.cli import as_owner, execbay, set_password


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return module_workspace(plan="solo")


@pytest.fixture(scope="module")
def run(workspace):
    url, key = workspace.credentials()
    env = {"PATH": os.environ["PATH"], "EXECBAY_URL": url, "EXECBAY_KEY": key}

    def run(*words, code=0):
        result = execbay(*words, env=env)
        assert result.returncode == code, result.stderr
        return json.loads(result.stdout) if "--json" in words else result.stdout + result.stderr

    return run


def test_files_and_links_while_the_executor_is_off(agent, run):
    agent.put("files/a b", content="text")
    run("files", "mkdir", ":folder")
    run("files", "mv", "a b", ":folder/c")

    assert [each["name"] for each in run("files", "ls", "--json")] == ["folder"]
    assert (run("files", "stat", "folder/c", "--json")["size"], run("files", "cat", "folder/c")) == (
        4,
        "text",
    )
    link = run("link", "folder/c", "--json")
    assert link["url"] in run("link", "--list")
    run("link", "--revoke", link["id"])
    assert agent.get(link["url"]).status_code == 404
    assert "only within" in run("files", "mv", "folder/c", "other:c", code=1)
    assert "folder_not_empty" in run("files", "rm", "folder", code=1)
    run("files", "rm", "-r", "folder")
    assert "empty" in run("files", "ls")


def test_a_folder_is_listed_in_order_and_searched(agent, run):
    for name, size in [("run10.log", 2), ("Run2.LOG", 1), ("notes", 3)]:
        agent.put(f"files/ordered/{name}", content=bytes(size))

    def names(*options):
        return [each["name"] for each in run("files", "ls", "ordered", "--json", *options)]

    listed = [names(), names("--sort", "size", "--descending"), names("--search", ".log")]
    run("files", "rm", "-r", "ordered")

    assert listed == [
        ["Run2.LOG", "notes", "run10.log"],
        ["notes", "run10.log", "Run2.LOG"],
        ["Run2.LOG", "run10.log"],
    ]


def test_status_and_requests(run):
    asked = run("ask", "--for", "executor.start", "--reason", "To work", "--json")
    as_owner("deny", asked["id"])

    assert (asked["status"], asked["reason"]) == ("pending", "To work")
    assert "denied" in run("ask", "--list", "--wait", "5")
    assert run("status", "--json")["sandbox"]["executor"]["state"] == "stopped"
    assert "key:agent" in run("status")


def test_a_password_takes_the_keys_place(workspace):
    set_password(workspace, "a pässword of some length")
    env = {
        "PATH": os.environ["PATH"],
        "EXECBAY_URL": workspace.url,
        "EXECBAY_PASSWORD": "a pässword of some length",
    }

    assert json.loads(execbay("status", "--json", env=env).stdout)["project_id"] == workspace.name
    with Client(workspace.url, password="another") as client, pytest.raises(AuthenticationError):
        client.me()
