"""One held stream for each container: opened when first needed, reopened when broken, closed when idle."""

import asyncio
import time
from collections.abc import Hashable, Iterable

from execbay_executor.protocol.errors import StreamError
from execbay_kube.cluster import Cluster
from execbay_kube.pods import SHELL, Pod
from execbay_kube.stream import Stream

# Then a caller looks again whether this is still the right pod. The opening goes on meanwhile.
_WAIT_SECONDS = 10


class Streams:
    def __init__(self, cluster: Cluster, idle_seconds: float) -> None:
        self._cluster = cluster
        self._idle_seconds = idle_seconds
        self._held: dict[tuple[str, str], asyncio.Task[Stream]] = {}
        self._kept: dict[Hashable, set[str]] = {}

    def keep(self, keeper: Hashable, pods: Iterable[Pod]) -> None:
        """Their streams are not idle. It replaces what the same keeper named before."""
        if uids := {pod.metadata.uid for pod in pods}:
            self._kept[keeper] = uids
        else:
            self._kept.pop(keeper, None)

    async def to(self, pod: Pod, container: str = SHELL) -> Stream:
        opening = self._held.get(key := (pod.metadata.uid, container))
        if opening is None or _is_dead(opening):
            opening = self._held[key] = asyncio.create_task(Stream.connect(self._cluster, pod, container))
        # Other callers wait for the same opening.
        if not opening.done() and not (await asyncio.wait([opening], timeout=_WAIT_SECONDS))[0]:
            raise StreamError(f"the supervisor did not answer in {_WAIT_SECONDS} seconds")
        return opening.result()

    async def run(self) -> None:
        try:
            while True:
                await asyncio.sleep(self._idle_seconds / 4)
                self._touch_kept()
                await self._close([key for key, opening in self._held.items() if self._is_spent(opening)])
        finally:
            await self._close(list(self._held))

    def _touch_kept(self) -> None:
        kept = set[str]().union(*self._kept.values())
        for (uid, _), opening in self._held.items():
            if uid in kept and opening.done() and not _is_dead(opening):
                opening.result().used_at = time.monotonic()

    def _is_spent(self, opening: asyncio.Task[Stream]) -> bool:
        if not opening.done() or _is_dead(opening):
            return opening.done()
        stream = opening.result()
        return not stream.busy and time.monotonic() - stream.used_at > self._idle_seconds

    async def _close(self, keys: list[tuple[str, str]]) -> None:
        openings = [self._held.pop(key) for key in keys]
        for opening in openings:
            opening.cancel()
        results = await asyncio.gather(*openings, return_exceptions=True)
        await asyncio.gather(*(each.close() for each in results if isinstance(each, Stream)))


def _is_dead(opening: asyncio.Task[Stream]) -> bool:
    return opening.done() and (opening.cancelled() or bool(opening.exception()) or opening.result().broken)
