"""What the API knows of the cluster. It comes from watches, so a call causes no Kubernetes request."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self
from weakref import WeakValueDictionary

from execbay_api.errors import ApiError
from execbay_crds import keys
from execbay_crds.executor import Executor
from execbay_crds.meta import WORKSPACE_LABEL, Manifest, Metadata, Resource
from execbay_crds.workspace import Workspace
from execbay_kube import kinds, secrets
from execbay_kube.cache import STALE_SECONDS, Cache
from execbay_kube.cluster import Cluster, KubeError
from execbay_kube.pods import Pod

_CATCH_UP_SECONDS = 2
_CATCH_UPS_PER_SECOND = 10


class Address(NamedTuple):
    namespace: str
    name: str

    @classmethod
    def of(cls, workspace: Resource) -> Self:
        return cls(workspace.metadata.namespace, workspace.metadata.name)


class MintedKey(NamedTuple):
    metadata: Metadata
    digest: str

    @classmethod
    def read(cls, secret: Manifest) -> Self:
        return cls(_slim(secret), keys.digest(secrets.entry(secret, keys.KEY_ENTRY)))


class Directory:
    def __init__(self, cluster: Cluster, namespaces: Sequence[str]) -> None:
        self.cluster = cluster
        self._namespaces = namespaces
        self._changes: WeakValueDictionary[Address, asyncio.Event] = WeakValueDictionary()
        self._catching_up: dict[tuple[Address, str], asyncio.Task[None]] = {}
        self.workspaces = Cache(cluster, kinds.WORKSPACE, namespaces, Workspace.model_validate, self._named)
        self.executors = Cache(cluster, kinds.EXECUTOR, namespaces, Executor.model_validate, self._named)
        self.pods = Cache(cluster, kinds.POD, namespaces, Pod.read, self._labelled, WORKSPACE_LABEL)
        self.minted_keys = Cache(
            cluster, kinds.SECRET, namespaces, MintedKey.read, self._labelled, keys.KEY_LABEL
        )
        self._caches: list[Cache[Any]] = [self.workspaces, self.executors, self.pods, self.minted_keys]

    async def run(self) -> None:
        await asyncio.gather(*(cache.run() for cache in self._caches))

    def require_fresh(self, namespace: str | None = None) -> None:
        """A revocation may have been missed, so a stale cache authorises nothing."""
        for each in [namespace] if namespace else self._namespaces or [""]:
            if not all(cache.is_fresh(each) for cache in self._caches):
                message = (
                    f"Kubernetes has not answered for {STALE_SECONDS} seconds. Commands go on; try again."
                )
                raise ApiError("cluster_unreachable", message)

    def workspace(self, address: Address) -> Workspace | None:
        if not self.workspaces.covers(address.namespace):
            return None
        self.require_fresh(address.namespace)
        workspace = self.workspaces.get(*address)
        return None if workspace is None or workspace.metadata.deletion_timestamp else workspace

    def executor(self, workspace: Workspace) -> Executor | None:
        executor = self.executors.get(*Address.of(workspace))
        return executor if executor and executor.metadata.controller_uid == workspace.metadata.uid else None

    def pod(self, workspace: Workspace) -> Pod | None:
        executor = self.executor(workspace)
        if executor is None or executor.status.pod_name is None:
            return None
        pod = self.pods.get(workspace.metadata.namespace, executor.status.pod_name)
        return pod if pod and pod.metadata.controller_uid == executor.metadata.uid else None

    async def change(self, address: Address, seconds: float) -> None:
        """Waits until something of this workspace changes, or the time has passed."""
        changed = self._changes.setdefault(address, asyncio.Event())
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await changed.wait()

    async def until(self, address: Address, holds: Callable[[], object], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not holds() and (left := deadline - time.monotonic()) > 0:
            await self.change(address, left)

    async def catch_up(self, address: Address, *caches: Cache[Any]) -> None:
        """For a miss that may only be a watch that lags: reads live, and waits until the caches agree.

        Anyone can cause a miss, so these reads are limited, for each workspace and in all.
        """
        key = (address, ",".join(cache.kind.plural for cache in caches))
        if key not in self._catching_up:
            if len(self._catching_up) >= _CATCH_UPS_PER_SECOND or not self.workspaces.covers(
                address.namespace
            ):
                return
            self._catching_up[key] = asyncio.create_task(self._catch_up(address, caches))
            asyncio.get_running_loop().call_later(1, self._catching_up.pop, key)
        await asyncio.shield(self._catching_up[key])

    async def _catch_up(self, address: Address, caches: Sequence[Cache[Any]]) -> None:
        with contextlib.suppress(KubeError, TimeoutError):
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                await asyncio.gather(*(self._catch_up_with(address, cache) for cache in caches))

    async def _catch_up_with(self, address: Address, cache: Cache[Any]) -> None:
        if cache.label_selector:
            selectors = {"labelSelector": f"{cache.label_selector},{WORKSPACE_LABEL}={address.name}"}
        else:
            selectors = {"fieldSelector": f"metadata.name={address.name}"}
        live = await self.cluster.find(cache.kind, address.namespace, **selectors)
        await self.until(address, lambda: all(map(cache.has_reached, live)), _CATCH_UP_SECONDS)

    def _named(self, resource: Resource) -> None:
        self._announce(Address.of(resource))

    def _labelled(self, child: Pod | MintedKey) -> None:
        self._announce(Address(child.metadata.namespace, child.metadata.labels.get(WORKSPACE_LABEL, "")))

    def _announce(self, address: Address) -> None:
        if changed := self._changes.pop(address, None):
            changed.set()


def _slim(secret: Manifest) -> Metadata:
    """`kubectl apply` copies a Secret's content into an annotation."""
    return Metadata.model_validate({**secret["metadata"], "annotations": {}})
