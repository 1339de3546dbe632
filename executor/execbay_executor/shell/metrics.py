"""What the container uses, sampled only once somebody has asked: at rest a supervisor does not wake."""

import asyncio
import os
import time
from collections import deque

from execbay_executor.protocol.calls.metrics import ReadMetrics
from execbay_executor.protocol.channels import Channel
from execbay_executor.system import processors
from execbay_executor.system.memory import Memory
from execbay_executor.system.tasks import in_background

_FIRST_SECONDS = 0.2
_EVERY_SECONDS = 5
# Half an hour's. That long after the last call, the sampling ends.
_KEPT = 360


class Metrics:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._samples: deque[tuple[int, float, int, int, int, int]] = deque(maxlen=_KEPT)
        self._left = 0
        self._first: asyncio.Task[None] | None = None

    async def read(self, _: ReadMetrics, channel: Channel) -> None:
        if self._first is None or not self._left:
            self._first = in_background(self._begin())
        self._left = _KEPT
        await asyncio.shield(self._first)
        await channel.send_message({"samples": list(self._samples)})

    async def _begin(self) -> None:
        try:
            await self._sample(_FIRST_SECONDS)
        except BaseException:
            self._left = 0
            raise
        in_background(self._go_on())

    async def _go_on(self) -> None:
        try:
            while self._left > 1:
                self._left -= 1
                await self._sample(_EVERY_SECONDS)
        finally:
            self._left = 0

    async def _sample(self, seconds: float) -> None:
        began, used = time.monotonic(), processors.seconds_used()
        await asyncio.sleep(seconds)
        cores = round(max(0, processors.seconds_used() - used) / (time.monotonic() - began), 4)
        # A network volume may hang.
        disk = await asyncio.to_thread(os.statvfs, "/workspace")
        taken, size = (disk.f_blocks - disk.f_bfree) * disk.f_frsize, disk.f_blocks * disk.f_frsize
        self._samples.append(
            (int(time.time()), cores, self._memory.held(), self._memory.cached(), taken, size)
        )
