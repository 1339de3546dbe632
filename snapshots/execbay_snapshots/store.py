"""Which shelf a snapshot is on, and when shelves are swept."""

import asyncio
import contextlib
import logging
import re
from weakref import WeakValueDictionary

from execbay_crds.snapshot import Failure, WorkspaceSnapshot
from execbay_kube import kinds
from execbay_kube.cluster import Cluster, KubeError
from execbay_snapshots.failure import FailedError
from execbay_snapshots.objects import ROOT, Objects
from execbay_snapshots.passes import Passes
from execbay_snapshots.shelf import Index, Shelf

_STORED_AS = re.compile(r"((?:account|workspace)\.[a-z0-9][-a-z0-9]*)/([0-9a-f]{64})")
_BUSY_SECONDS = 5
_ROUND_SECONDS = 3600

log = logging.getLogger(__name__)


class Store:
    def __init__(self, cluster: Cluster, objects: Objects, installation: str) -> None:
        self._cluster = cluster
        self._objects = objects
        self._installation = installation
        self._shelves: WeakValueDictionary[tuple[str, str], Shelf] = WeakValueDictionary()
        self._damaged: set[str] = set()
        self.sweeps = Passes(self._sweep)

    def shelf(self, namespace: str, name: str) -> Shelf:
        new = Shelf(self._objects, f"{ROOT}/{namespace}/{name}", self._installation, self._damaged)
        return self._shelves.setdefault((namespace, name), new)

    async def open(self, snapshot: WorkspaceSnapshot, until: contextlib.ExitStack) -> tuple[Shelf, Index]:
        """Its bytes stay until `until` is closed, also if it is deleted meanwhile."""
        if not (place := _STORED_AS.fullmatch(snapshot.stored_as or "")):
            raise FailedError(Failure.DAMAGED, "The snapshot names no place in the store.")
        shelf = self.shelf(snapshot.metadata.namespace, place[1])
        await shelf.keep(place[2], until)
        return shelf, await shelf.index(place[2])

    def release(self, snapshot: WorkspaceSnapshot) -> None:
        """For one that no longer needs its bytes."""
        place = _STORED_AS.fullmatch(snapshot.stored_as or "")
        name = place[1] if place else shelf_name(snapshot.account, snapshot.spec.workspace)
        self.sweeps.wake((snapshot.metadata.namespace, name))

    async def sweep_regularly(self) -> None:
        """For what was deleted, or left half written, while no worker ran."""
        while True:
            try:
                for namespace in await self._objects.folders(ROOT):
                    for name in await self._objects.folders(f"{ROOT}/{namespace}"):
                        if await self._sweep(namespace, name):
                            self.sweeps.wake((namespace, name))
            except (KubeError, FailedError) as error:
                log.warning("The store can't be swept: %s", error)
                await asyncio.sleep(_BUSY_SECONDS)
            else:
                await asyncio.sleep(_ROUND_SECONDS)

    async def _sweep(self, namespace: str, name: str) -> float | None:
        async def find_named() -> set[str]:
            """From Kubernetes itself, since a cache that lags or has lost its rights would cost bytes."""
            found = map(WorkspaceSnapshot.model_validate, await self._cluster.find(kinds.SNAPSHOT, namespace))
            return {each.stored_as[-64:] for each in found if each.stored_as and each.state != "Expired"}

        try:
            return None if await self.shelf(namespace, name).sweep(find_named) else _BUSY_SECONDS
        except KubeError as error:
            if error.status != 403:
                raise
            log.warning("Keeping %s/%s in the store, since that namespace can't be read", namespace, name)
            return None


def shelf_name(account: str | None, workspace: str) -> str:
    return f"account.{account}" if account else f"workspace.{workspace}"
