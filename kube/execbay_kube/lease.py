"""A Lease that one process holds at a time.

Each process goes by its own clock alone. The holder stops acting well before a rival, which counts from the
last change that it saw, may take over.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from execbay_crds.meta import Manifest, Metadata
from execbay_kube import kinds
from execbay_kube.cluster import Cluster, KubeError, unless_overtaken
from execbay_kube.swap import compare_and_swap, put

log = logging.getLogger(__name__)


class LeaseLostError(Exception):
    """Another process may have acted since, so what this one remembers is no longer true."""


class Lease:
    def __init__(self, cluster: Cluster, namespace: str, name: str, holder: str, seconds: int = 15) -> None:
        self._cluster = cluster
        self._namespace = namespace
        self._name = name
        self._holder = holder
        self._seconds = seconds
        self._written: Manifest | None = None
        self._trusted_until = 0.0

    def require(self) -> None:
        """Raises unless no rival can hold it now."""
        if time.monotonic() >= self._trusted_until:
            raise KubeError(0, f"The Lease {self._name} has not been renewed, so nothing is written.")

    async def acquire(self, owners: Sequence[Manifest] = ()) -> None:
        last, changed_at = None, time.monotonic()
        rival: str | None = None
        while True:
            try:
                if (found := await self._read()) != last:
                    last, changed_at = found, time.monotonic()
                # The holder of one that was deleted may not know that yet.
                if found and rival != (rival := _holder_of(found)) and rival:
                    log.info("The Lease %s is held by %s", self._name, rival)
                if rival in (None, self._holder) or time.monotonic() - changed_at > self._seconds:
                    with unless_overtaken():
                        return await self._take(found, owners)
            except KubeError as error:
                log.warning("The Lease %s can't be taken: %s", self._name, error)
            await asyncio.sleep(self._seconds / 15)

    async def keep(self) -> None:
        """Ends only with LeaseLostError. It outlasts an outage, unless a rival is quicker after that."""
        while True:
            await asyncio.sleep(self._seconds / 6)
            try:
                await self._change({})
            except (KubeError, TimeoutError) as error:
                log.warning("The Lease %s can't be renewed: %s", self._name, str(error) or "no answer")

    async def release(self) -> None:
        """Spares the next holder the wait."""
        self._trusted_until = 0
        with contextlib.suppress(KubeError, TimeoutError, LeaseLostError):
            await self._change({"holderIdentity": None})

    async def _take(self, found: Manifest | None, owners: Sequence[Manifest]) -> None:
        spec = {"holderIdentity": self._holder, "leaseDurationSeconds": self._seconds, "acquireTime": _now()}
        await self._write(found, spec, ownerReferences=list(owners))
        log.info("This process holds the Lease %s", self._name)

    async def _change(self, spec: Manifest) -> None:
        async def swap(found: Manifest | None) -> None:
            if found is None or _holder_of(found) != self._holder:
                self._trusted_until = 0
                raise LeaseLostError(f"The Lease {self._name} was deleted, or taken by another process.")
            await self._write(found, spec)

        async with asyncio.timeout(self._seconds / 3):
            await compare_and_swap(self._written, swap, self._read)

    async def _write(self, found: Manifest | None, spec: Manifest, **metadata: object) -> None:
        began, seen = time.monotonic(), Metadata.model_validate(found["metadata"]) if found else None
        manifest = {
            "metadata": {"namespace": self._namespace, "name": self._name, **metadata},
            "spec": {**spec, "renewTime": _now()},
        }
        self._written = await put(self._cluster, kinds.LEASE, seen, manifest)
        if _holder_of(self._written) == self._holder:
            self._trusted_until = began + self._seconds * 2 / 3

    async def _read(self) -> Manifest | None:
        return await self._cluster.get(kinds.LEASE, self._namespace, self._name)


def _holder_of(lease: Manifest) -> str | None:
    return lease.get("spec", {}).get("holderIdentity") or None


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
