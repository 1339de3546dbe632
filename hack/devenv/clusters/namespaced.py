"""The real Kubernetes programs, in Linux namespaces of their own. hack/cluster/node runs them."""

import functools
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from devenv import conda, debian
from devenv.builders import Buildah, docker_problem
from devenv.clusters import cgroups, image_store, process
from devenv.clusters.base import Cluster, import_image
from devenv.paths import CACHE, CHECKOUT_NAME, CLUSTER_FILES, ROOT, STATE
from devenv.steps import Argument, StepError, succeeds, tail, wait_until

HOST_PACKAGES = {
    "conntrack": "conntrack",
    "git": "git",
    "iproute2": "ip",
    "iptables": "iptables",
    "nftables": "nft",
    "openssh-client": "ssh-keygen",
    "openssl": "openssl",
}
RUNTIME_PACKAGES = ["containerd", "containernetworking-plugins", "runc"]
RUNTIME = CACHE / "container-runtime"
# The server, and those of its libraries that the client doesn't bring.
OPENSSH_PACKAGES = ["openssh-server", "libnsl2", "libwrap0"]
OPENSSH = CACHE / "openssh-server"

UNSHARE = ["unshare", "--net", "--mount", "--pid", "--cgroup", "--uts", "--ipc", "--fork", "--mount-proc"]

# The node has its own of these.
HIDDEN_FOLDERS = ["/run", "/var/lib", "/var/log"]


