"""The operator makes the cluster match a Workspace, and its files outlast everything but its volume."""

import json

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster.agent import refused
from tests.cluster.workspaces import BUSYBOX, manifest
from tests.waiting import eventually


def uid(item):
    return item["metadata"]["uid"]


def test_an_empty_spec_is_a_working_workspace_with_the_default_limits(workspace):
    pod, executor = workspace.pod(), workspace.get("executor")

    assert pod["spec"]["containers"][0]["resources"]["limits"] == {
        "cpu": "1750m",
        "memory": "2560Mi",
        "ephemeral-storage": "10Gi",
    }
    assert executor["status"]["podName"] == pod["metadata"]["name"]
    assert {kind: each["status"] for kind, each in workspace.conditions().items()}.items() >= {
        ("Ready", "True"),
        ("Running", "True"),
    }
    assert "Running" in workspace.kubectl("get", "ws", workspace.name)
    assert "most is killed" in " ".join(workspace.kubectl("explain", "workspace.spec.maxProcesses").split())


def test_an_image_with_neither_python_nor_glibc_nor_bash(new_workspace):
    agent = new_workspace(image=BUSYBOX).running().agent()

    assert agent.sh("echo $0; ls /lib /usr/bin/python3 /bin/bash 2>&1 | grep -c 'No such'") == "/bin/sh\n3"
    assert agent.sh("cat <<END | wc -c\n" + "é" * 100_000 + "\nEND") == "200001"
    assert agent.run("sleep 300", timeout=0.2)["timed_out"]
    assert agent.sh("tty", tty=True).startswith("/dev/pts/")


def test_a_name_of_63_characters_works(new_workspace):
    workspace = new_workspace("n" * 63, image=BUSYBOX, keys=[{"name": "k" * 63}]).running()

    assert workspace.agent("k" * 63).sh("echo long") == "long"


