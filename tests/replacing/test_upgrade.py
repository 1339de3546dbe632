"""A release stores one of everything, and is upgraded. Its supervisors then serve under the new API."""

import json
import subprocess
from types import SimpleNamespace

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster import snapshots, vault
from tests.cluster.agent import failed, ok, printed, refused
from tests.cluster.cli import as_owner, set_password
from tests.cluster.ssh_login import Login
from tests.cluster.workspaces import BUSYBOX, Workspace
from tests.drills.traffic import traffic
from tests.waiting import eventually

PASSWORD, OWNERS = "an old password", "the owner's old password"
COUNTER = "n=0; until [ -e enough ]; do echo $((n++)); sleep 0.05; done; echo $n >last; exit 7"
TREE = "cd /; find workspace/kept root/kept -printf '%p %y %m %U %s %T@ %l\\n' | sort; cat workspace/kept/a"
HOSTS = "## Hosts\n\n| ref | host | user |\n|---|---|---|\n| web1 | 203.0.113.80 | visitor |\n"
PROPERTY = '<propertyupdate xmlns="DAV:"><set><prop><c xmlns="x:">blue</c></prop></set></propertyupdate>'
LOCK = '<lockinfo xmlns="DAV:"><lockscope><exclusive/></lockscope><locktype><write/></locktype></lockinfo>'


def store_everything(make, refs, folder):
    spec = vault.granted([refs.counted, refs.token], keys=[refs.key])
    spec["keys"][0]["secrets"][0]["maxUses"] = 1
    spec["keys"].append({"name": "guest", "permissions": []})
    workspace = make(plan="pro", start="OnDemand", egress={"fixedIP": True}, setup="echo >>setups", **spec)
    agent, browser = workspace.agent(), workspace.client()
    agent.sh(
        "mkdir kept ~/kept; echo old >kept/a; ln -s a kept/b; chown 7 kept/a; cat >infra.md", stdin=HOSTS
    )
    ok(agent.request("PUT", "files/locked", content="x"))
    assert agent.request("PROPPATCH", "dav/kept/a", content=PROPERTY).status_code == 207
    set_password(workspace, PASSWORD)
    set_password(workspace, OWNERS, "--owner")
    assert browser.post("api/browser/sign-in", data={"password": PASSWORD}).status_code == 303
    as_owner("hosts", "accept", workspace.name)
    workspace.add_target("gate", **vault.BASTION)
    printed(agent.ssh_run("web1", "true"))
    as_owner("approve", ok(workspace.agent("guest").ask("executor.run"))["id"])

    others = stopped, deleted, running, resting = [make(image=BUSYBOX, start="OnDemand") for _ in range(4)]
    for each in others:
        each.agent().sh("echo old | tee note >~/note")
    stopped.stop()
    resting.stop()
    deleted.delete()
    return SimpleNamespace(
        workspace=workspace,
        stopped=stopped,
        deleted=deleted,
        running=running,
        resting=resting,
        key=agent.key,
        cookies=browser.cookies,
        tree=agent.sh(TREE),
        lock=agent.request("LOCK", "dav/locked", content=LOCK).headers["Lock-Token"],
        link=ok(agent.post("v1/links", json={"path": "kept/a"})),
        job=agent.jail("echo worked | tee result", env={"A": refs.counted}),
        login=Login(agent, folder),
        executor=agent.executor(),
        targets=agent.targets()["targets"],
        pods=workspace.pod_uids(),
    )


@pytest.fixture(scope="module")
def refs(store):
    return store(counted="used once", token="an old secret", key=vault.outside_key())


@pytest.fixture(scope="module")
def old(module_workspace, refs, tmp_path_factory):
    old = store_everything(module_workspace, refs, tmp_path_factory.mktemp("ssh"))
    old.counting = old.workspace.agent().start(COUNTER, headers={"Idempotency-Key": "old"})
    image = cluster.component_pods("api")[0]["spec"]["containers"][0]["image"]

    with traffic(old.workspace) as old.traffic:
        subprocess.run(["hack/up"], check=True)
        selector = "app.kubernetes.io/name=execbay"
        eventually(
            lambda: image not in json.dumps(cluster.items("pods", selector, namespace="execbay")), 120, 1
        )

    assert old.workspace.pod()["spec"]["initContainers"][0]["image"] == image
    return old


@pytest.fixture(scope="module")
def agent(old):
    return old.workspace.client(key=old.key)


def test_no_call_fails_and_the_pod_stays(old, agent):
    assert (old.traffic.failures, old.workspace.pod_uids()) == ([], old.pods)
    assert agent.sh("wc -l <setups") == "1"


def test_a_command_runs_throughout(old, agent):
    retried = agent.start(COUNTER, headers={"Idempotency-Key": "old"})
    assert (retried["state"], retried["started_at"]) == ("running", old.counting["started_at"])
    agent.sh("touch enough")

    result = agent.finish(old.counting)

    assert result["exit_code"] == 7
    assert result["output"].split() == [str(n) for n in range(int(agent.sh("cat last")))]


def test_credentials_open(old):
    workspace = old.workspace

    assert workspace.credentials()[1] == old.key
    assert workspace.client(auth=("agent", PASSWORD)).get("files/kept/a").text == "old\n"
    assert "Sign out" in workspace.client(auth=("owner", OWNERS)).get("console").text
    assert workspace.client(cookies=old.cookies).get("files/kept/a").text == "old\n"
    assert workspace.client().get(old.link["url"]).text == "old\n"
    assert printed(workspace.agent("guest").jail("echo granted")) == "granted"
    assert old.login.sh("cat result") == "worked"