class NamespacedCluster(Cluster):
    folder = STATE / "node"
    kubeconfig = folder / "k8s" / "super-admin.conf"
    tools = conda.Tools(*conda.CLIENTS, "kubernetes-server=1.34", "kubernetes-node=1.34", "etcd", "coredns")
    builder = Buildah()
    values = (*Cluster.values, CLUSTER_FILES / "outside-values.yaml")

    _process_record = folder / "process"
    _cgroups_record = folder / "cgroups"
    _ready = folder / "ready"
    _containerd_root = folder / "lib" / "containerd"

    def check_prerequisites(self) -> None:
        needs: dict[str, Callable[[], bool]] = {
            "Linux": lambda: sys.platform == "linux",
            "x86-64": conda.has_kubernetes,
            "root": lambda: os.geteuid() == 0,
            "Debian's apt-get": debian.can_install,
            "cgroup v1": cgroups.uses_v1,
            "the right to make namespaces with unshare": lambda: succeeds(*UNSHARE, "true"),
            f"a checkout and a home outside {', '.join(HIDDEN_FOLDERS)}": lambda: (
                not any(
                    path.is_relative_to(hidden) for path in (ROOT, CACHE, STATE) for hidden in HIDDEN_FOLDERS
                )
            ),
        }
        for need, is_met in needs.items():
            if not is_met():
                raise StepError(f"{docker_problem() or ''}\nA cluster without Docker needs {need}.".strip())

    def is_running(self) -> bool:
        return self._ready.exists() and self._pid() is not None

    def start(self, listener: socket.socket) -> None:
        debian.install(HOST_PACKAGES)
        debian.unpack(OPENSSH_PACKAGES, OPENSSH)
        self.stock([self.builder.base_image("pause")])
        image_store.lend(self._containerd_root)
        self._launch_node(listener)
        wait_until(lambda: self._ready.exists() or not self._pid(), timeout=300)
        if not self.is_running():
            raise StepError(f"The cluster didn't start.\n{self._log_tails()}")

    def stock(self, images: Sequence[str]) -> None:
        debian.unpack(RUNTIME_PACKAGES, RUNTIME)
        with image_store.opened(RUNTIME / "usr/bin") as ctr:
            for image in images:
                import_image(image, ctr, functools.partial(self._export_for, image_store.FOLDER))

    def remove(self) -> None:
        if pid := self._pid():
            os.kill(pid, signal.SIGKILL)  # The node's process 1 dies with it, and takes all the others.
        if self._cgroups_record.exists():
            left = list(map(Path, self._cgroups_record.read_text().splitlines()))
            if not wait_until(lambda: all(map(cgroups.try_to_remove, left)), timeout=60):
                raise StepError(f"Processes are left in the cluster's cgroups, named {CHECKOUT_NAME}.")
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def environment(self) -> dict[str, str]:
        return super().environment() | {
            "OUTSIDE_URL": "http://203.0.113.80",
            "OUTSIDE_SSH": "visitor@203.0.113.80",
            "OUTSIDE_SSH_INNER": "visitor@192.168.77.2",
            "OUTSIDE_SSH_KEY": str(self.folder / "outside" / "key"),
        }

    def ctr_command(self) -> list[Argument]:
        return [*self._nsenter(), "--mount", RUNTIME / "usr/bin/ctr"]

    def entry_command(self) -> list[Argument]:
        use_cluster_dns = 'mount --no-mtab --bind "$0" /etc/resolv.conf && exec "$@"'
        private_mounts = ["unshare", "--mount", "--propagation", "slave"]
        resolver = self.folder / "resolv.conf"
        return [*self._nsenter(), *private_mounts, "sh", "-c", use_cluster_dns, resolver]

    def _export_command(self, image: str, scratch: Path) -> list[Argument]:
        return self._export_for(self._containerd_root, image, scratch)

    def _export_for(self, root: Path, image: str, scratch: Path) -> list[Argument]:
        layers = [root / image_store.BLOBS / digest for digest in self.builder.layer_digests(image)]
        present = list(filter(Path.exists, layers))
        # A partial export compresses its layers, which is slow and hides them from the next comparison.
        if len(present) > len(layers) / 2:
            return self.builder.partial_export_command(image, present, scratch)
        return self.builder.export_command(image)

    def _pid(self) -> int | None:
        return process.living_pid(self._process_record)

    def _nsenter(self) -> list[str]:
        if not (pid := self._pid()):
            raise StepError("The cluster isn't running: hack/up starts it.")
        return ["nsenter", "--target", str(pid), "--net"]

    def _launch_node(self, listener: socket.socket) -> None:
        own_cgroups = cgroups.below_own(CHECKOUT_NAME)
        self._cgroups_record.write_text("\n".join(map(str, own_cgroups)))
        for cgroup in own_cgroups:
            cgroups.create(cgroup)
            # With the usual share, a whole cluster would weigh no more than one process of a test.
            cgroups.double_processor_share(cgroup)
        # A process must be in the cgroups before unshare makes them its root.
        join = 'while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs"; shift; done; shift; exec "$@"'
        programs = [
            self.tools.bin,
            RUNTIME / "usr/bin",
            RUNTIME / "usr/sbin",
            "/usr/sbin:/usr/bin:/sbin:/bin",
        ]
        environment = {
            "PATH": os.pathsep.join(map(str, programs)),
            "HOME": str(self.folder),
            "CNI_PLUGINS": str(RUNTIME / "usr/lib/cni"),
            "OPENSSH": str(OPENSSH),
            "PYTHON": os.path.realpath(sys.executable),
            "PYTHONPATH": str(ROOT / "hack"),
        }
        (self.folder / "log").mkdir()
        with (self.folder / "log" / "node.log").open("w") as log:
            node = subprocess.Popen(
                [
                    "sh",
                    "-ec",
                    join,
                    "sh",
                    *own_cgroups,
                    "--",
                    *UNSHARE,
                    "--kill-child",
                    CLUSTER_FILES / "node",
                ],
                cwd=self.folder,
                env=environment,
                stdin=listener.fileno(),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        process.remember(node.pid, self._process_record)

    def _log_tails(self) -> str:
        logs = sorted(self.folder.glob("log/*.log"))
        return "\n".join(f"--- {log}\n{tail(log.read_text(errors='replace'), 5)}" for log in logs)
