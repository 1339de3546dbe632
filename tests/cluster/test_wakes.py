"""A wake runs the supervisor from the copy on the volume, and a workspace may do without its sandbox."""

import json
import secrets

from devenv.enforcer import early
from execbay_crds.meta import WORKSPACE_LABEL
from tests.cluster import kubectl as cluster
from tests.cluster import network
from tests.cluster.admission import broken_webhook
from tests.cluster.agent import ok, printed, refused
from tests.cluster.network import FAR, PRIVATE, needs_outside
from tests.cluster.pools import Pool
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


def init_containers(workspace):
    return [each["name"] for each in workspace.pod()["spec"].get("initContainers", [])]


def on_the_volume(workspace, script):
    """As an administrator could, while the workspace is off."""
    mount = {"name": "files", "mountPath": "/volume"}
    container = {"name": "it", "image": BUSYBOX, "command": ["sh", "-ec", script], "volumeMounts": [mount]}
    claim = {"claimName": workspace.status()["volumeClaimName"]}
    spec = {"containers": [container], "volumes": [{"name": "files", "persistentVolumeClaim": claim}]}
    name = f"{workspace.name}-visitor"
    workspace.kubectl(
        "run", name, f"--image={BUSYBOX}", "--restart=Never", f"--overrides={json.dumps({'spec': spec})}"
    )
    try:
        workspace.kubectl("wait", f"pod/{name}", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=90s")
    finally:
        workspace.kubectl("delete", "pod", name, "--wait=false")


def stopped_after_use(workspace):
    workspace.agent().sh("echo kept >file")
    workspace.stop()
    return workspace


def test_a_wake_needs_no_init_container_and_the_agent_cannot_change_what_it_runs(new_workspace):
    stopped = stopped_after_use(new_workspace())
    agent = stopped.agent()

    tries = "touch /execbay/new; rm /execbay/ld.so; chmod 0 /execbay; ln /execbay/ld.so /workspace/link"
    causes = [each.rpartition(": ")[2] for each in agent.run(tries)["output"].splitlines()]

    assert init_containers(stopped) == []
    assert causes == [*["Read-only file system"] * 3, "Invalid cross-device link"]
    assert printed(agent.jail("touch file && echo written")) == "written"


@needs_outside
def test_a_wake_does_not_wait_for_the_kubelet_where_the_network_plugin_does_not(new_workspace):
    stopped = stopped_after_use(new_workspace(early.PREFIX + secrets.token_hex(4)))
    agent, has_address = stopped.agent(), "has(object.status.podIP)"

    with broken_webhook(WORKSPACE_LABEL, stopped.name, ["pods/status"], ["UPDATE"], only_if=has_address):
        stopped.scale(1)
        stopped.await_condition("Running")
        begun = agent.start("read line; echo $line")

        assert network.reached(agent, (PRIVATE, 80), (FAR, 80)) == [(FAR, 80)]
        assert printed(agent.jail("echo jailed")) == "jailed"
        assert agent.get("files/file").text == "kept\n"
        assert stopped.pod()["status"]["phase"] == "Pending"

    eventually(lambda: stopped.pod()["status"]["phase"] == "Running", 90)
    ok(agent.input(begun, text="still here\n"))
    assert agent.finish(begun)["output"] == "still here\n"


def test_a_lost_copy_costs_only_time_and_none_is_kept_where_a_link_could_lead_to_it(new_workspace):
    stopped = stopped_after_use(new_workspace(image=BUSYBOX))
    assert "keptRuntime" in stopped.status("executor")
    on_the_volume(stopped, "cd /volume; rm -r runtime; mv root elsewhere; ln -s elsewhere root")

    stopped.scale(1)
    stopped.await_condition("Running", seconds=180)

    assert stopped.agent().sh("cat file") == "kept"
    assert init_containers(stopped) == ["install-supervisor", "read-image"]
    assert "keptRuntime" not in stopped.status("executor")


def test_a_workspace_without_a_sandbox_has_one_container_and_one_disk(new_workspace):
    pool = Pool()
    pool.apply(1, sandbox=False)
    try:
        cold, warm_pods = new_workspace(image=BUSYBOX, sandbox=False), pool.full()
        warm = new_workspace(image=BUSYBOX, sandbox=False, pool=pool.name)
        assert warm.agent().sh("hostname") in warm_pods
    finally:
        cluster.kubectl("delete", "workspacepool", pool.name)

    for each in (cold, warm):
        agent = each.agent()
        assert "sandbox: false" in refused(agent.submit("true"), 409, "sandbox_unavailable")
        assert ok(agent.get(f"{agent.project}/executor/sandbox"))["available"] is False
        assert [container["name"] for container in each.pod()["spec"]["containers"]] == ["shell"]
        assert len(each.children("pvc")) == 1

    cold.stop()
    refused(cold.agent().submit("true"), 409, "sandbox_unavailable")
    assert cold.get("executor")["spec"]["replicas"] == 0

    warm.patch(sandbox=None)
    eventually(lambda: "was made with" in refused(warm.agent().submit("true"), 409, "sandbox_unavailable"))
    assert "`sandbox`" in warm.await_condition("RestartPending")["message"]
