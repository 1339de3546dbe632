"""Asks Kubernetes itself, where a watch that lags would give a wrong answer."""

import asyncio
import contextlib
from typing import Any

from execbay_api.cluster.caches import WATCH_SECONDS, Caches
from execbay_api.cluster.shared_reads import PAUSE_SECONDS, SharedReads
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds.keys import ACCOUNT_KEY_LABEL
from execbay_crds.meta import ACCOUNT_LABEL, WORKSPACE_LABEL
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster, KubeError

_POLL_SECONDS = 0.02


class LiveReads:
    def __init__(self, cluster: Cluster, caches: Caches) -> None:
        self._cluster = cluster
        self._workspaces = caches.workspaces
        self._change = caches.change
        self._shared = SharedReads()

    async def catch_up(
        self, workspace_ref: WorkspaceRef, *caches: Cache[Any], name: str | None = None
    ) -> bool:
        """Reads a workspace's or an account's objects, or the named one. False if the watches may lag."""

        async def agree(cache: Cache[Any]) -> None:
            search = _search(cache, workspace_ref, name)
            live = await self._cluster.find(cache.kind, workspace_ref.namespace, **search)
            while not all(map(cache.has_reached, live)):
                await self._change(workspace_ref, _POLL_SECONDS)

        async def read() -> bool:
            with contextlib.suppress(KubeError, TimeoutError):
                async with asyncio.timeout(WATCH_SECONDS):
                    await asyncio.gather(*map(agree, caches))
                    return True
            return False

        if self._workspaces.covers(workspace_ref.namespace):
            return await self._shared.join((workspace_ref, name, caches), read)
        await asyncio.sleep(PAUSE_SECONDS)
        return True

    async def confirm_miss(
        self, workspace_ref: WorkspaceRef, *caches: Cache[Any], name: str | None = None
    ) -> None:
        """Before a miss becomes a refusal, which would be wrong if only a watch lags."""
        if not await self.catch_up(workspace_ref, *caches, name=name):
            raise ApiError(Code.CLUSTER_UNREACHABLE, "Kubernetes could not be asked in time. Try again.")


def _search(cache: Cache[Any], workspace_ref: WorkspaceRef, name: str | None) -> dict[str, str]:
    if cache.label_selector == WORKSPACE_LABEL:
        return {"labelSelector": f"{WORKSPACE_LABEL}={workspace_ref.name}"}
    if cache.label_selector == ACCOUNT_KEY_LABEL:
        return {"labelSelector": f"{ACCOUNT_KEY_LABEL},{ACCOUNT_LABEL}={workspace_ref.name}"}
    if cache.kind is kinds.TARGET:
        return {}
    name = (
        workspace_ref.name if cache.kind in (kinds.WORKSPACE, kinds.ACCOUNT) else name or workspace_ref.name
    )
    return {"labelSelector": cache.label_selector, "fieldSelector": f"metadata.name={name}"}
