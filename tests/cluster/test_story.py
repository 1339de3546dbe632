"""What an agent does with only a URL and a key: by the docs' story, by the guide, and over MCP."""

import asyncio
import base64
import hashlib
import json
import os
import re
import secrets
import subprocess
from pathlib import Path
from typing import get_args

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from execbay_crds.workspace import Permission
from tests.cluster import kubectl as cluster
from tests.cluster import network, vault
from tests.cluster.agent import ok, printed, refused

pytestmark = network.needs_outside

TOKEN = f"marked-{secrets.token_hex(12)}"


@pytest.fixture(scope="module")
def refs(store):
    return store(token=TOKEN, key=vault.outside_key())


@pytest.fixture(scope="module")
def workspace(module_workspace, refs):
    spec = vault.granted([refs.token], keys=[refs.key])
    spec["keys"][0]["permissions"] = get_args(Permission)
    spec["keys"].append({"name": "reader", "permissions": ["files"]})
    workspace = module_workspace(shareWithSandbox=True, **spec)
    workspace.add_target("web1", **vault.INNER, jump=vault.BASTION)
    return workspace.running()


@pytest.fixture(scope="module")
def replies():
    """Everything that the API has said."""
    return []


@pytest.fixture
def run_examples(workspace, refs, replies, tmp_path):
    def run(scripts):
        url, key = workspace.credentials()
        repository = f"http://outside.test/private-{hashlib.sha256(TOKEN.encode()).hexdigest()[:16]}/repo.git"
        script = "\n".join(scripts).replace("vault://git/token", refs.token)
        script = script.replace("https://git.example.net/shop.git", repository)
        result = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            env={**os.environ, "EXECBAY_URL": url, "EXECBAY_KEY": key},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        replies.append(result.stdout)
        assert result.returncode == 0, result.stdout + result.stderr
        assert not re.findall(r'"status":"failed"|"exit_code":[1-9]', result.stdout), result.stdout
        return result.stdout

    return run


def test_the_story(workspace, agent, run_examples):
    story = re.search(r"```sh\n(.*?)```", Path("docs/story.md").read_text(), re.DOTALL)[1]
    printed(agent.jail("mkdir dist; head -c 100M /dev/urandom >dist/assets"))

    output = run_examples([story])

    report = workspace.client().get(output.split()[-1])
    assert (report.status_code, report.text.split()[-1]) == (200, "OK")
    deployed = printed(agent.ssh_run("web1", "hostname; sha256sum dist/assets; rm -r dist shop"))
    assert deployed == "inner\n" + printed(agent.jail("sha256sum dist/assets; rm -r dist"))
    agent.sh("rm shop.tar")


def test_the_guides_examples_work(workspace, run_examples):
    anyone = workspace.client()
    start, full = anyone.get("agent").text, anyone.get("agent/full").text

    run_examples(re.findall(r"```sh\n(.*?)```", full, re.DOTALL))

    assert full.startswith(start.rpartition("\n`GET")[0])
    for reply in (anyone.get("v1/me"), anyone.post("mcp"), workspace.client(key="xb_a_b_c").get("files/")):
        assert f"/w/workspaces/{workspace.name}/agent " in refused(reply, 401, "unauthorized")


