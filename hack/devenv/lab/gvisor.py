"""Debian's runsc as a RuntimeClass of the local cluster, and the cluster's tests under it."""

import gzip
import json
import os
import shlex
import sys
from pathlib import Path

from devenv import debian
from devenv.clusters.namespaced import NamespacedCluster
from devenv.lab.frame import Lab
from devenv.paths import CACHE
from devenv.steps import StepError, say, wait_until

# hack/cluster/node has a runtime handler for each.
SUITES = ["bookworm", "trixie"]
CLUSTER_TESTS = [
    *("commands", "sessions", "output", "processes", "limits", "kept_records"),
    *("files", "files_while_off", "own_image", "isolation", "allow_lists", "ssh_run"),
]


def run(lab: Lab) -> int:
    suites = os.environ.get("GVISOR_SUITES", "").split() or SUITES
    if unknown := set(suites) - set(SUITES):
        raise StepError(f"GVISOR_SUITES may name {' and '.join(SUITES)}, but not {', '.join(unknown)}.")
    cluster = lab.cluster()
    files = [f"tests/cluster/test_{name}.py" for name in CLUSTER_TESTS]
    statuses = []
    for suite in suites:
        name = add_runtime_class(lab, cluster, suite)
        say(f"\nUnder {name}:")
        variables = {"TEST_RUNTIME_CLASS": name, "PYTEST_PLUGINS": "tests.lab.gvisor.differences"}
        statuses.append(lab.pytest(variables, also=files))
    return max(statuses)


def add_runtime_class(lab: Lab, cluster: NamespacedCluster, suite: str) -> str:
    name = f"runsc-{suite}"
    debian.unpack(["runsc"], CACHE / name, suite)
    lab.facts[name] = f"{_version(CACHE / name)}, with --network=host"

    shim = [os.path.realpath(sys.executable), "-IS", str(Path(__file__).with_name("runsc_shim.py"))]
    handler = cluster.folder / "runtimes" / name
    handler.parent.mkdir(exist_ok=True)
    # The pod's namespace is that "host". On a recent Linux these releases take it for the machine's own,
    # and refuse to run gVisor's network stack in it.
    runsc = [str(CACHE / name / "usr/bin/runsc"), "--network=host"]
    handler.write_text(f'#!/bin/sh\nexec {shlex.join([*shim, *runsc])} "$@"\n')
    handler.chmod(0o755)

    manifest = handler.with_suffix(".json")
    runtime_class = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}}
    manifest.write_text(json.dumps({**runtime_class, "handler": name}))
    lab.cleanup.callback(_remove, cluster, name)
    cluster.run("kubectl", "apply", "--filename", manifest)
    return name


def _remove(cluster: NamespacedCluster, name: str) -> None:
    """The handler's program stays, since containerd needs it to take down the last pods."""

    def users(kind: str) -> list[dict[str, str]]:
        listed = json.loads(cluster.run("kubectl", "get", kind, "--all-namespaces", "--output=json"))["items"]
        return [each["metadata"] for each in listed if each["spec"].get("runtimeClassName") == name]

    for left in users("workspaces"):
        cluster.run("kubectl", "--namespace", left["namespace"], "delete", "workspace", left["name"])
    cluster.run("kubectl", "delete", "runtimeclass", name, "--ignore-not-found")
    # The kubelet gives a sandbox two minutes to stop before it tries again.
    if not wait_until(lambda: not users("pods"), timeout=180):
        raise StepError(f"Pods of the RuntimeClass {name} are left: hack/down removes them.")


def _version(folder: Path) -> str:
    """Debian's build does not know its own."""
    with gzip.open(folder / "usr/share/doc/runsc/changelog.Debian.gz", "rt") as changelog:
        return changelog.readline().split()[1].strip("()")
