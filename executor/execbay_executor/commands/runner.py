"""Starts commands and, as process 1, reaps every process that ends."""

import contextlib
import os
import signal
from collections.abc import Callable
from typing import Protocol, TypeVar

from execbay_executor.commands import launch
from execbay_executor.commands.command import Command, Failure
from execbay_executor.commands.family import Family, Sweeper
from execbay_executor.protocol.calls.launch import Launch
from execbay_executor.server.activity import Activity
from execbay_executor.system.memory import Memory


class Tracked(Protocol):
    """A command or a jail."""

    family: Family
    failure: Failure | None

    @property
    def exit_code(self) -> int | None: ...

    def reaped(self, status: int) -> None: ...

    def abort(self, failure: Failure) -> None: ...


T = TypeVar("T", bound=Tracked)


class Runner:
    def __init__(self, memory: Memory, activity: Activity) -> None:
        self.env: dict[str, str] = {}
        self.running: dict[int, Tracked] = {}
        self._memory = memory
        self._activity = activity
        self._active: set[Tracked] = set()
        self._kernel_kills = memory.kernel_kills()
        self._sweeper = Sweeper()
        launch.null_device()

    def start(
        self,
        request: Launch,
        timeout: float | None,
        no_input: bool,
        is_activity: bool = True,
        keeps_leftovers: bool = False,
    ) -> Command:
        def start() -> Command:
            child = launch.start(request, self.env, no_input)
            command = Command(child, request.tty, timeout, self._finished, keeps_leftovers)
            if no_input:
                command.send(b"", eof=True)
            return command

        return self.track(start, is_activity)

    def track(self, start: Callable[[], T], is_activity: bool = True) -> T:
        if not self.running:
            self._kernel_kills = self._memory.kernel_kills()
        started = start()
        self.running[started.family.leader] = started
        if is_activity:
            self._active.add(started)
            self._activity.begin()
        return started

    def release(self, ended: Tracked, was_told_to_end: bool = False) -> None:
        # Its process id may have been used again while its last output waited to be read.
        if self.running.get(ended.family.leader) is ended:
            del self.running[ended.family.leader]
        if ended in self._active:
            self._active.remove(ended)
            self._activity.end()
        killed = ended.exit_code == 128 + signal.SIGKILL and not was_told_to_end
        if killed and (kills := self._memory.kernel_kills()) > self._kernel_kills:
            self._kernel_kills = kills
            ended.failure = ended.failure or out_of_memory(self._memory)

    def reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if command := self.running.get(ended[0]):
                    command.reaped(ended[1])

    def _finished(self, command: Command) -> None:
        self.release(command, command.cancelled or command.timed_out)
        if not command.keeps_leftovers:
            self._sweeper.add(command.family)


def out_of_memory(memory: Memory) -> Failure:
    return Failure(
        "out_of_memory",
        f"The workspace ran out of memory (its limit is {(memory.limit or 0) // 2**20} MiB), "
        "and the largest process of this command was killed.",
    )