@pytest.mark.parametrize(
    ("name", "spec", "named"),
    [
        ("n" * 64, {}, "at most 63 characters"),
        ("with.dot", {}, "no dot"),
        ("bad", {"keys": [{"name": "a"}, {"name": "a"}]}, "Duplicate"),
        ("bad", {"keys": [{"name": "a", "permissions": ["root"]}]}, "permissions"),
        ("bad", {"keys": [{"name": "a", "sha256": "abc"}]}, "sha256"),
        ("bad", {"resources": {"limits": {"memory": "2560m"}}}, "at least 128Mi"),
        ("bad", {"resources": {"limits": {"cpu": -1}}}, "at least 50m"),
        ("bad", {"resources": {"requests": {"cpu": -1}}}, "requests.cpu"),
        ("bad", {"storage": {"size": "10 GB"}}, "storage.size"),
        ("bad", {"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "s"}}}]}, "valueFrom"),
        ("bad", {"securityContext": {"privileged": True}}, "securityContext"),
        ("bad", {"maxProcesses": 1}, "maxProcesses"),
    ],
)
def test_kubectl_apply_refuses_what_cannot_work(name, spec, named):
    result = cluster.attempt(
        "apply", "--dry-run=server", "--filename=-", stdin=json.dumps(manifest(name, **spec))
    )

    assert result.returncode != 0
    assert named in result.stderr


def test_scale_and_suspend_stop_the_pod_and_keep_the_files(new_workspace):
    workspace = new_workspace(image=BUSYBOX).running()
    agent = workspace.agent()
    agent.sh("echo kept >file; chmod 600 file; echo home >/root/file; echo gone >/file")

    workspace.stop()
    assert workspace.children("pods") == []
    assert workspace.conditions()["Ready"]["status"] == "True"
    assert cluster.attempt("scale", f"executor/{workspace.name}", "--replicas=2").returncode != 0

    workspace.patch(suspend=True)
    workspace.scale(1)
    workspace.await_condition("Ready", reason="Suspended")
    assert "suspended" in refused(agent.exec("true"), 409, "executor_not_ready")

    workspace.patch(suspend=False)
    workspace.running()
    assert agent.sh("cat file /root/file; stat -c %a file; ls /file 2>/dev/null; true") == "kept\nhome\n600"


@pytest.mark.parametrize("mishap", ["delete", "evict", "delete the executor"])
def test_a_lost_pod_comes_back_with_its_files(new_workspace, mishap):
    workspace = new_workspace(image=BUSYBOX).running()
    agent, pod = workspace.agent(), workspace.pod()["metadata"]["name"]
    session, running = agent.run("echo kept >file"), agent.start("sleep 300")

    if mishap == "evict":
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        path = f"/api/v1/namespaces/workspaces/pods/{pod}/eviction"
        cluster.kubectl("create", "--raw", path, "--filename=-", stdin=json.dumps(eviction))
    else:
        workspace.kubectl("delete", f"pod/{pod}" if mishap == "delete" else f"executor/{workspace.name}")

    eventually(lambda: workspace.get("executor")["status"].get("podName") not in (None, pod))
    assert agent.sh("cat file") == "kept"
    assert agent.read(session)["exit_code"] == 0
    lost = agent.read(running)
    assert (lost["state"], lost["error"]) == ("lost", "evicted" if mishap == "evict" else "pod_replaced")
    assert len(workspace.children("pods")) == 1


def test_a_pod_that_the_kubelet_fails_is_replaced(new_workspace):
    workspace = new_workspace(image=BUSYBOX).running()
    old = workspace.pod()

    workspace.kubectl(
        "patch", "pod", old["metadata"]["name"], "--patch", '{"spec": {"activeDeadlineSeconds": 1}}'
    )

    eventually(lambda: [uid(pod) != uid(old) for pod in workspace.children("pods")] == [True], 90, every=0.3)
    assert workspace.agent().sh("echo back") == "back"


def test_a_recreated_workspace_finds_its_retained_volume_but_not_its_old_key(new_workspace):
    workspace = new_workspace(image=BUSYBOX).running()
    old = workspace.agent()
    old.sh("echo kept >file")

    workspace.delete()
    workspace.apply(image=BUSYBOX).running()

    assert workspace.agent().sh("cat file") == "kept"
    assert len(workspace.children("pvc")) == 2
    refused(old.exec("true"), 401, "unauthorized")


def test_when_deleted_can_be_changed_both_ways(new_workspace):
    workspace = new_workspace(image=BUSYBOX, storage={"whenDeleted": "Delete"}).running()

    def owned():
        return "ownerReferences" in workspace.children("pvc")[0]["metadata"]

    assert owned()
    workspace.patch(storage={"whenDeleted": "Retain"})
    eventually(lambda: not owned())
    workspace.patch(storage={"whenDeleted": "Delete"})
    eventually(owned)

    workspace.delete()
    eventually(lambda: workspace.children("pvc,pods,secrets,executors") == [], 60, every=0.3)


def test_setup_runs_before_the_first_command_and_env_changes_need_no_restart(new_workspace):
    env = [{"name": "GREETING", "value": "$(hello)"}]
    workspace = new_workspace(image=BUSYBOX, env=env, setup='sleep 1\necho "$GREETING" >>/tmp/setup')
    agent = workspace.agent()
    assert agent.sh("cat /tmp/setup") == "$(hello)"
    assert "hello" not in json.dumps(workspace.pod())

    workspace.patch(env=[{"name": "GREETING", "value": "changed"}])
    workspace.running()

    assert agent.sh("echo $GREETING; cat /tmp/setup") == "changed\n$(hello)"


@pytest.mark.parametrize("change", [{"resources": {"limits": {"memory": "1Gi"}}}, {"setup": "touch /new"}])
def test_a_change_waits_for_the_next_start_and_says_so(new_workspace, change):
    workspace = new_workspace(image=BUSYBOX).running()
    pod = workspace.pod()

    workspace.patch(**change)
    workspace.await_condition("RestartPending")
    assert uid(workspace.pod()) == uid(pod)

    workspace.stop()
    workspace.scale(1)
    assert "RestartPending" not in workspace.running().conditions()
    limit = workspace.pod()["spec"]["containers"][0]["resources"]["limits"]["memory"]
    assert (limit == "1Gi", workspace.agent().run("ls /new")["exit_code"] == 0) == (
        "resources" in change,
        "setup" in change,
    )
