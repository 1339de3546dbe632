"""Live reads that anyone can cause, and that must not flood Kubernetes."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable

PAUSE_SECONDS = 0.25
_SUBJECTS = 8


class SharedReads:
    """Callers share the next read of a subject. Those are spaced out, and few subjects are read at a time."""

    def __init__(self) -> None:
        self._next: dict[Hashable, asyncio.Task[None]] = {}
        self._last: dict[Hashable, asyncio.Task[None]] = {}

    async def join(self, subject: Hashable, read: Callable[[], Awaitable[None]]) -> None:
        if subject not in self._next:
            if subject not in self._last and len(self._last) >= _SUBJECTS:
                await asyncio.sleep(PAUSE_SECONDS)
                return
            task = asyncio.create_task(self._take_turn(subject, read, self._last.get(subject)))
            self._next[subject] = self._last[subject] = task
        await asyncio.shield(self._next[subject])

    async def _take_turn(
        self, subject: Hashable, read: Callable[[], Awaitable[None]], previous: asyncio.Task[None] | None
    ) -> None:
        def forget() -> None:
            if self._last.get(subject) is this:
                del self._last[subject]

        if previous:
            await asyncio.wait([previous])
            await asyncio.sleep(PAUSE_SECONDS)
        this = self._next.pop(subject)
        try:
            await read()
        finally:
            asyncio.get_running_loop().call_later(PAUSE_SECONDS, forget)
