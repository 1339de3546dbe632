"""Live reads that anyone can cause, and that must not flood Kubernetes."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable

PAUSE_SECONDS = 0.25
_AT_ONCE = 8
# About two seconds' worth.
WAITING = 64


class SharedReads:
    """Callers share the next read of a subject. Those are spaced out, and few subjects are read at a time."""

    def __init__(self) -> None:
        self._next: dict[Hashable, asyncio.Task[bool]] = {}
        self._last: dict[Hashable, asyncio.Task[bool]] = {}
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def join(self, subject: Hashable, read: Callable[[], Awaitable[bool]]) -> bool:
        """Whether a read that began after this call has succeeded."""
        if subject not in self._next:
            if len(self._next) >= WAITING:
                return False
            task = asyncio.create_task(self._take_turn(subject, read, self._last.get(subject)))
            self._next[subject] = self._last[subject] = task
        return await asyncio.shield(self._next[subject])

    async def _take_turn(
        self, subject: Hashable, read: Callable[[], Awaitable[bool]], previous: asyncio.Task[bool] | None
    ) -> bool:
        def rest() -> None:
            self._slots.release()
            if self._last.get(subject) is this:
                del self._last[subject]

        if previous:
            await asyncio.wait([previous])
            await asyncio.sleep(PAUSE_SECONDS)
        await self._slots.acquire()
        this = self._next.pop(subject)
        try:
            return await read()
        finally:
            asyncio.get_running_loop().call_later(PAUSE_SECONDS, rest)
