"""Returns freed memory to the system."""

import asyncio
import ctypes

_EVERY_SECONDS = 10


async def trim() -> None:
    """glibc keeps freed buffers that lie between live ones, so transfers would leave the process larger."""
    malloc_trim = ctypes.CDLL(None).malloc_trim
    while True:
        await asyncio.sleep(_EVERY_SECONDS)
        malloc_trim(0)
