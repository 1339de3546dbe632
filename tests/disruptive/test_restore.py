"""One namespace is saved, lost with the whole release, and restored, in the order of these tests.

hack/test-restore runs the first and the last, with a new cluster in between.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.cluster import kubectl as cluster
from tests.cluster import network, vault
from tests.cluster.agent import failed, ok, printed, refused
from tests.cluster.cli import set_password
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.cluster.network import OPEN_NAMESPACE
from tests.cluster.workspaces import Workspace
from tests.pages import ROOT, blocks
from tests.waiting import eventually

pytestmark = network.needs_outside

PASSWORD = "saved password"
FILES = "stat -c '%n %a %u' /workspace/report /root/private; cat /workspace/report"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Path(os.environ.get("BACKUP_FOLDER") or tmp_path_factory.mktemp("backup"))


@pytest.fixture(scope="module")
def saved():
    yield (workspace := Workspace("saved", OPEN_NAMESPACE))
    workspace.remove_all()
    workspace.kubectl("delete", "secrets", "--selector=execbay.dev/vault")


def follow_the_docs(step, folder):
    script = blocks("docs/backup.md", "sh")[step].content.replace("examples/", f"{ROOT}/examples/")
    script = script.replace("workspaces backup debian:12", f"{OPEN_NAMESPACE} backup localhost/debian:dev")
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=folder, check=True)


def host_key():
    return cluster.secret_entries("execbay-ssh", namespace=RELEASE_NAMESPACE)


def helm(*arguments, stdin=None):
    return subprocess.check_output(
        ["helm", "--namespace", RELEASE_NAMESPACE, *arguments], input=stdin, text=True
    )


def test_a_namespace_is_saved(saved, folder):
    entries = {"token": "counted", "key": vault.outside_key()}
    with vault.secret(entries, namespace=OPEN_NAMESPACE) as refs:
        spec = vault.granted([refs.token], keys=[refs.key])
        spec["keys"][0]["secrets"][0]["maxUses"] = 1
        saved.apply(plan="pro", start="OnDemand", egress={"fixedIP": True}, **spec)
        saved.add_target("gate", **vault.BASTION)
        agent = saved.agent()
        agent.sh("echo kept >report; chown 7 report; install -m 600 report /root/private")
        printed(agent.jail("echo worked >/work/result", env={"TOKEN": refs.token}))
        printed(agent.ssh_run("gate", "true"))
        set_password(saved, PASSWORD)
        facts = {
            "key": agent.key,
            "token": refs.token,
            "host_key": host_key(),
            "files": agent.sh(FILES),
            "link": ok(agent.post("v1/links", json={"path": "report"}))["url"],
        }
        saved.stop()
        (folder / "facts.json").write_text(json.dumps(facts | {"executor": agent.executor()}))

        follow_the_docs(0, folder)

    resources = json.loads((folder / "backup/resources.json").read_text())["items"]
    assert not any("status" in each or "uid" in each["metadata"] for each in resources)
    assert len(list(folder.glob("backup/saved*.tar.gz"))) == 2


def test_a_namespace_deletes_cleanly_and_the_others_are_served(saved, new_workspace):
    saved.agent().sh("true")
    volumes = {claim["spec"]["volumeName"] for claim in saved.children("pvc")}

    cluster.kubectl("delete", "namespace", OPEN_NAMESPACE, "--timeout=90s")

    eventually(lambda: not volumes & {each["metadata"]["name"] for each in cluster.items("pv")}, every=0.5)
    selector = "--selector=app.kubernetes.io/component in (api, operator)"
    cluster.kubectl("delete", "pods", selector, "--grace-period=1", namespace=RELEASE_NAMESPACE)
    cluster.await_component("api", 2)
    cluster.await_service()
    assert new_workspace().running().agent().sh("echo served") == "served"


def test_an_uninstall_keeps_workspaces_with_their_pods_and_the_host_key():
    def kept():
        uids = [each["metadata"]["uid"] for each in demo.children("pods,pvc,secrets")]
        return uids, host_key()

    demo = Workspace("demo").running()
    before, values = kept(), helm("get", "values", "execbay", "--output=yaml")
    assert "image" in yaml.safe_load(values)

    try:
        helm("uninstall", "execbay", "--cascade=foreground", "--wait")
        assert not cluster.items("deployments,services,pods", namespace=RELEASE_NAMESPACE)
        assert kept() == before
    finally:
        helm("install", "execbay", "charts/execbay", "--values=-", "--wait", "--timeout=2m", stdin=values)
        cluster.await_service()

    with demo.agent() as agent:
        assert (agent.sh("echo back"), kept()) == ("back", before)


def test_everything_is_restored(saved, folder, tmp_path):
    facts = json.loads((folder / "facts.json").read_text())
    before = facts["executor"]

    follow_the_docs(1, folder)
    cluster.kubectl("rollout", "status", "deployment/execbay-api", namespace=RELEASE_NAMESPACE)
    cluster.await_component("operator", 1)
    cluster.await_service()

    saved.await_condition("Running", "False", "Stopped")
    agent = saved.client(key=facts["key"])
    eventually(lambda: agent.get("v1/me").is_success)
    after = agent.executor()
    assert after["remaining_seconds"] < after["budget"]["runtime_seconds"]
    for fact in ("remaining_seconds", "budget", "outgoing_ip"):
        assert after[fact] == before[fact]
    assert (agent.sh(FILES), host_key()) == (facts["files"], facts["host_key"])
    assert printed(agent.jail("cat /work/result; touch /work/more")) == "worked"
    assert saved.client().get(facts["link"]).text == "kept\n"
    assert saved.client(auth=("agent", PASSWORD)).get("files/report").text == "kept\n"
    refused(agent.submit("true", env={"TOKEN": facts["token"]}), 403, "secret_used_up")
    with vault.another_host_key("far", tmp_path):
        failed(agent.ssh_run("gate", "true"), "host_key_changed")
