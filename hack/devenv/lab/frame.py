"""What every part of the lab is given: a cluster, a way to run its tests, and a list of what to undo."""

import platform
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from devenv import clusters, virtualenv
from devenv.bringup import bring_up
from devenv.clusters import cgroups
from devenv.clusters.namespaced import NamespacedCluster
from devenv.paths import ROOT, VENV
from devenv.steps import StepError, say, step


@dataclass
class Lab:
    part: str
    pytest_arguments: Sequence[str]
    as_is: bool
    # Unwinds when the part ends, also after a failure or Ctrl-C.
    cleanup: ExitStack
    # What the part ran on. It is printed at the end.
    facts: dict[str, str] = field(default_factory=dict)

    def cluster(self) -> NamespacedCluster:
        """The local cluster, running this checkout. It is removed at the end unless it ran before."""
        cluster = clusters.choose()
        if not isinstance(cluster, NamespacedCluster):
            raise StepError(f"hack/lab {self.part} needs the cluster in namespaces, and here it is kind.")
        if not cluster.is_running():
            if self.as_is:
                raise StepError("The cluster isn't running: hack/up starts it.")
            self.cleanup.callback(_remove, cluster)
        if not self.as_is:
            bring_up()
        node = cluster.get("/api/v1/nodes/node")["status"]["nodeInfo"]
        self.facts["Host"] = f"Linux {platform.release()}, cgroup {'v1' if cgroups.uses_v1() else 'v2'}"
        self.facts["Local node"] = f"Kubernetes {node['kubeletVersion']}, {node['containerRuntimeVersion']}"
        return cluster

    def pytest(
        self, variables: Mapping[str, str] = {}, *, also: Sequence[str] = (), in_cluster: bool = True
    ) -> int:
        """Runs tests/lab/PART and the files in `also`, unless the user names others. Returns the status."""
        if not in_cluster:
            virtualenv.sync()
        paths = " ".join([f"tests/lab/{self.part}", *also])
        entry = [str(ROOT / "hack" / "in")] if in_cluster else []
        settings = [f"{name}={value}" for name, value in variables.items()]
        program = [str(VENV / "bin" / "pytest"), f"--override-ini=testpaths={paths}"]
        command = [*entry, "env", *settings, *program, *self.pytest_arguments]
        say("\n$ pytest")
        # In a session of its own it gets one interruption, ours, and then has time to tear down.
        with subprocess.Popen(command, cwd=ROOT, start_new_session=True) as pytest:
            try:
                return pytest.wait()
            except KeyboardInterrupt:
                pytest.send_signal(signal.SIGINT)
                with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                    pytest.wait(timeout=120)
                pytest.kill()
                raise


def _remove(cluster: NamespacedCluster) -> None:
    with step("Remove the cluster"):
        cluster.remove()
