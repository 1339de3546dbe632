import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.cluster.agent import ok, refused
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


def test_the_free_plan_has_files_links_and_webdav_but_no_commands(new_workspace):
    workspace = new_workspace(plan="free")
    agent = workspace.agent()
    workspace.await_condition("Ready", reason="NoExecutor")
    assert (agent.executor()["available"], workspace.pod_uids()) == (False, [])

    ok(agent.put("files/notes/a.txt", content=b"kept"))
    link = ok(agent.post("v1/links", json={"path": "notes/a.txt"}))
    assert agent.request("PROPFIND", "dav/notes/", headers={"Depth": "1"}).status_code == 207
    refused(agent.exec("true"), 409, "executor_unavailable")
    refused(agent.ask("executor.start"), 409, "executor_unavailable")
    workspace.scale(1)
    eventually(lambda: workspace.get("executor")["spec"]["replicas"] == 0)
    assert [container["name"] for container in workspace.pod()["spec"]["containers"]] == ["files"]
    assert workspace.conditions()["Ready"]["status"] == "True"

    eventually(lambda: workspace.pod_uids() == [], every=0.5)
    assert workspace.client().get(link["url"]).content == b"kept"


def test_file_calls_wait_while_the_volume_changes_hands_and_cost_no_time(new_workspace):
    workspace = new_workspace(plan="solo", image=BUSYBOX)
    agent, done, counts = workspace.agent(), threading.Event(), set()
    ok(agent.put("files/count", content=b"0"))
    assert (workspace.status()["timeLeft"], workspace.status()["state"]) == ("1h", "Stopped")

    def write_and_read():
        for count in itertools.takewhile(lambda _: not done.wait(0.05), itertools.count(1)):
            ok(agent.put("files/count", content=b"%d" % count))
            assert agent.get("files/count").content == b"%d" % count
        return count

    def settled_on(container):
        pods = workspace.children("pods")
        counts.add(len(pods))
        return [(pod["spec"]["containers"][0]["name"], pod["status"]["phase"]) for pod in pods] == [
            (container, "Running")
        ]

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write_and_read)
        try:
            workspace.scale(1)
            eventually(lambda: settled_on("shell"), every=0.2)
            agent.sh("echo old >theirs; chown 7:7 theirs; chmod 600 theirs")
            workspace.scale(0)
            eventually(lambda: settled_on("files"), every=0.2)
        finally:
            done.set()

    assert int(agent.get("files/count").content) == writing.result()
    assert max(counts) == 1
    ok(agent.put("files/theirs", content=b"new"))
    owner = workspace.kubectl(
        "exec", workspace.pod()["metadata"]["name"], "--", "stat", "-c%u %a", "/workspace/theirs"
    )
    assert owner == "7 600\n"
