"""What the two kinds of cluster have in common."""

import json
import os
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from devenv.builders import Builder
from devenv.conda import Tools
from devenv.paths import CHECKOUT_NAME, CLUSTER_FILES, STATE, VENV
from devenv.steps import Argument, StepError, pipe, run, scratch_folder, step, wait_until

NODE_PORTS = range(30000, 32768)
PORT_FILE = STATE / "port"


class Cluster(ABC):
    folder: Path
    kubeconfig: Path
    tools: Tools
    # The chart's values for this kind of cluster.
    values: tuple[Path, ...] = (CLUSTER_FILES / "values.yaml",)

    @property
    @abstractmethod
    def builder(self) -> Builder: ...

    @abstractmethod
    def check_prerequisites(self) -> None: ...

    @abstractmethod
    def is_running(self) -> bool: ...

    @abstractmethod
    def start(self, listener: socket.socket) -> None:
        """Starts a new cluster, whose NodePort takes over the listener's address."""

    @abstractmethod
    def remove(self) -> None:
        """Also removes what a killed or half-started cluster left."""

    @abstractmethod
    def ctr_command(self) -> list[Argument]:
        """How to run containerd's client on the node."""

    @abstractmethod
    def entry_command(self) -> list[Argument]:
        """What to put before a command to run it in the cluster's network."""

    @property
    def port(self) -> int:
        return int(PORT_FILE.read_text())

    def environment(self) -> dict[str, str]:
        return {
            "PATH": os.pathsep.join([str(VENV / "bin"), str(self.tools.bin), *os.get_exec_path()]),
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self.folder / "kubectl-cache"),
            # Collecting garbage less often saves kubectl and Helm a fifth of their processor time.
            "GOGC": "400",
        }

    def run(self, *command: Argument, check_while_running: Callable[[], None] = lambda: None) -> str:
        entry, environment = self.entry_command(), self.environment()
        return run(*command, through=entry, env=environment, check_while_running=check_while_running)

    def get(self, api_path: str) -> Any:
        return json.loads(self.run("kubectl", "get", "--request-timeout", "10s", "--raw", api_path))

    def ensure_running(self) -> None:
        self.tools.install()
        if self.is_running() and wait_until(self._answers, timeout=30):
            return
        with step("Start the cluster"):
            self.remove()
            STATE.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.mkdir()
            with _listen_on_free_node_port() as listener:
                PORT_FILE.write_text(str(listener.getsockname()[1]))
                self.start(listener)

    def stock(self, images: Sequence[str]) -> None:  # noqa: B027 - not every kind of cluster can
        """Prepares images, so that a cluster which starts later has them from the beginning."""

    def load(self, image: str) -> None:
        """Copies an image from the builder to the node, unless it is there."""
        import_image(image, self.ctr_command(), self._export_command)

    def _export_command(self, image: str, scratch: Path) -> list[Argument]:
        return self.builder.export_command(image)

    def _answers(self) -> bool:
        with suppress(StepError):
            return bool(self.get("/api/v1/nodes")["items"])
        return False


def import_image(image: str, ctr: list[Argument], export: Callable[[str, Path], list[Argument]]) -> None:
    images = [*ctr, "--namespace", "k8s.io", "images"]
    if image not in run(*images, "list", "--quiet").split():
        with step(f"Load {image}"), scratch_folder() as scratch:
            pipe(export(image, scratch), [*images, "import", "-"])


def _listen_on_free_node_port() -> socket.socket:
    """The search begins at a port of the checkout's own, so its URL usually stays the same."""
    first = int(CHECKOUT_NAME.rpartition("-")[2], 16) % len(NODE_PORTS)
    for port in [*NODE_PORTS[first:], *NODE_PORTS[:first]]:
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", port), backlog=socket.SOMAXCONN)
    raise StepError(f"No port from {NODE_PORTS[0]} to {NODE_PORTS[-1]} is free on 127.0.0.1.")
