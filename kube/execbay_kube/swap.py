"""Compare-and-swap: how writers that share an object never lose each other's change."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from execbay_crds.meta import Manifest, Metadata
from execbay_kube.cluster import Cluster, KubeError
from execbay_kube.kinds import Kind

Seen = TypeVar("Seen")
Result = TypeVar("Result")

_OVERTAKEN = (404, 409)
_LONGEST_PAUSE_SECONDS = 0.05
_OUTAGE_PAUSE_SECONDS = 0.5


class ContendedError(KubeError):
    """Another writer came first at every attempt."""


async def compare_and_swap(
    seen: Seen,
    swap: Callable[[Seen], Awaitable[Result]],
    reread: Callable[[], Awaitable[Seen]],
    *,
    attempts: int = 30,
    patience: float = 0,
) -> Result:
    """Calls `swap` with `seen`, and with what `reread` gives each time that another writer came first.

    `swap` decides from its argument, and writes on the condition that this still holds, as `put` does. It may
    also return without a write, or raise. Other errors of Kubernetes are retried for `patience` seconds. The
    write may have happened all the same, so that is only for one which can be made twice.
    """
    deadline, is_stale = time.monotonic() + patience, False
    while True:
        try:
            return await swap(await reread() if is_stale else seen)
        except KubeError as error:
            is_overtaken = error.status in _OVERTAKEN
            if is_overtaken and (attempts := attempts - 1) <= 0:
                raise ContendedError(error.status, error.message) from None
            if not is_overtaken and time.monotonic() >= deadline:
                raise
        is_stale = True
        pause = random.uniform(0, _LONGEST_PAUSE_SECONDS) if is_overtaken else _OUTAGE_PAUSE_SECONDS
        await asyncio.sleep(pause)


async def put(cluster: Cluster, kind: Kind, seen: Metadata | None, manifest: Manifest) -> Manifest:
    """Makes the object if none was seen, or else patches that very version of it."""
    return await (cluster.patch(kind, seen, manifest) if seen else cluster.create(kind, manifest))
