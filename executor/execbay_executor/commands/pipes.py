"""The supervisor's ends of a command's pipes or terminal."""

import asyncio
import os
from collections.abc import Callable

from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import INPUT_BYTES, KIB, MIB

_BURST_BYTES = 64 * KIB
_REST_SECONDS = 0.001
_LARGEST_PIPE = MIB


class Reader:
    """Reads until the last writer has gone, which can be long after the command: a detached process that
    prints must neither block nor get SIGPIPE. It rests after each burst, so `yes` slows nothing else."""

    def __init__(self, descriptor: int, sink: Callable[[bytes], None], on_end: Callable[[], None]) -> None:
        self.ended = False
        self._descriptor = descriptor
        self._callbacks: tuple[Callable[[bytes], None], Callable[[], None]] | None = (sink, on_end)
        self._burst = 0
        self._is_held = False
        self._loop = asyncio.get_running_loop()
        self._listen()

    def hold(self, is_held: bool) -> None:
        """While it is held, a writer blocks once the pipe is full."""
        was_held, self._is_held = self._is_held, is_held
        if is_held and not self.ended:
            self._loop.remove_reader(self._descriptor)
        elif was_held:
            self._listen()

    def discard_from_now(self) -> None:
        """Delivers what has been written so far, and nothing later."""
        delivered = 0
        while not self.ended and delivered < _LARGEST_PIPE and (count := self._read()):
            delivered += count
        self._callbacks = None
        self.hold(False)

    def _listen(self) -> None:
        if not (self.ended or self._is_held):
            self._loop.add_reader(self._descriptor, self._on_readable)

    def _on_readable(self) -> None:
        self._burst += self._read()
        if self._burst >= _BURST_BYTES and not self.ended:
            self._burst = 0
            self._loop.remove_reader(self._descriptor)
            self._loop.call_later(_REST_SECONDS, self._listen)

    def _read(self) -> int:
        try:
            data = os.read(self._descriptor, _BURST_BYTES)
        except BlockingIOError:
            return 0
        except OSError:  # A terminal reports its end as EIO.
            data = b""
        if not data:
            self.ended = True
            self._loop.remove_reader(self._descriptor)
            os.close(self._descriptor)
        if self._callbacks:
            sink, on_end = self._callbacks
            sink(data) if data else on_end()
        return len(data)


class Writer:
    """Holds input until the command reads it."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor: int | None = descriptor
        self._waiting = bytearray()
        self._finished = False
        self._is_blocked = False
        self._loop = asyncio.get_running_loop()

    def has_room(self, size: int) -> bool:
        return self._finished or len(self._waiting) + size <= INPUT_BYTES

    def write(self, data: bytes) -> None:
        if self._finished:
            raise RefusalError(Refusal.INPUT_CLOSED, "The command's standard input is closed.")
        if not self.has_room(len(data)):
            raise RefusalError(
                Refusal.INPUT_FULL,
                f"At most {INPUT_BYTES // MIB} MiB of input may wait for the command to read it.",
            )
        self._waiting += data
        self._flush()

    def finish(self) -> None:
        """Closes the input once the command has read what waits."""
        self._finished = True
        self._flush()

    def close(self) -> None:
        self._finished = True
        self._waiting.clear()
        if self.descriptor is not None:
            self._stop_waiting(self.descriptor)
            os.close(self.descriptor)
            self.descriptor = None

    def _flush(self) -> None:
        if self.descriptor is None:
            return
        try:
            while self._waiting:
                del self._waiting[: os.write(self.descriptor, self._waiting)]
        except BlockingIOError:
            self._is_blocked = True
            self._loop.add_writer(self.descriptor, self._flush)
            return
        except OSError:
            self._finished = True
        if self._finished:
            self.close()
        else:
            self._stop_waiting(self.descriptor)

    def _stop_waiting(self, descriptor: int) -> None:
        if self._is_blocked:
            self._is_blocked = False
            self._loop.remove_writer(descriptor)
