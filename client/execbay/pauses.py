"""What `execbay.aio` and its generated twin `execbay.sync` can't share: the generator swaps each pair."""

import contextlib
import functools
import time
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Generic, ParamSpec, TypeVar

import anyio
import anyio.from_thread

T = TypeVar("T")
P = ParamSpec("P")
Opened = TypeVar("Opened", bound=contextlib.AbstractAsyncContextManager[Any])
Other = TypeVar("Other", bound=contextlib.AbstractAsyncContextManager[Any])


class AsyncOpening(Coroutine[Any, Any, Opened], Generic[Opened]):
    """A call that gives a context manager, for `await` or directly for `async with`."""

    def __init__(self, call: Coroutine[Any, Any, Opened]) -> None:
        self._call = call

    @staticmethod
    def of(function: Callable[P, Coroutine[Any, Any, Other]]) -> "Callable[P, AsyncOpening[Other]]":
        @functools.wraps(function)
        def opening(*arguments: P.args, **options: P.kwargs) -> "AsyncOpening[Other]":
            return AsyncOpening(function(*arguments, **options))

        return opening

    async def __aenter__(self) -> Opened:
        self._opened = await self._call
        await self._opened.__aenter__()
        return self._opened

    async def __aexit__(self, *failure: Any) -> None:
        await self._opened.__aexit__(*failure)

    def __await__(self) -> Generator[Any, Any, Opened]:
        return self._call.__await__()

    # With these it is a coroutine, which `asyncio.create_task` insists on.
    def send(self, value: Any) -> Any:
        return self._call.send(value)

    def throw(self, *failure: Any) -> Any:
        return self._call.throw(*failure)

    def close(self) -> None:
        self._call.close()


class Opening:
    @staticmethod
    def of(function: Callable[P, T]) -> Callable[P, T]:
        return function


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
