"""Background tasks that nothing awaits."""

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
