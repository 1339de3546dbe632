"""Plain file descriptors: having enough, and waiting on them whatever the container runtime made them of."""

import asyncio
import os
import resource
from typing import Self

_OPEN_FILES = 65536


class Closing(list[int]):
    """Descriptors that are closed at the end of a `with` block, unless the list is cleared first."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for descriptor in self:
            os.close(descriptor)


def raise_open_file_limit() -> None:
    """containerd 2 passes on systemd's soft limit of 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))


async def readable(descriptor: int) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)


async def writable(descriptor: int) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_writer(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_writer(descriptor)


async def write_all(descriptor: int, data: bytes, rest_seconds: float) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            await asyncio.sleep(rest_seconds)
            await writable(descriptor)
