"""Returns freed memory to the system."""

import asyncio
import ctypes
import gc
import mmap
from pathlib import Path

from execbay_executor.protocol.limits import MIB

_EVERY_SECONDS = 10
# A full collection holds up every call, so it needs a cause.
_WORTH_COLLECTING_BYTES = 2 * MIB


async def trim() -> None:
    """Transfers would leave the process larger, for two reasons.

    A broken call's buffers hang in a cycle with its exception, and Python collects by the number of objects,
    not by their size. And glibc keeps freed buffers that lie between live ones.
    """
    malloc_trim, settled = ctypes.CDLL(None).malloc_trim, _resident_bytes()
    while True:
        await asyncio.sleep(_EVERY_SECONDS)
        malloc_trim(0)
        if (size := _resident_bytes()) > settled + _WORTH_COLLECTING_BYTES:
            gc.collect()
            malloc_trim(0)
            settled = _resident_bytes()
        else:
            settled = min(settled, size)


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