def test_mcp_with_the_sdks_own_client(workspace, refs, replies):
    async def session(key_name, work):
        url, key = workspace.credentials(key_name)
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {key}"}, trust_env=False, timeout=60
            ) as http,
            mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):

            async def call(name, /, fails=False, **arguments):
                result = await client.call_tool(name, arguments)
                replies.append(result.content[0].text)
                fields = result.structured_content.items()
                once = {name: value for name, value in fields if not name.endswith("_base64")}
                assert (result.is_error, json.loads(replies[-1])) == (fails, once)
                called.add(name)
                return result.structured_content

            await work(call)
            return {tool.name for tool in (await client.list_tools()).tools}

    async def as_agent(call):
        assert (await call("me"))["project_id"] == workspace.name
        assert (await call("executor_sandbox", project_id=workspace.name))["executor"]["state"] == "running"
        assert (await call("executor_targets"))["targets"][0]["ref"] == "web1"
        assert (
            printed(await call("executor_ssh_run", host_ref="web1", command="hostname", wait=60)) == "inner"
        )
        job = await call("executor_run", command="echo $T", env={"T": refs.token})
        assert printed(await call("executor_job", job_id=job["job_id"], wait=60)) == "***"
        assert (await call("executor_jobs"))["jobs"][0]["job_id"] == job["job_id"]
        assert (await call("executor_job_cancel", job_id=job["job_id"]))["status"] == "done"
        access = await call("executor_ssh_access")
        assert len((await call("executor_ssh_sessions"))["sessions"]) == 1
        await call("executor_ssh_revoke", session_id=access["session_id"])

        text = "x" + "é" * 20_000
        await call("file_write", path="mcp/a.txt", content=text)
        first = await call("file_read", path="mcp/a.txt")
        assert (
            first["content"]
            + (await call("file_read", path="mcp/a.txt", offset=first["next_offset"]))["content"]
            == text
        )
        await call("file_edit", path="mcp/a.txt", old_text="x", new_text="y\n")
        assert (await call("file_search", path="mcp", pattern="y"))["matches"][0]["text"] == "y"
        await call("file_write", path="mcp/b", content="/wA=", encoding="base64")
        assert (await call("file_read", path="mcp/b"))["content"] == "/wA="
        assert workspace.client().get((await call("file_share", path="mcp/b"))["url"]).content == b"\xff\0"
        await call("file_delete", path="mcp/b")
        assert [each["name"] for each in (await call("file_list", path="mcp"))["entries"]] == ["a.txt"]

        port = await call("port_open", port=8999)
        assert port in (await call("port_list"))["ports"]
        await call("port_revoke", id=port["id"])

        command = await call("exec", command="read a; echo $a; sleep 99", wait=0)
        await call("exec_input", id=command["id"], text="typed\n")
        assert (await call("exec_read", id=command["id"], wait=10))["output"] == "typed\n"
        await call("exec_cancel", id=command["id"])
        assert command["id"] in [each["id"] for each in (await call("exec_list"))["sessions"]]
        assert "timeout" in (await call("executor_run", fails=True, command="true", timeout=301))["message"]
        assert (await call("me", fails=True, project_id="other"))["error"] == "project_not_found"

    async def as_reader(call):
        for name in ("exec", "executor_run"):
            assert (await call(name, fails=True, command="true"))["error"] == "forbidden"
        for name in ("restart", "reset", "snapshot_create", "snapshot_list"):
            assert (await call(name, fails=True))["error"] == "forbidden"
        for name in ("snapshot_restore", "snapshot_delete"):
            assert (await call(name, fails=True, name="any"))["error"] == "forbidden"
        assert (await call("request_access", capability="executor.run"))["status"] == "pending"
        assert len((await call("access_requests"))["access_requests"]) == 1

    called = set()
    asyncio.run(session("agent", as_agent))
    assert asyncio.run(session("reader", as_reader)) == called


def test_neither_the_key_nor_the_secret_is_anywhere_afterwards(workspace, agent, refs, replies):
    key_line = vault.outside_key().splitlines()[4]
    marks = [TOKEN, base64.b64encode(TOKEN.encode()).decode()[:-4], key_line]
    running = [
        agent.jail("echo $T; sleep 3", env={"T": refs.token}, wait=0),
        agent.ssh_run("web1", "sleep 3", wait=1),
    ]
    arguments = subprocess.check_output("cat /proc/[0-9]*/cmdline 2>/dev/null; true", shell=True).decode()
    pod = workspace.pod()["metadata"]["name"]
    volumes = [
        cluster.attempt(
            "exec", pod, "-i", "-c", container, "--", "grep", "-rlFf-", *paths, stdin="\n".join(marks)
        )
        for container, paths in (
            ("shell", ["/workspace", "/root", "/tmp"]),
            ("sandbox", ["/work", "/run/agents"]),
        )
    ]
    results = [json.dumps(agent.job(job, wait=30)) for job in running]
    logs = [
        cluster.kubectl(
            "logs", f"--selector={selector}", "--all-containers", "--tail=-1", namespace=namespace
        )
        for selector, namespace in (
            ("app.kubernetes.io/name=execbay", cluster.RELEASE_NAMESPACE),
            (f"execbay.dev/workspace={workspace.name}", cluster.NAMESPACE),
        )
    ]
    resources = cluster.kubectl(
        "get", "execbay,events,configmaps,pods,pvc", "--all-namespaces", "--output=json"
    )

    assert ("bwrap" in arguments, "***" in results[0], "echo $T" in resources) == (True, True, True)
    assert [(each.returncode, each.stdout) for each in volumes] == [(1, "")] * 2
    everything = "".join(
        [arguments, resources, json.dumps(ok(agent.get("v1/me"))), *results, *logs, *replies]
    )
    assert [mark for mark in marks if mark in everything] == []