def test_records_open(old, agent, refs, tmp_path):
    executor = agent.executor()

    assert old.job.items() <= agent.job(old.job).items()
    assert [executor[name] for name in ("stop_at", "budget", "outgoing_ip")] == [
        old.executor[name] for name in ("stop_at", "budget", "outgoing_ip")
    ]
    assert agent.targets()["targets"] == old.targets
    refused(agent.submit("true", env={"A": refs.counted}), 403, "secret_used_up")
    with vault.another_host_key("far", tmp_path):
        failed(agent.ssh_run("web1", "true"), "host_key_changed")


def test_volumes_open(old, agent):
    assert agent.sh(TREE) == old.tree
    assert "blue" in agent.request("PROPFIND", "dav/kept/a", headers={"Depth": "0"}).text
    assert old.stopped.agent().get("files/note").text == "old\n"
    for each in (old.stopped, old.deleted.apply(image=BUSYBOX)):
        assert each.agent().sh("cat note ~/note") == "old\nold"


def test_the_old_supervisor_runs_commands(agent):
    split = agent.run("cat; echo $A >&2; id -un", stdin="in ", env={"A": "error"}, user="nobody", split=True)
    shell, sleeper = agent.start(interactive=True), agent.start("sleep 300", lossless=True)
    ok(agent.input(shell, text="stty size; exit 3\n", cols=99, rows=9))

    assert (split["stdout"], split["stderr"]) == ("in nobody\n", "error\n")
    assert ("9 99" in (ended := agent.finish(shell))["output"], ended["exit_code"]) == (True, 3)
    assert sleeper["id"] in agent.get("v1/sessions").text
    assert agent.cancel(sleeper)["cancelled"]
    assert agent.run("sleep 300", timeout=0.1)["timed_out"]
    assert agent.sh("cat", stdin="") == ""


def test_the_old_supervisor_serves_files(old, agent):
    content = bytes(range(256)) * 40_000
    ok(agent.put("files/new/large", content=content))
    ok(agent.post("files/new/joined", json={"parts": ["kept/a", "kept/a"]}))
    ok(agent.patch("files/new/joined", json={"to": "new/moved"}))
    ok(agent.put("v1/fs", params={"path": "/tmp/any", "user": "nobody"}, content="any"))
    copy = {"Destination": f"{agent.base_url}dav/new/copied"}
    assert agent.request("COPY", "dav/new/moved", headers=copy).status_code == 201

    assert agent.get("files/new/large").content == content
    assert [each["name"] for each in ok(agent.get("files/new/"))["entries"]] == ["copied", "large", "moved"]
    assert agent.request("PROPFIND", "dav/new/", headers={"Depth": "1"}).text.count("<D:response") == 4
    assert agent.get("files/new/?archive=tar.gz").content.startswith(b"\x1f\x8b")
    assert agent.get("v1/fs", params={"path": "/tmp/any"}).text == "any"
    refused(agent.put("dav/locked", content="y"), 423, "locked")
    assert agent.request("UNLOCK", "dav/locked", headers={"Lock-Token": old.lock}).status_code == 204
    ok(agent.delete("files/new?recursive=true"))


def test_the_old_supervisor_runs_jobs(old, agent, refs):
    assert printed(agent.jail("cat result; echo $A", env={"A": refs.token})) == "worked\n***"
    assert printed(agent.ssh_run("gate", "cat", stdin_path="kept/a")) == "old"
    assert ok(agent.get(f"{agent.project}/executor/sandbox"))["available"] is True
    sleeper = agent.jail("sleep 300", wait=0)
    ok(agent.delete(f"{agent.project}/executor/jobs/{sleeper['job_id']}"))
    failed(agent.job(sleeper, wait=20), "cancelled")


def test_the_old_supervisor_serves_mcp(agent):
    def call(name, **arguments):
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        reply = agent.post("mcp", json={**message, "params": {"name": name, "arguments": arguments}})
        return ok(reply)["result"]["structuredContent"]

    assert call("exec", command="echo tool")["output"] == "tool\n"
    assert call("file_read", path="kept/a")["content"] == "old\n"
    assert call("file_search", pattern="old")["error"] == "restart_required"


def test_a_call_that_is_too_new_says_so_and_a_restart_brings_the_new_supervisor(old):
    with Workspace("demo").agent() as agent:
        agent.sh("mkdir -p folder; echo old >folder/note")
        assert "/v1/restart" in refused(agent.get("v1/archive?path=folder"), 409, "restart_required")

        ok(agent.post("v1/restart"))

        assert b"old\n" in agent.get("v1/archive?path=folder").content


def test_an_old_pod_opens_no_port(old, agent):
    keys = old.workspace.get()["spec"]["keys"]
    refused(agent.get("v1/ports"), 403, "forbidden")
    old.workspace.patch(keys=[*keys, {"name": "viewer", "permissions": ["ports"]}])
    viewer = old.workspace.agent("viewer")

    eventually(lambda: refused(viewer.post("v1/ports", json={"port": 8000}), 409, "restart_required"))


def test_an_old_pod_takes_no_snapshot_until_it_is_restarted_and_an_old_volume_does(old, agent):
    refused(agent.post("v1/snapshots"), 403, "forbidden")
    for workspace in (old.running, old.resting):
        workspace.patch(keys=snapshots.KEYS)
        eventually(lambda each=workspace: each.agent().get("v1/snapshots").is_success)
    saver = old.running.agent()

    assert "/v1/restart" in refused(saver.post("v1/snapshots"), 409, "restart_required")
    assert saver.sh("cat note") == "old"
    ok(saver.post("v1/restart"))

    for each in (saver, old.resting.agent()):
        snapshot = snapshots.take(each)
        each.sh("rm note ~/note")
        ok(snapshots.restore(each, snapshot))
        assert each.sh("cat note ~/note") == "old\nold"
