"""Long waits end early when the client has gone, or this replica is about to."""

from fastapi import Request

from execbay_api.core.shutdown import shutting_down


async def should_end(request: Request) -> bool:
    return shutting_down.is_set() or await request.is_disconnected()
