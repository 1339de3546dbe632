"""Long waits end early when the client has gone, or this replica is about to."""

import asyncio

from fastapi import Request

shutting_down = asyncio.Event()


async def should_end(request: Request) -> bool:
    return shutting_down.is_set() or await request.is_disconnected()
