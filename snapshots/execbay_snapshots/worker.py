"""The worker's parts, put together."""

import asyncio

from execbay_crds.quantity import amount
from execbay_crds.snapshot import WorkspaceSnapshot
from execbay_kube.background import Launch
from execbay_kube.cluster import Cluster, unless_overtaken
from execbay_snapshots.fills import Fills
from execbay_snapshots.objects import Objects
from execbay_snapshots.passes import Passes
from execbay_snapshots.restores import Restores
from execbay_snapshots.settings import Settings
from execbay_snapshots.store import Store
from execbay_snapshots.takes import Takes
from execbay_snapshots.transfers import Transfers
from execbay_snapshots.view import View


class Worker:
    def __init__(self, cluster: Cluster, objects: Objects, installation: str, settings: Settings) -> None:
        self._workspaces, self._claims = Passes(self._settle_workspace), Passes(self._settle_claim)
        self._store = store = Store(cluster, objects, installation)
        self._view = view = View(
            cluster, settings.namespaces, self._workspaces.wake, self._claims.wake, self._snapshot_changed
        )
        transfers = Transfers(cluster, int(amount(settings.max_size)))
        self._takes = Takes(cluster, view, store, transfers, settings.workspace_image)
        self._restores = Restores(cluster, view, store, transfers)
        self._fills = Fills(cluster, view, store, transfers)

    async def start(self, launch: Launch) -> None:
        for cache in self._view.caches:
            launch(cache.run())
        await asyncio.gather(*(cache.loaded() for cache in self._view.caches))
        for passes in (self._workspaces, self._claims, self._store.sweeps):
            launch(passes.run())
        launch(self._store.sweep_regularly())

    async def _settle_workspace(self, namespace: str, name: str) -> float | None:
        """One thing at a time, and snapshots first, so that a restore ends nothing that one should hold."""
        looks: list[float | None] = []
        for listed in self._view.snapshots.grouped(namespace, name):
            if snapshot := self._view.snapshots.get(namespace, listed.metadata.name):
                with unless_overtaken():
                    looks.append(await self._takes.settle(snapshot))
        looks.append(await self._restores.settle(namespace, name))
        return min((each for each in looks if each is not None), default=None)

    async def _settle_claim(self, namespace: str, name: str) -> float | None:
        return await self._fills.settle(namespace, name)

    def _snapshot_changed(self, changed: WorkspaceSnapshot) -> None:
        def release_if_over() -> None:
            present = self._view.snapshots.get(changed.metadata.namespace, changed.metadata.name)
            if present is None or present.metadata.uid != changed.metadata.uid or present.state == "Expired":
                self._store.release(changed)

        self._workspaces.wake((changed.metadata.namespace, changed.spec.workspace))
        # The cache also tells of the old version of one that has only changed, just before it has the new.
        asyncio.get_running_loop().call_soon(release_if_over)
