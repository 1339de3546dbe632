"""One command, from its start to its result."""

import asyncio
import contextlib
import functools
import os
import signal
import time
from collections.abc import Callable
from typing import NamedTuple

from execbay_executor.commands import blocked, family, leftovers
from execbay_executor.commands.launch import Child, resize
from execbay_executor.commands.output import Output
from execbay_executor.commands.pipes import Reader, Writer
from execbay_executor.protocol.channels import Message
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import RING_BYTES
from execbay_executor.system import processes
from execbay_executor.system.tasks import in_background

# How long a child that still holds the output may write after the shell has exited, as `>(tee log)` does.
_LATE_OUTPUT_SECONDS = 0.1
# The rest of the ring is for what the pipes still hold when the command ends.
_UNREAD_BYTES = RING_BYTES // 3
_ROOM_POLL_SECONDS = 0.005
_INTERRUPT, _END_OF_FILE = b"\x03", b"\x04"


class Failure(NamedTuple):
    code: str
    message: str


class Command:
    def __init__(
        self,
        child: Child,
        tty: bool,
        timeout: float | None,
        on_finish: Callable[["Command"], None],
        keeps_leftovers: bool = False,
    ) -> None:
        self.family = child.family
        self.keeps_leftovers = keeps_leftovers
        self.output = Output(split=len(child.outputs) > 1)
        self.started_at = time.time()
        self.ended_at: float | None = None
        self.exit_code: int | None = None
        self.timed_out = False
        self.cancelled = False
        self.failure: Failure | None = None
        self.notice: str | None = None
        # Negative for a signal.
        self._status: int | None = None
        self._tty = tty
        self._on_finish = [on_finish]
        self._line_open = False
        self._concluding = False
        # Up to where the caller has the output; None if the command need not wait for it.
        self._received: int | None = None
        self._patience: float | None = None
        self._letting_go: asyncio.TimerHandle | None = None
        self._ending: asyncio.Task[None] | None = None
        self._waiters: dict[asyncio.Future[None], int | None] = {}
        self._loop = asyncio.get_running_loop()
        self._timers = [self._loop.call_later(timeout, self._time_out)] if timeout else []
        self._input = Writer(child.stdin)
        self._open_outputs = len(child.outputs)
        self._readers = [
            Reader(descriptor, functools.partial(self._record, bool(index)), self._on_output_end)
            for index, descriptor in enumerate(child.outputs)
        ]

    @property
    def running(self) -> bool:
        return self.ended_at is None

    @property
    def waiting_for_input(self) -> bool:
        """Looks through /proc while the command runs, so ask only for a reply."""
        descriptor = self._input.descriptor
        return self.running and descriptor is not None and blocked.on_input(self.family, descriptor)

    @property
    def ending_signal(self) -> int | None:
        code = self._status
        return -code if code is not None and code < 0 else None

    @property
    def runs_a_job(self) -> bool:
        """Whether a shell has given its terminal to a program. gVisor does not tell."""
        with contextlib.suppress(OSError):
            terminal = self._input.descriptor
            return terminal is not None and os.tcgetpgrp(terminal) not in (0, self.family.leader)
        return False

    def outcome(self) -> Message:
        """What every kind of reply says of it."""
        return {
            "exit_code": self.exit_code,
            "timed_out": self.timed_out,
            "cancelled": self.cancelled,
            "error": self.failure and self.failure.code,
            "message": self.failure and self.failure.message,
            "started_at": self.started_at,
            "ended_at": self.ended_at,
            "available_offset": self.output.ring.end,
        }

    async def wait(self, seconds: float | None, past_offset: int | None = None) -> None:
        """Waits for the end, or for output beyond `past_offset`."""
        if seconds == 0 or self._satisfies(past_offset):
            return
        woken: asyncio.Future[None] = self._loop.create_future()
        timer = None if seconds is None else self._loop.call_later(seconds, _resolve, woken)
        self._waiters[woken] = past_offset
        try:
            await woken
        finally:
            del self._waiters[woken]
            if timer:
                timer.cancel()

    def on_end(self, callback: Callable[["Command"], None]) -> None:
        self._on_finish.append(callback)

    def acknowledge(self, offset: int, patience: float | None = None) -> None:
        """From the first call on, the command is held back rather than let unread output be discarded.

        After `patience` seconds of that without another call, it runs on until the next.
        """
        self._patience = patience
        self._cancel_letting_go()
        self._received = max(offset, self._received or 0)
        self._pace()

    def let_go(self) -> None:
        """It runs on unread, until the next `acknowledge`."""
        self._cancel_letting_go()
        self._received = None
        for reader in self._readers:
            reader.hold(False)

    async def await_room(self, size: int, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self._input.has_room(size) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(_ROOM_POLL_SECONDS)

    def send(self, data: bytes, eof: bool) -> None:
        if self._tty and eof:
            # A terminal takes its first end-of-file as "send the unfinished line".
            line_open = not data.endswith((b"\n", b"\r")) if data else self._line_open
            data += _END_OF_FILE * (2 if line_open else 1)
        if data:
            self._input.write(data)
            self._line_open = not data.endswith((b"\n", b"\r", _END_OF_FILE))
        if eof and not self._tty:
            self._input.finish()

    def signal(self, number: int) -> None:
        group = self.family.leader
        if self._tty and number == signal.SIGINT and self._input.descriptor is not None:
            try:
                group = os.tcgetpgrp(self._input.descriptor) or group
            except OSError:
                # gVisor names the foreground only to the terminal's own processes.
                if _type_interrupt(self._input.descriptor):
                    return
        processes.send(-group, number)

    def resize(self, cols: int | None, rows: int | None) -> None:
        if not self._tty:
            raise RefusalError(
                Refusal.INVALID_REQUEST, "cols and rows need a command that was started with tty."
            )
        if self._input.descriptor is not None:
            resize(self._input.descriptor, cols, rows)

    def cancel(self) -> None:
        if self._end():
            self.cancelled = True

    def abort(self, failure: Failure) -> None:
        if self._end():
            self.failure = failure

    def reaped(self, status: int) -> None:
        self._status = os.waitstatus_to_exitcode(status)
        if self._ending:
            if self._ending.done():
                self._finish()
            return
        if self._tty and not self.keeps_leftovers and leftovers.hung_up(self.family):
            self.notice = leftovers.NOTICE
        if not self._open_outputs:
            self._conclude()
        else:
            self._timers.append(self._loop.call_later(_LATE_OUTPUT_SECONDS, self._conclude))

    def _time_out(self) -> None:
        if self._end():
            self.timed_out = True

    def _end(self) -> bool:
        """Starts to end the whole family, unless the command is already on its way out."""
        if self._ending or self._status is not None:
            return False
        self._ending = in_background(self._end_family())
        return True

    async def _end_family(self) -> None:
        await family.terminate(self.family.members)
        if self._status is not None:
            self._finish()

    def _record(self, from_stderr: bool, data: bytes) -> None:
        self.output.append(data, from_stderr)
        self._pace()
        self._wake()

    def _pace(self) -> None:
        if self._received is not None and self.running:
            is_behind = self.output.ring.end - self._received >= _UNREAD_BYTES
            for reader in self._readers:
                reader.hold(is_behind)
            if is_behind and self._patience is not None and self._letting_go is None:
                self._letting_go = self._loop.call_later(self._patience, self.let_go)

    def _cancel_letting_go(self) -> None:
        if self._letting_go:
            self._letting_go.cancel()
            self._letting_go = None

    def _on_output_end(self) -> None:
        self._open_outputs -= 1
        if self._status is not None and not (self._ending or self._open_outputs):
            self._conclude()

    def _conclude(self) -> None:
        if self._concluding:
            return
        self._concluding = True
        if not self.keeps_leftovers and leftovers.possible(self.family):
            in_background(self._finish_with_leftovers())
        else:
            self._finish()

    async def _finish_with_leftovers(self) -> None:
        try:
            if await leftovers.remain(self.family):
                self.notice = leftovers.NOTICE
        finally:
            self._finish()

    def _finish(self) -> None:
        if not self.running:
            return
        self.ended_at = time.time()
        code = self._status
        assert code is not None
        self.exit_code = 128 - code if code < 0 else code
        for timer in self._timers:
            timer.cancel()
        self._cancel_letting_go()
        for reader in self._readers:
            reader.discard_from_now()
        self._input.close()
        # Those that refer back to the command would leave its output to the garbage collector.
        while self._on_finish:
            self._on_finish.pop(0)(self)
        self._wake()

    def _satisfies(self, past_offset: int | None) -> bool:
        return not self.running or (past_offset is not None and self.output.ring.end > past_offset)

    def _wake(self) -> None:
        for woken, past_offset in self._waiters.items():
            if self._satisfies(past_offset):
                _resolve(woken)


def _resolve(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)


def _type_interrupt(terminal: int) -> bool:
    """Ahead of the input that still waits to be written."""
    with contextlib.suppress(OSError):
        return os.write(terminal, _INTERRUPT) > 0
    return False
