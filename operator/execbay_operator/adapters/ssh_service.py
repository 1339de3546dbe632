"""The way in for direct SSH: the host key, the Service, and a port of it for each executor's pod."""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import Callable

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from execbay_crds.executor import Executor
from execbay_crds.meta import Metadata
from execbay_crds.ssh_values import HOST_KEY_ENTRY
from execbay_kube import kinds
from execbay_kube.cluster import Cluster, KubeError
from execbay_operator.adapters import release
from execbay_operator.core.settings import Settings
from execbay_operator.core.workqueue import Key
from execbay_operator.decisions.ssh_ports import ports_to_open
from execbay_operator.manifests.ssh_service import build_service

_RETRY_SECONDS = 2
_RESYNC_SECONDS = 30
# A change costs a one-node cluster about a third of this in processor time.
_PAUSE_FOR_A_PORT = 0.015

log = logging.getLogger(__name__)


class SSHService:
    """Executors' statuses keep the ports. One operator acts at a time, so its memory is the truth."""

    def __init__(self, cluster: Cluster, settings: Settings, wake: Callable[[Key], None]) -> None:
        self._cluster = cluster
        self._settings = settings
        self._wake = wake
        self._range = settings.ssh.drawn_ports
        # The workspace and the pod that each is for.
        self._drawn: dict[int, tuple[Key, str]] = {}
        self._ports: dict[Key, dict[str, int]] = {}
        self._open: set[int] = set()
        self._changed = asyncio.Event()

    async def recall(self, scopes: list[str | None]) -> None:
        for scope in scopes:
            for executor in map(Executor.model_validate, await self._cluster.find(kinds.EXECUTOR, scope)):
                metadata, port, pod = executor.metadata, executor.status.ssh_port, executor.status.pod_name
                if port and pod and port in self._range and port not in self._drawn:
                    self._give(port, (metadata.namespace, metadata.name), pod)
        self._open = set(self._drawn)

    def port_for(self, workspace: Key, pod: str) -> int | None:
        """None until the Service has it, or if none is left."""
        if self._settings.ssh.enabled and self._settings.ssh.one_port:
            return self._settings.ssh.shared_port
        port = self._ports.get(workspace, {}).get(pod)
        if port is None and len(self._drawn) < len(self._range):
            choices = list(self._open - self._drawn.keys()) or self._range
            while (drawn := secrets.choice(choices)) in self._drawn:
                pass
            self._give(port := drawn, workspace, pod)
        return port if port in self._open else None

    def release(self, workspace: Key, but_for_pod: str | None = None) -> None:
        """Called once the status no longer shows a port, so that no two ever show the same."""
        for pod, port in self._ports.pop(workspace, {}).items():
            if pod == but_for_pod:
                self._ports[workspace] = {pod: port}
            else:
                del self._drawn[port]
                self._open.discard(port)
                self._changed.set()

    def _give(self, port: int, workspace: Key, pod: str) -> None:
        self._drawn[port] = (workspace, pod)
        self._ports.setdefault(workspace, {})[pod] = port
        self._changed.set()

    async def run(self) -> None:
        while True:
            self._changed.clear()
            try:
                written = await self._publish()
            except KubeError as error:
                log.warning("The Service or the host key for SSH can't be made: %s", error)
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            await asyncio.sleep(written * _PAUSE_FOR_A_PORT)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _RESYNC_SECONDS)

    async def _publish(self) -> int:
        """Returns how many ports it wrote."""
        cluster, namespace, values = self._cluster, self._settings.release_namespace, self._settings.ssh
        found = await cluster.get(kinds.SERVICE, namespace, values.name)
        if not values.enabled:
            if found:
                await cluster.delete(kinds.SERVICE, Metadata.model_validate(found["metadata"]))
            return 0
        if await cluster.get(kinds.SECRET, namespace, values.name) is None:
            # It has no owner, so clients' known_hosts also outlive a reinstall.
            metadata = {"namespace": namespace, "name": values.name}
            await cluster.create(kinds.SECRET, {"metadata": metadata, "stringData": _new_host_key()})
        in_use, present = set(self._drawn), found["spec"]["ports"] if found else []
        ports = ports_to_open(in_use, [each["port"] for each in present], self._range)
        self._open &= ports
        service = build_service(sorted([values.shared_port, *ports]), self._settings)
        is_current = _covers(found, service)
        if found is None:
            service["metadata"]["ownerReferences"] = await release.owners(cluster, self._settings)
            await cluster.create(kinds.SERVICE, service)
        elif not is_current:
            await cluster.patch(kinds.SERVICE, Metadata.model_validate(found["metadata"]), service)
        released = in_use - self._drawn.keys()
        for port in ports - released - self._open:
            self._open.add(port)
            if holder := self._drawn.get(port):
                self._wake(holder[0])
        return 0 if is_current else len(ports)


def _covers(found: object, wanted: object) -> bool:
    """Whether they are equal, but for what Kubernetes adds or leaves out."""
    if isinstance(wanted, dict):
        held = found if isinstance(found, dict) else {}
        return all(_covers(held.get(name), value) for name, value in wanted.items())
    if isinstance(wanted, list):
        items = found if isinstance(found, list) else []
        return len(items) == len(wanted) and all(map(_covers, items, wanted))
    return found == wanted


def _new_host_key() -> dict[str, str]:
    key = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    return {HOST_KEY_ENTRY: key.decode()}
