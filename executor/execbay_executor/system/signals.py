"""Signals as callbacks of the event loop.

asyncio's own way takes three turns of the loop for each, and every command ends with one. A process can
use only one of the two ways.
"""

import asyncio
import os
import signal
from collections.abc import Callable

_handlers: dict[int, Callable[[], None]] = {}


def handle(number: int, handler: Callable[[], None]) -> None:
    if not _handlers:
        source, sink = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(sink, warn_on_full_buffer=False)
        asyncio.get_running_loop().add_reader(source, _dispatch, source)
    _handlers[number] = handler
    # Python writes a signal's number to the pipe only if it has a handler of its own.
    signal.signal(number, lambda *_: None)
    signal.siginterrupt(number, False)


def _dispatch(source: int) -> None:
    for number in _handlers.keys() & os.read(source, 4096):
        _handlers[number]()
