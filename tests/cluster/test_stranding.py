"""Whatever an agent does to its container, it gets back to work, and is told what happened."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from execbay_kube.pods import Pod
from execbay_kube.stream import Stream
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.in_process import connected
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

SABOTAGES = [
    "rm /dev/null",
    "rm /dev/null; mkdir /dev/null",
    "rm -rf /dev/* 2>&1",
    "rm /etc/passwd /etc/group",
    "rm /etc/passwd; mkdir /etc/passwd",
    "rm /etc/group; mkfifo /etc/group",
    "head -c 100000 /dev/zero | tr '\\0' x >>/etc/passwd",
    "rm -rf /workspace 2>&1; chmod 0 /workspace",
]


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return module_workspace(keys=[{"name": "agent"}, {"name": "files", "permissions": ["files"]}]).running()


@pytest.mark.parametrize("sabotage", SABOTAGES)
async def test_a_new_stream_opens_after(workspace, agent, sabotage):
    agent.sh("cp /etc/passwd /etc/group /tmp")
    agent.run(sabotage)
    pod = Pod.read(workspace.pod())
    try:
        enter = ("exec", pod.metadata.name, "--", "true")
        eventually(lambda: cluster.attempt(*enter).returncode == 0, 15, every=0.3)
        async with connected() as connection:
            await (await Stream.connect(connection, pod)).close()
    finally:
        agent.run("rm -rf /etc/passwd /etc/group; cp /tmp/passwd /tmp/group /etc; chmod 755 /workspace")


@pytest.mark.parametrize(
    "sabotage", ["rm /dev/null; echo x >/dev/null", "chmod 600 /dev/null", "rm /dev/[nz]*"]
)
def test_the_next_command_has_its_devices_back(agent, sabotage):
    agent.sh(sabotage)

    assert agent.sh("echo x >/dev/null; cat /dev/null; head -c3 /dev/zero | wc -c", user="nobody") == "3"


def test_a_thread_leak_is_stopped_and_many_threads_are_not(agent):
    threads = (
        "import contextlib, threading as t, time; t.stack_size(65536)\n"
        "with contextlib.suppress(RuntimeError):\n"
        "  for _ in range({}): t.Thread(target=time.sleep, args=[300], daemon=True).start()\n"
        "time.sleep({})"
    )
    assert agent.run(argv=["python", "-c", threads.format(1000, 0.3)])["exit_code"] == 0

    leak = agent.run(argv=["python", "-c", threads.format(4000, 20)])

    assert (leak["exit_code"], leak["error"]) == (137, "process_limit")
    assert "threads" in leak["message"]
    assert agent.sh("echo on") == "on"


def test_a_restart_brings_back_a_wrecked_system_and_keeps_the_files(workspace, agent):
    refused(workspace.agent("files").post("v1/restart"), 403, "forbidden")
    running = agent.start("sleep 300")
    ended = agent.run("echo kept >kept; rm -rf /usr/bin")
    assert "/v1/restart" in refused(agent.exec("true"), 422, "invalid_request")

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(agent.finish, running)
        restarted = ok(agent.post("v1/restart"))

    after = agent.run("cat kept")
    assert restarted == {"boot_id": after["boot_id"], "state": "running"}
    assert after["output"] == "kept\n"
    assert after["boot_id"] != ended["boot_id"]
    assert agent.read(ended)["exit_code"] == 0
    for lost in (waiting.result(), agent.read(running)):
        assert (lost["state"], lost["error"]) == ("lost", "container_restarted")
        assert "/v1/restart" in lost["message"]


def test_a_restart_needs_no_supervisor(workspace, agent):
    # A debugger is the one thing that can stop process 1.
    seize = "import ctypes, time; time.sleep(0.5); ctypes.CDLL(None).ptrace(16, 1, 0, 0); time.sleep(300)"
    frozen = agent.start(argv=["python", "-c", seize])
    state = ("exec", workspace.pod()["metadata"]["name"], "--", "cat", "/proc/1/status")
    eventually(lambda: "tracing stop" in workspace.kubectl(*state), every=0.3)

    assert ok(agent.post("v1/restart"))["boot_id"] != frozen["boot_id"]
    assert agent.sh("echo back") == "back"


def test_a_restart_runs_a_failed_setup_in_a_new_container(new_workspace):
    setup = "test ! -e /spoilt; touch /spoilt; test -e /root/second || { touch /root/second; exit 9; }"
    workspace = new_workspace(image=BUSYBOX, setup=setup)
    workspace.await_condition("Ready", "False", "SetupFailed")
    agent = workspace.agent()
    assert "/v1/restart" in refused(agent.exec("true"), 409, "executor_not_ready")

    assert ok(agent.post("v1/restart"))["state"] == "running"


def test_a_restart_starts_an_executor_only_where_a_command_would(new_workspace):
    workspace = new_workspace(image=BUSYBOX, start="OnApproval")
    workspace.await_condition("Ready", reason="Stopped")
    agent = workspace.agent()
    assert "executor.start" in refused(agent.post("v1/restart"), 409, "executor_not_ready")

    workspace.patch(start="OnDemand")
    workspace.await_condition("Ready", reason="Stopped")
    assert ok(agent.post("v1/restart"))["boot_id"] == agent.run("true")["boot_id"]


def test_a_command_lost_to_the_disk_limit_says_so(new_workspace):
    workspace = new_workspace(image=BUSYBOX, resources={"limits": {"ephemeral-storage": "128Mi"}})
    agent = workspace.agent()
    session = agent.start("head -c 200000000 /dev/zero >/tmp/filler; sleep 200")

    waited = agent.finish(session)
    agent.sh("true")

    for lost in (waited, agent.read(session)):
        assert (lost["state"], lost["error"]) == ("lost", "evicted")
        assert "ephemeral" in lost["message"]


def test_a_command_lost_to_a_drain_says_so(workspace, agent):
    session, pod = agent.start("sleep 300"), workspace.pod()["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    path = f"/api/v1/namespaces/workspaces/pods/{pod}/eviction"

    cluster.kubectl("create", "--raw", path, "--filename=-", stdin=json.dumps(eviction))

    assert agent.finish(session)["error"] == "evicted"
    agent.sh("true")
    assert "Eviction API" in agent.read(session)["message"]
