"""Changes that return once this replica's cache has them, so that the caller's next call finds them."""

from typing import Any

from execbay_api.cluster.caches import WATCH_SECONDS, Caches, watched_until
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds.meta import Manifest, Metadata, Model
from execbay_kube import managers
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster


class Writes:
    def __init__(self, cluster: Cluster, caches: Caches) -> None:
        self._cluster = cluster
        self._until = caches.until

    async def create(
        self,
        workspace_ref: WorkspaceRef,
        cache: Cache[Any],
        metadata: Manifest,
        spec: Model,
        manager: str = managers.OURSELVES,
    ) -> Manifest:
        manifest = {"metadata": metadata, "spec": spec.manifest()}
        created = await self._cluster.create(cache.kind, manifest, manager=manager)
        await self.await_write(workspace_ref, cache, created)
        return created

    async def delete(self, workspace_ref: WorkspaceRef, cache: Cache[Any], metadata: Metadata) -> None:
        await self._cluster.delete(cache.kind, metadata)
        await self.await_deletion(workspace_ref, cache, metadata.name)

    async def await_write(self, workspace_ref: WorkspaceRef, cache: Cache[Any], written: Manifest) -> None:
        await self._until(workspace_ref, lambda: cache.has_reached(written), WATCH_SECONDS)

    async def await_unannounced(self, cache: Cache[Any], written: Manifest) -> None:
        await watched_until(lambda: cache.has_reached(written))

    async def await_deletion(self, workspace_ref: WorkspaceRef, cache: Cache[Any], name: str) -> None:
        await self._until(workspace_ref, lambda: not cache.get(workspace_ref.namespace, name), WATCH_SECONDS)
