"""What `execbay.aio` and its generated twin `execbay.sync` can't share: the generator swaps each pair."""

import asyncio
import contextlib
import time
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import anyio

T = TypeVar("T")


async def async_pause(seconds: float) -> None:
    await anyio.sleep(seconds)


def pause(seconds: float) -> None:
    time.sleep(seconds)


def async_shield() -> anyio.CancelScope:
    return anyio.CancelScope(shield=True)


def shield() -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


async def async_finish(work: Coroutine[Any, Any, T]) -> T:
    """Also while the caller is being cancelled, so that a workspace is not left behind."""
    with async_shield():
        result = await work
    return result  # noqa: RET504 - a scope may swallow an error, so mypy wants this outside


def finish(work: Coroutine[Any, Any, T]) -> T:
    """In a thread, since the caller's may already have an event loop, as a notebook's does."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()
