"""A key opens one workspace, as far as its permissions go and for as long as it is listed."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from tests.cluster.agent import ok, refused
from tests.cluster.kubectl import RELEASE_NAMESPACE, component_pods, kubectl, replica_urls
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


def root_url(agent):
    return str(agent.base_url.copy_with(path="/"))


def test_a_key_works_at_the_root_and_tells_its_caller_about_itself(workspace, agent):
    at_root = workspace.client(root_url(agent), agent.key)
    me = ok(at_root.get("v1/me"))

    assert agent.key.startswith(f"xb_workspaces_{workspace.name}_")
    assert (me["project_id"], me["base_url"], me["identity"]) == (workspace.name, workspace.url, "key:agent")
    assert me["permissions"] == ["exec", "files", "links", "executor.run"]
    assert (me["limits"]["cpu"], me["limits"]["memory_bytes"]) == (1.75, 2560 * 2**20)
    assert (me["limits"]["max_processes"], me["limits"]["running_commands"]) == (512, 16)
    assert at_root.sh("echo root") == "root"


def test_no_key_and_wrong_keys_are_refused(workspace, agent):
    for key in (
        None,
        "nonsense",
        agent.key + "0",
        "xb_nowhere_nothing_0",
        f"xb_workspaces_{workspace.name}_",
    ):
        response = workspace.client(key=key).post("v1/exec", content="not even JSON")
        refused(response, 401, "unauthorized")
        assert "WWW-Authenticate" in response.headers


def test_one_workspaces_key_opens_nothing_in_another(workspace, agent, new_workspace):
    copied_hash = {"name": "copied", "sha256": hashlib.sha256(agent.key.encode()).hexdigest()}
    other = new_workspace(image=BUSYBOX, keys=[{"name": "agent"}, copied_hash]).running()
    session = other.agent().run("echo private")

    refused(other.client(key=agent.key).exec("true"), 401, "unauthorized")
    refused(agent.get(f"v1/sessions/{session['id']}"), 404, "session_not_found")
    assert ok(workspace.client(root_url(agent), agent.key).get("v1/me"))["project_id"] == workspace.name


def test_the_pod_holds_no_key_and_no_cluster_credential(workspace, agent):
    everything = agent.sh("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /proc/mounts 2>/dev/null; true")

    assert "xb_" not in everything
    assert "serviceaccount" not in everything
    assert "xb_" not in json.dumps([workspace.pod(), workspace.get(), workspace.events()])
    assert agent.sh("cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep -c ' 0A ' || true") == "0"
    for pod in component_pods("api") + component_pods("operator"):
        assert agent.key not in kubectl("logs", pod["metadata"]["name"], namespace=RELEASE_NAMESPACE)


def test_a_command_cannot_take_over_the_supervisors_stream(agent):
    attach = (
        "/execbay/ld.so --library-path /execbay/lib /execbay/bin/execbay -I -S -m execbay_executor.attach"
    )

    assert agent.run(f"{attach}; true", timeout=5)["bytes"] == b""


def test_a_key_of_ones_own_its_permissions_and_its_expiry(new_workspace):
    workspace = new_workspace(image=BUSYBOX).running()
    key = f"xb_workspaces_{workspace.name}_my-own_secret"
    own = {"name": "own", "sha256": hashlib.sha256(key.encode()).hexdigest().upper()}
    caller = workspace.client(key=key)

    workspace.patch(keys=[{**own, "permissions": ["files"]}])
    assert "exec" in refused(caller.exec("true"), 403, "forbidden")
    refused(caller.get("v1/sessions"), 403, "forbidden")

    expiry = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=4)
    workspace.patch(keys=[{**own, "expiresAt": expiry.isoformat()}])
    eventually(lambda: caller.exec("true").is_success, seconds=2)
    eventually(lambda: "expired" in refused(caller.exec("true"), 401, "unauthorized"))
    assert expiry <= datetime.now(UTC) < expiry + timedelta(seconds=2)
    eventually(lambda: workspace.get()["status"]["keys"] == [{"name": "own", "state": "Expired"}])
    assert [each["metadata"]["name"] for each in workspace.children("secrets")] == [
        f"{workspace.name}.signing"
    ]


def test_revocation_reaches_every_replica_within_2_seconds_and_cuts_a_wait_short_of_its_output(new_workspace):
    workspace = new_workspace(image=BUSYBOX, keys=[{"name": "agent"}, {"name": "doomed"}]).running()
    doomed = workspace.agent("doomed")
    with replica_urls() as urls, ThreadPoolExecutor() as pool:
        callers = [workspace.client(url, doomed.key) for url in urls]
        assert all(caller.exec("true").is_success for caller in callers)
        waiting = pool.submit(doomed.exec, "touch began; until [ -e go ]; do sleep 0.05; done; echo secret")
        agent = workspace.agent()
        eventually(lambda: agent.run("ls began")["exit_code"] == 0)

        workspace.patch(keys=[{"name": "agent"}])

        eventually(lambda: all(caller.get("v1/me").status_code == 401 for caller in callers), seconds=2)
        agent.sh("touch go")
        refused(waiting.result(), 401, "unauthorized")


def test_deleting_a_keys_secret_rotates_it(new_workspace):
    workspace = new_workspace(image=BUSYBOX).running()
    old = workspace.agent()
    session = old.run("true")

    workspace.kubectl("delete", "secret", workspace.get()["status"]["keys"][0]["secretName"])

    eventually(lambda: old.get("v1/me").status_code == 401, seconds=2)
    new = workspace.agent()
    assert new.sh("echo rotated") == "rotated"
    refused(new.get(f"v1/sessions/{session['id']}"), 404, "session_not_found")
