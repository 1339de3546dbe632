"""Starts commands and, as process 1, reaps every process that ends."""

import contextlib
import os
import signal

from execbay_executor.activity import Activity
from execbay_executor.commands import launch
from execbay_executor.commands.command import Command, Mishap
from execbay_executor.commands.family import Sweeper
from execbay_executor.memory import Memory


class Runner:
    def __init__(self, memory: Memory, activity: Activity) -> None:
        self.env: dict[str, str] = {}
        self.running: dict[int, Command] = {}
        self._memory = memory
        self._activity = activity
        self._kernel_kills = memory.kernel_kills()
        self._sweeper = Sweeper()

    def start(self, request: launch.Launch, timeout: float | None) -> Command:
        if not self.running:
            self._kernel_kills = self._memory.kernel_kills()
        command = Command(launch.start(request, self.env), request.tty, timeout, self._finished)
        self.running[command.family.leader] = command
        self._activity.begin()
        return command

    def reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if command := self.running.get(ended[0]):
                    command.reaped(ended[1])

    def _finished(self, command: Command) -> None:
        del self.running[command.family.leader]
        self._activity.end()
        self._sweeper.add(command.family)
        killed = command.exit_code == 128 + signal.SIGKILL and not (command.cancelled or command.timed_out)
        if killed and (kills := self._memory.kernel_kills()) > self._kernel_kills:
            self._kernel_kills = kills
            command.mishap = command.mishap or out_of_memory(self._memory)


def out_of_memory(memory: Memory) -> Mishap:
    return Mishap(
        "out_of_memory",
        f"The workspace ran out of memory (its limit is {(memory.limit or 0) // 2**20} MiB), "
        "and the largest process of this command was killed.",
    )
