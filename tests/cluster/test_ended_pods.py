"""The Executor says why a pod ended, and a restart leaves the budget as it was."""

from datetime import datetime

from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


def await_next_pod(workspace, uid, seconds=60):
    eventually(lambda: set(workspace.pod_uids()) - {uid}, seconds, every=0.5)
    eventually(lambda: workspace.status("executor").get("podName") == workspace.pod()["metadata"]["name"])
    return workspace.running().pod()


def told(workspace, reason):
    return [(each["type"], each["message"]) for each in workspace.events() if each["reason"] == reason]


def test_a_restart_keeps_work_and_the_stop_time_and_needs_no_approval(new_workspace):
    def claims():
        return {each["metadata"]["uid"] for each in workspace.children("pvc")}

    workspace = new_workspace(image=BUSYBOX, plan="solo")
    workspace.await_condition("Ready")
    workspace.scale(1)
    (uid,) = workspace.running().pod_uids()
    stop_at, claims_before = workspace.status("executor")["stopAt"], claims()

    workspace.kubectl("annotate", "executor", workspace.name, f"execbay.dev/restart-pod={uid}")
    pod = await_next_pod(workspace, uid)

    status, started_at = workspace.status("executor"), datetime.fromisoformat(pod["status"]["startTime"])
    assert status["stopAt"] == stop_at
    assert pod["spec"]["activeDeadlineSeconds"] == (datetime.fromisoformat(stop_at) - started_at).seconds
    assert claims() == claims_before
    (ending,) = status["endedPods"]
    assert (ending["uid"], ending["reason"]) == (uid, "Restarted")
    assert told(workspace, "Restarted") == [("Normal", ending["message"])]
    assert workspace.agent().sh("echo back") == "back"


def test_a_pod_over_its_disk_limit_is_recorded_as_evicted(new_workspace):
    workspace = new_workspace(image=BUSYBOX, resources={"limits": {"ephemeral-storage": "128Mi"}}).running()
    (uid,) = workspace.pod_uids()

    workspace.agent().start("head -c 300000000 /dev/zero >/tmp/full")
    await_next_pod(workspace, uid, seconds=150)

    (ending,) = workspace.status("executor")["endedPods"]
    assert (ending["uid"], ending["reason"]) == (uid, "Evicted")
    assert "ephemeral" in ending["message"]
    assert told(workspace, "Evicted") == [("Warning", ending["message"])]
