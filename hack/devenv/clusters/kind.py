"""A kind cluster, for machines where Docker runs."""

import shutil
import socket

from devenv import conda
from devenv.builders import Docker, docker_problem
from devenv.clusters.base import Cluster
from devenv.paths import CHECKOUT_NAME, CLUSTER_FILES, STATE
from devenv.steps import Argument, StepError, succeeds

NODE = f"{CHECKOUT_NAME}-control-plane"
NODE_IMAGE = "kindest/node:v1.34.3"


class KindCluster(Cluster):
    folder = STATE / "kind"
    kubeconfig = folder / "kubeconfig"
    tools = conda.Tools(*conda.CLIENTS, "kubernetes-kind=0.31")
    builder = Docker()

    def check_prerequisites(self) -> None:
        if problem := docker_problem():
            raise StepError(f"{problem}\nThis checkout's cluster is in Docker.")
        self.builder.install()
        conda.check_prerequisites()

    def is_running(self) -> bool:
        return (self.folder / "ready").exists() and succeeds("docker", "exec", NODE, "true")

    def start(self, listener: socket.socket) -> None:
        listener.close()  # Docker listens there from now on.
        config = self.folder / "kind.yaml"
        config.write_text((CLUSTER_FILES / "kind.yaml").read_text().replace("$PORT", str(self.port)))
        self._kind("create", "cluster", "--config", config, "--image", NODE_IMAGE, "--wait", "3m")
        self.run("kubectl", "apply", "-f", CLUSTER_FILES / "kind-storage-class.yaml")
        (self.folder / "ready").touch()

    def remove(self) -> None:
        if self.folder.exists():
            self._kind("delete", "cluster")
            shutil.rmtree(self.folder)

    def ctr_command(self) -> list[Argument]:
        return ["docker", "exec", "--interactive", NODE, "ctr"]

    def entry_command(self) -> list[Argument]:
        return ["env"]

    def _kind(self, *arguments: Argument) -> None:
        self.run("kind", *arguments, "--name", CHECKOUT_NAME)
