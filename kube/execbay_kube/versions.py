"""How new a list must be to show all that one client has done and heard of."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable

from execbay_crds.meta import Manifest
from execbay_kube.kinds import Kind


class Versions:
    def __init__(self, pages: Callable[[Kind, str], AsyncIterator[Manifest]]) -> None:
        self._pages = pages
        self._latest: dict[Kind, int] = defaultdict(int)
        self._surveyed: dict[Kind, set[str]] = defaultdict(set)
        self._surveying = asyncio.Lock()

    def note(self, kind: Kind, version: str | None) -> None:
        self._latest[kind] = max(self._latest[kind], int(version or 0))

    def doubt(self, kind: Kind) -> None:
        """For a write that may or may not have happened."""
        self._surveyed.pop(kind, None)

    async def latest(self, kind: Kind, namespace: str) -> int:
        """The first call, and the first after a doubt, read the whole namespace."""
        async with self._surveying:
            if namespace not in (surveyed := self._surveyed[kind]):
                async for page in self._pages(kind, namespace):
                    for item in page["items"]:
                        self.note(kind, item["metadata"]["resourceVersion"])
                surveyed.add(namespace)
        return self._latest[kind]
