"""A guest that joins the local cluster as a second node. Its configuration is hack/cluster/second-node."""

import json
import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from devenv import debian, images, release, steps
from devenv.clusters.namespaced import RUNTIME, NamespacedCluster
from devenv.lab import guest
from devenv.lab.frame import Lab
from devenv.paths import CLUSTER_FILES, ROOT, STATE
from devenv.steps import Argument, StepError, step, wait_until

NAME = "second"
POD_RANGE = "10.244.255.0/24"
API_SERVER = "10.200.0.1"
PACKAGES = ["conntrack", "containerd", "containernetworking-plugins", "iptables", "nftables", "runc"]
PROFILES = ROOT / "charts" / "execbay" / "profiles"
# At full speed, the kubelet's periodic work alone can fill the guest. Its heartbeats, every 10 s by its own
# clock, must still come within the node controller's 50 s.
CLOCK_SLOWDOWN = 3
# How many times longer the tests wait.
PATIENCE = 5
# The servers allow a stream 10 s to open, and the operator allows a reply 5 s. The guest can take longer.
PATIENT_START = """import runpy, sys
from execbay_kube import stream
from execbay_operator.adapters import sandbox, supervisor
stream._CONNECT_SECONDS = 45
sandbox._REPLY_SECONDS = supervisor._REPLY_SECONDS = 60
runpy.run_module(sys.argv.pop(), run_name="__main__")"""


def run(lab: Lab) -> int:
    cluster = lab.cluster()
    machine = join(cluster, lab)
    stretch_time_outs(cluster, lab)
    return lab.pytest(variables(machine))


def variables(machine: guest.Guest) -> dict[str, str]:
    return {
        "LAB_MONITOR": str(machine.monitor),
        "LAB_VOLUMES": str(*machine.shares.values()),
        "TEST_PATIENCE": str(PATIENCE),
    }


def join(cluster: NamespacedCluster, lab: Lab) -> guest.Guest:
    # Both nodes have every volume, as on a network filesystem, so the storage keeps out no second writer.
    shares = {"/var/lib/volumes": cluster.folder / "lib" / "volumes"}
    machine = guest.Guest(
        STATE / "lab-node", network=cluster.entry_command(), shares=shares, kernel_options=_slow_clock()
    )
    lab.cleanup.callback(_forget_node, cluster)
    lab.cleanup.enter_context(machine.running(PACKAGES, partial(_prepare, cluster)))
    with step("Join the cluster"):
        route = ("ip", "route", "add", POD_RANGE, "via", guest.ADDRESS)
        steps.run(*route, through=machine.entry_command(), env={"PATH": debian.SYSTEM_PATH})
        _enforce_policies(cluster, machine)
        if not wait_until(lambda: _is_ready(cluster), timeout=1200):
            log = machine.run("journalctl", "--unit=kubelet", "--lines=30")
            raise StepError(f"The second node is not ready.\n{log}")
    apparmor = machine.run("apparmor_parser", "--version").split()[3]
    lab.facts["Second node"] = f"{machine.describe()}, AppArmor {apparmor}"
    lab.facts["Its clock"] = f"{CLOCK_SLOWDOWN} times slower"
    return machine


