"""Writes ended commands to the volume behind their replies, and knows those of earlier boots."""

import asyncio
from collections.abc import Callable

from execbay_executor.protocol.channels import Message
from execbay_executor.shell.kept_records import Ended, KeptRecords, Page, Peek
from execbay_executor.system.tasks import in_background

# One write then serves a burst of short commands, and none of them waits for the disk.
_DELAY_SECONDS = 1.0
# A full disk may stay full.
_RETRY_SECONDS = 30.0

# None while the command runs.
Result = Callable[[], Ended | None]


class Keeper:
    def __init__(
        self,
    ) -> None:
        self._records = KeptRecords()
        self._unsaved: dict[str, Result] = {}
        self._failed: set[str] = set()
        self._saving: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()
        # Each read of a split page holds up to a ring in memory.
        self._reading = asyncio.Lock()
        self._earlier: asyncio.Future[list[Message]] | None = None

    async def load(self) -> None:
        """So that the first command does not wait for it."""
        await self.earlier()

    def follow(self, id: str, result: Result) -> None:
        self._unsaved[id] = result
        if self._saving is None or self._saving.done():
            self._saving = in_background(self._save_as_they_end())

    def forget(self, id: str) -> None:
        self._unsaved.pop(id, None)
        self._failed.discard(id)

    async def flush(self, retry: bool = True) -> None:
        # Before the first write, which would pass for an earlier boot's.
        await self.earlier()
        async with self._writing:
            due = [result for id, result in self._unsaved.items() if retry or id not in self._failed]
            if ended := [each for result in due if (each := result())]:
                self._failed.update(each.summary["id"] for each in ended)
                for id in await asyncio.to_thread(self._records.keep, ended):
                    self.forget(id)

    async def earlier(self) -> list[Message]:
        """What the volume held when this boot first looked, the oldest first."""
        self._earlier = self._earlier or asyncio.ensure_future(asyncio.to_thread(self._records.summaries))
        return await asyncio.shield(self._earlier)

    async def page(self, id: str, offset: int, size: int) -> Page | None:
        async with self._reading:
            return await asyncio.to_thread(self._records.page, id, offset, size)

    async def peek(self, id: str) -> Peek | None:
        async with self._reading:
            return await asyncio.to_thread(self._records.peek, id)

    async def _save_as_they_end(self) -> None:
        rounds = 0
        while self._unsaved:
            await asyncio.sleep(_DELAY_SECONDS)
            rounds += 1
            await self.flush(retry=rounds % (_RETRY_SECONDS // _DELAY_SECONDS) == 0)
