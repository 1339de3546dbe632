"""Where there can be no jail, everything else works."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster import network, vault
from tests.cluster.agent import ok, printed, refused
from tests.cluster.pools import pool_of_two
from tests.cluster.workspaces import BUSYBOX

NAMESPACE = "workspaces-quota"

pytestmark = network.needs_outside


@pytest.fixture
def baseline():
    cluster.kubectl("label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=baseline")
    yield
    cluster.kubectl("label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce-")


def test_under_baseline_the_pod_starts_and_only_jails_are_refused(baseline, new_workspace):
    with vault.secret({"key": vault.outside_key()}, namespace=NAMESPACE) as refs:
        workspace = new_workspace(namespace=NAMESPACE, image=BUSYBOX, **vault.granted(keys=[refs.key]))
        workspace.add_target("far", **vault.BASTION)
        agent = workspace.running().agent()

        fix = workspace.await_condition("SandboxReady", "False", "ProfileRefused")["message"]

        assert "sandbox.profile" in fix
        assert fix in refused(agent.submit("true"), 409, "sandbox_unavailable")
        assert fix in refused(agent.post(f"{agent.project}/executor/ssh-access"), 409, "ssh_not_ready")
        assert ok(agent.get(f"{agent.project}/executor/sandbox"))["available"] is False
        assert (agent.sh("echo here"), printed(agent.ssh_run("far", "hostname"))) == ("here", "far")
        assert workspace.conditions()["Ready"]["status"] == "True"


def test_the_shipped_profile_allows_jails_under_baseline_and_a_stricter_one_is_found_out(
    baseline, new_workspace
):
    # The kubelet's folder, as this process sees it.
    profiles = Path(os.environ["OUTSIDE_SSH_KEY"]).parents[1] / "lib" / "kubelet" / "seccomp"
    profiles.mkdir(exist_ok=True)
    installed = Path(shutil.copy("charts/execbay/profiles/execbay-sandbox.json", profiles))
    values = ["sandbox.profile=localhost", "sandbox.localhost.appArmor="]

    with cluster.operator_with(values, "EXECBAY_SANDBOX"):
        workspace = new_workspace(namespace=NAMESPACE, image=BUSYBOX)
        assert printed(workspace.agent().jail("echo jailed")) == "jailed"

        profile = json.loads(installed.read_text())
        profile["syscalls"][0]["names"].append("pivot_root")
        installed.write_text(json.dumps(profile))
        stricter = new_workspace(namespace=NAMESPACE, image=BUSYBOX).running()
        assert "pivot_root" in stricter.await_condition("SandboxReady", "False", "JailFailed")["message"]


def test_without_jails_no_claim_is_made_for_work_and_none_is_lost(new_workspace):
    def volumes(workspace):
        return sorted(each["metadata"]["labels"]["execbay.dev/volume"] for each in workspace.children("pvc"))

    earlier = new_workspace(image=BUSYBOX, shareWithSandbox=True)
    printed(earlier.agent().jail("echo kept >file"))

    with cluster.operator_with(["sandbox.profile=off"], "EXECBAY_SANDBOX"), pool_of_two() as pool:
        ok(earlier.agent().post("v1/restart"))
        cold, warm_pods = new_workspace(image=BUSYBOX), pool.full()
        warm = new_workspace(image=BUSYBOX, pool=pool.name)

        assert warm.agent().sh("hostname") in warm_pods
        for each in (cold, warm, earlier):
            each.await_condition("SandboxReady", "False", "TurnedOff")
        assert [volumes(each) for each in (cold, warm, earlier)] == [["files"], ["files"], ["files", "work"]]
        assert earlier.agent().sh("cat /work/file") == "kept"

    ok(cold.agent().post("v1/restart"))
    assert printed(cold.agent().jail("pwd")) == "/work"