def _slow_clock() -> list[str]:
    """The guest counts the host's cycles, and is told that more of them make a second."""
    found = re.search(r"bogomips\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text())
    if not found:
        raise StepError("hack/lab node needs a host with x86-64.")
    kilohertz = float(found[1]) * 500
    return ["tsc=reliable", f"tsc_early_khz={kilohertz * CLOCK_SLOWDOWN:.0f}"]


def stretch_time_outs(cluster: NamespacedCluster, lab: Lab) -> None:
    with step("Give the operator and the API more time for the guest"):
        for server in ("operator", "api"):
            lab.cleanup.callback(_start_with, cluster, server, "-m")
            _start_with(cluster, server, "-c", PATIENT_START)


def _start_with(cluster: NamespacedCluster, server: str, *options: str) -> None:
    kubectl, deployment = ("kubectl", "-n", release.NAMESPACE), f"deployment/{release.NAME}-{server}"
    container = {"name": server, "command": ["python", *options, f"execbay_{server}"]}
    patch = {"spec": {"template": {"spec": {"containers": [container]}}}}
    cluster.run(*kubectl, "patch", deployment, "--patch", json.dumps(patch))
    cluster.run(*kubectl, "rollout", "status", deployment, "--timeout=10m")


def _prepare(cluster: NamespacedCluster, root: Path) -> None:
    shutil.copytree(CLUSTER_FILES / "second-node", root, dirs_exist_ok=True)
    for program in ("kubelet", "kube-proxy"):
        shutil.copy(cluster.tools.bin / program, root / "usr/local/bin")
        guest.systemctl(root, "enable", program)
    pki, credentials = cluster.kubeconfig.parent / "pki", root / "etc/kubernetes"
    shutil.copy(pki / "ca.crt", credentials)
    shutil.copy(cluster.kubeconfig, credentials)
    cluster.run(
        *("kubeadm", "init", "phase", "kubeconfig", "kubelet", "--node-name", NAME, "--cert-dir", pki),
        *("--kubeconfig-dir", credentials, "--apiserver-advertise-address", API_SERVER),
        *("--kubernetes-version", cluster.run("kubeadm", "version", "-o", "short").strip()),
    )
    # As docs/jail.md tells an administrator to.
    for name, folder in (("json", "var/lib/kubelet/seccomp"), ("apparmor", "etc/apparmor.d")):
        (root / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(PROFILES / f"execbay-sandbox.{name}", root / folder)
    _unpack_images(cluster, root / "var/lib/containerd")


def _unpack_images(cluster: NamespacedCluster, store: Path) -> None:
    """A containerd on the host fills the guest's store, in seconds rather than minutes."""
    values = cluster.run("helm", "get", "values", release.NAME, "-n", release.NAMESPACE, "-o", "json")
    tags = json.loads(values)["image"]
    references = [images.SERVERS.reference(tags["tag"]), images.WORKSPACE.reference(tags["workspaceTag"])]
    references += map(cluster.builder.base_image, ("pause", "busybox"))
    exports = (shlex.join(map(str, cluster.builder.export_command(each))) for each in references)
    script = f"""
        mount -t tmpfs tmpfs /run
        containerd --root "$0" --config <(echo 'version = 2
            disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]') &
        until ctr version >/dev/null; do kill -0 $!; done
        {"; ".join(f"{export} | ctr --namespace k8s.io images import -" for export in exports)}
        kill $! && wait
    """
    apart = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    path = os.pathsep.join([str(RUNTIME / "usr/bin"), debian.SYSTEM_PATH])
    steps.run("bash", "-eo", "pipefail", "-c", script, store, through=apart, env={"PATH": path})


def _enforce_policies(cluster: NamespacedCluster, machine: guest.Guest) -> None:
    """The first node sees nothing of what stays within the second. Only nft itself runs in the guest."""
    environment = cluster.environment() | {"PYTHONPATH": str(ROOT / "hack")}
    again_and_again: list[Argument] = ["sh", "-c", 'while true; do "$@"; sleep 1; done', "sh"]
    machine.spawn(
        "enforcer",
        *(*machine.entry_command(), "env", *map("=".join, environment.items())),
        *("unshare", "--pid", "--fork", "--kill-child", *again_and_again),
        *(sys.executable, "-m", "devenv.enforcer", NAME, *machine.ssh_from_the_link()),
    )


def _is_ready(cluster: NamespacedCluster) -> bool:
    with suppress(StepError):
        return bool(cluster.run("kubectl", "wait", "--for=condition=Ready", f"node/{NAME}", "--timeout=60s"))
    return False


def _forget_node(cluster: NamespacedCluster) -> None:
    if cluster.is_running():
        cluster.run("kubectl", "delete", "node", NAME, "--ignore-not-found")
        pods = ("pods", "--all-namespaces", f"--field-selector=spec.nodeName={NAME}")
        cluster.run("kubectl", "delete", *pods, "--force")
