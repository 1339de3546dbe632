"""Loops that a server can't do without. A process that lost one would pass its probes and do nothing."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

Launch = Callable[[Coroutine[Any, Any, None]], None]

log = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def vital_tasks() -> AsyncIterator[Launch]:
    """Each runs until the block ends. If one ends before that, in whatever way, so does the process."""
    tasks: list[asyncio.Task[None]] = []

    def launch(loop: Coroutine[Any, Any, None]) -> None:
        tasks.append(task := asyncio.create_task(loop, name=getattr(loop, "__qualname__", None)))
        task.add_done_callback(_end_process)

    try:
        yield launch
    finally:
        for task in tasks:
            task.remove_done_callback(_end_process)
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _end_process(task: asyncio.Task[None]) -> None:
    error = None if task.cancelled() else task.exception()
    log.critical("%s has ended, so this process ends too", task.get_name(), exc_info=error)
    # An exception would only reach the task's parent, and uvicorn serves on without its lifespan.
    os._exit(1)
