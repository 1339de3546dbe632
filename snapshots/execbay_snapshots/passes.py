"""Runs one pass at a time for each key. A pass may take minutes, so each key has a task of its own."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable

from execbay_kube.backoff import Pauses
from execbay_kube.cluster import KubeError
from execbay_snapshots.failure import FailedError

Key = tuple[str, str]

log = logging.getLogger(__name__)


class Passes:
    """`settle` returns the seconds until it wants to run again. A pass that raises is repeated."""

    def __init__(self, settle: Callable[[str, str], Awaitable[float | None]]) -> None:
        self._settle = settle
        self._woken: dict[Key, asyncio.Event] = {}
        self._new: asyncio.Queue[Key] = asyncio.Queue()

    def wake(self, key: Key) -> None:
        if key not in self._woken:
            self._woken[key] = asyncio.Event()
            self._new.put_nowait(key)
        self._woken[key].set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                group.create_task(self._follow(await self._new.get()))

    async def _follow(self, key: Key) -> None:
        woken, pauses = self._woken[key], iter(Pauses())
        while True:
            woken.clear()
            try:
                seconds, pauses = await self._settle(*key), iter(Pauses())
            except (KubeError, FailedError) as error:
                log.warning("%s/%s: %s", *key, error)
                seconds = next(pauses)
            except Exception:
                log.exception("%s/%s: the pass failed", *key)
                seconds = next(pauses)
            if seconds is None and not woken.is_set():
                del self._woken[key]
                return
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), seconds)
