"""What `execbay.aio` and its generated twin `execbay.sync` can't share: the generator swaps each pair."""

import contextlib
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

import anyio
import anyio.from_thread

T = TypeVar("T")


async def async_pause(seconds: float) -> None:
    await anyio.sleep(seconds)


def pause(seconds: float) -> None:
    time.sleep(seconds)


def async_shield() -> anyio.CancelScope:
    return anyio.CancelScope(shield=True)


def shield() -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


async def async_finish(work: Coroutine[Any, Any, T], *, cancellable: bool = False) -> T:
    """Also while the caller is being cancelled, so that a workspace is not left behind.

    Work that is `cancellable` is cancelled with its caller instead, and clears up after itself.
    """
    with anyio.CancelScope(shield=not cancellable):
        result = await work
    return result  # noqa: RET504 - a scope may swallow an error, so mypy wants this outside


def finish(work: Coroutine[Any, Any, T], *, cancellable: bool = False) -> T:
    """In a thread, since the caller's may already have an event loop, as a notebook's does."""
    with anyio.from_thread.start_blocking_portal() as portal:
        outcome = portal.start_task_soon(lambda: async_finish(work, cancellable=cancellable))
        return outcome.result()
