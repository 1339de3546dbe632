"""A namespace is saved, lost with the whole release, and restored."""

import subprocess

import pytest
import yaml

from tests.cluster import kubectl as cluster
from tests.cluster import network
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.cluster.network import OPEN_NAMESPACE
from tests.cluster.workspaces import Workspace
from tests.disruptive.backup import host_key, remove_team, restore, save
from tests.waiting import eventually

pytestmark = network.needs_outside


@pytest.fixture
def saved():
    yield (workspace := Workspace("saved", OPEN_NAMESPACE))
    workspace.remove_all()
    remove_team()
    workspace.kubectl("delete", "secrets", "--selector=execbay.dev/vault")


def helm(*arguments, stdin=None):
    return subprocess.check_output(
        ["helm", "--namespace", RELEASE_NAMESPACE, *arguments], input=stdin, text=True
    )


def delete_the_namespace(saved, new_workspace):
    saved.agent().sh("true")
    volumes = {claim["spec"]["volumeName"] for claim in saved.children("pvc")}

    cluster.kubectl("delete", "namespace", OPEN_NAMESPACE, "--timeout=90s")

    eventually(lambda: not volumes & {each["metadata"]["name"] for each in cluster.items("pv")}, every=0.5)
    selector = "--selector=app.kubernetes.io/component in (api, operator)"
    cluster.kubectl("delete", "pods", selector, "--grace-period=1", namespace=RELEASE_NAMESPACE)
    cluster.await_component("api", 2)
    cluster.await_service()
    assert new_workspace().running().agent().sh("echo served") == "served"


def reinstall():
    def kept():
        uids = [each["metadata"]["uid"] for each in demo.children("pods,pvc,secrets")]
        return uids, host_key()

    demo = Workspace("demo").running()
    before, values = kept(), helm("get", "values", "execbay", "--output=yaml")
    assert "image" in yaml.safe_load(values)

    try:
        # Helm 4's own wait for a deletion may end too early, or never.
        helm("uninstall", "execbay")
        eventually(lambda: not cluster.items("deployments,services,pods", namespace=RELEASE_NAMESPACE), 90, 1)
        assert kept() == before
    finally:
        helm("install", "execbay", "charts/execbay", "--values=-", "--wait", "--timeout=2m", stdin=values)
        cluster.await_service()

    with demo.agent() as agent:
        assert (agent.sh("echo back"), kept()) == ("back", before)


@pytest.mark.timeout(600)
def test_a_deletion_is_clean_an_uninstall_keeps_workspaces_and_a_backup_restores_everything(
    saved, new_workspace, tmp_path
):
    save(saved, tmp_path)
    delete_the_namespace(saved, new_workspace)
    reinstall()
    restore(saved, tmp_path)
