"""Tasks that nothing awaits, and tasks that end together."""

import asyncio
from collections.abc import Coroutine
from typing import Any

# The event loop holds tasks weakly.
_running: set[asyncio.Task[None]] = set()


def in_background(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


async def first_of(*works: Coroutine[Any, Any, object], until: str = asyncio.FIRST_COMPLETED) -> None:
    """Ends the others when one ends. Unlike a TaskGroup, it raises the first failure as it is."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        done, _ = await asyncio.wait(tasks, return_when=until)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    next((task for task in tasks if task in done and task.exception()), next(iter(done))).result()
