"""Holds the container still: its processes stop, and calls that would change something wait."""

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import AsyncIterator, Callable

from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.server.routes import C, Handler
from execbay_executor.system import processes
from execbay_executor.system.processes import Process

# Less than a caller's patience. Refused, it knows that nothing was done, and asks again.
_WAIT_SECONDS = 15
_STOP_SECONDS = 2
_POLL_SECONDS = 0.002


class Pause:
    def __init__(self) -> None:
        # A restore has taken effect, and only the next container can serve it.
        self.is_final = False
        self._over = asyncio.Event()
        self._over.set()

    def respecting(self, handler: Handler[C]) -> Handler[C]:
        async def respectful(request: C, channel: Channel) -> None:
            if not self._over.is_set():
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._over.wait(), _WAIT_SECONDS)
            if self.is_final or not self._over.is_set():
                raise RefusalError(Refusal.EXECUTOR_NOT_READY, "A snapshot is being taken or restored.")
            await handler(request, channel)

        return respectful

    @contextlib.asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        stopped: list[int] = []
        self._over.clear()
        try:
            deadline = time.monotonic() + _STOP_SECONDS
            while (running := _running()) and time.monotonic() < deadline:
                for process in running:
                    processes.send(process.pid, signal.SIGSTOP)
                stopped += (process.pid for process in running)
                await asyncio.sleep(_POLL_SECONDS)
            yield
        finally:
            # Children first, so that no shell wakes to find its job stopped.
            for pid in reversed(dict.fromkeys(stopped)):
                processes.send(pid, signal.SIGCONT)
            self._over.set()


def commands_in(table: dict[int, Process]) -> list[Process]:
    """The holders of streams have no parent in the container."""
    return [process for process in table.values() if process.parent != 0]


def _running() -> list[Process]:
    """Parents first."""
    table = processes.table()

    def depth(process: Process) -> int:
        count = 0
        while process.parent in table and count < len(table):
            process, count = table[process.parent], count + 1
        return count

    return sorted((each for each in commands_in(table) if not each.stopped), key=depth)


def mapped_for_writing() -> Callable[[os.stat_result], bool]:
    """Tells the files that can change through shared memory, which leaves their times as they are."""
    inodes, hidden_users = set(), set()
    for process in commands_in(processes.table()):
        try:
            with open(f"/proc/{process.pid}/maps", "rb") as maps:
                inodes |= {int(line.split()[4]) for line in maps if b" rw-s " in line or b" rwxs " in line}
        except PermissionError:
            # Another user's maps can't be read without CAP_SYS_PTRACE.
            with contextlib.suppress(OSError):
                hidden_users.add(os.stat(f"/proc/{process.pid}").st_uid)
        except OSError:
            continue
    return lambda status: status.st_ino in inodes or status.st_uid in hidden_users
