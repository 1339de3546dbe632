"""Stops a memory hog, a fork bomb or a thread leak before it takes the container with it.

On cgroup v2 the kernel answers a full container by killing all of it, and Kubernetes has no process limit
for one pod. So the supervisor watches both, and looks more often the nearer a limit is.
"""

import asyncio
import contextlib
import resource
import signal
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from execbay_executor.commands import family
from execbay_executor.commands.command import Failure
from execbay_executor.commands.runner import Runner, out_of_memory
from execbay_executor.protocol.limits import MIB
from execbay_executor.system import kernel, processes
from execbay_executor.system.memory import Memory
from execbay_executor.system.processes import Process

# The next look comes before a hog or a bomb this fast could reach the limit.
_BYTES_PER_SECOND = 4096 * MIB
_FORKS_PER_SECOND = 10_000
_SOONEST_SECONDS = 0.004
_LATEST_SECONDS = 0.05
_IDLE_SECONDS = 2.0
# Beyond `max_processes`. Each takes one of the node's process ids.
_EXTRA_THREADS = 3000
_EXTRA_UNDER_GVISOR = 64
_THREAD_COUNT_SECONDS = 0.1
_SAMPLE_SIZE = 15


def memory_threshold(limit: int) -> int:
    return limit - min(max(limit // 10, 16 * MIB), 128 * MIB)


class Watchdog:
    def __init__(self, runner: Runner, memory: Memory) -> None:
        self.max_processes = 512
        self._runner = runner
        self._memory = memory
        self._alerted = asyncio.Event()
        self._threads_counted_at = 0.0

    def limit_processes(self, most: int) -> None:
        self.max_processes = most
        # gVisor has no priorities, so a bomb would outrun us. But it holds even root to this limit, which
        # counts threads too, and counts only the pod's.
        if kernel.is_gvisor():
            _, hard = resource.getrlimit(resource.RLIMIT_NPROC)
            wanted = most + _EXTRA_UNDER_GVISOR
            soft = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NPROC, (soft, hard))

    def alert(self) -> None:
        """A command has started."""
        self._alerted.set()

    async def watch(self) -> None:
        while True:
            self._alerted.clear()
            pids = processes.pids()
            seconds = min(await self._check_processes(pids), await self._check_memory())
            # Otherwise a command has just been killed, and what it leaves must not be blamed on another.
            if len(pids) <= self.max_processes:
                await self._check_threads(pids)
            is_idle = not self._runner.running and not any(map(_is_work, pids))
            # The limits are safe for this long whatever starts meanwhile, so short commands share one look.
            await asyncio.sleep(min(max(seconds, _SOONEST_SECONDS), _LATEST_SECONDS))
            if is_idle and not self._alerted.is_set():
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._alerted.wait(), _IDLE_SECONDS)

    async def _check_processes(self, pids: list[int]) -> float:
        """Returns how long the limit is safe for."""
        if len(pids) <= self.max_processes:
            return (self.max_processes - len(pids)) / _FORKS_PER_SECOND
        with _frozen(_main_group(pids)) as everyone:
            # Zombies hold a process id too, and go when their parent does.
            culprits = _strike_heaviest(everyone, len)
        await self._finish_off(culprits, f"{self.max_processes} processes")
        return 0

    async def _check_threads(self, pids: list[int]) -> None:
        if (now := time.monotonic()) - self._threads_counted_at < _THREAD_COUNT_SECONDS:
            return
        self._threads_counted_at = now
        count, limit = sum(map(processes.threads, pids)), self.max_processes + _EXTRA_THREADS
        if count > limit or (count > self.max_processes and not _has_spare_process_id()):
            culprits = _strike_heaviest(processes.everyone(), _threads)
            await self._finish_off(culprits, f"{min(count, limit)} threads")

    async def _finish_off(self, culprits: list[Process], limit: str) -> None:
        if culprits:
            mark = culprits[0].mark
            message = f"The workspace passed its limit of {limit}, most of them from "
            self._blame(mark, Failure("process_limit", message + "this command, which was killed."))
            await family.kill(lambda table: _marked(mark, table))

    async def _check_memory(self) -> float:
        if self._memory.limit is None:
            return _LATEST_SECONDS
        room = memory_threshold(self._memory.limit) - self._memory.held()
        if room > 0:
            return room / _BYTES_PER_SECOND
        if culprits := _heaviest_family(processes.everyone(), _resident_bytes):
            hog = max(culprits, key=lambda process: process.resident_bytes)
            processes.send(hog.pid, signal.SIGKILL)
            self._blame(hog.mark, out_of_memory(self._memory))
            # Until it has gone its memory still counts, and a bystander would be next.
            await family.kill(lambda table: [table[hog.pid]] if hog.pid in table else [])
        return 0

    def _blame(self, mark: int, failure: Failure) -> None:
        for command in self._runner.running.values():
            if command.family.mark == mark:
                command.failure = command.failure or failure


def _main_group(pids: list[int]) -> int | None:
    """The process group of most of a sample, if there is one."""
    sample = [each for pid in pids[:: max(1, len(pids) // _SAMPLE_SIZE)] if (each := processes.read(pid))]
    sizes = Counter(process.group for process in sample)
    return next((group for group, size in sizes.items() if group > 1 and size > len(sample) / 2), None)


@contextlib.contextmanager
def _frozen(group: int | None) -> Iterator[list[Process]]:
    """Stops the group, or else every process: a bomb would double in the time that it takes to read /proc.

    Bystanders are best left alone, since a shell may see its job stop and take the terminal back."""
    target = -(group or 1)
    processes.send(target, signal.SIGSTOP)
    everyone = processes.everyone()
    try:
        yield everyone
    finally:
        # The youngest first, so that no shell wakes to find its job stopped.
        for process in [] if group else reversed(everyone):
            processes.send(process.pid, signal.SIGCONT)
        processes.send(target, signal.SIGCONT)


def _strike_heaviest(everyone: list[Process], weigh: Callable[[list[Process]], int]) -> list[Process]:
    culprits = _heaviest_family(everyone, weigh)
    family.strike(culprits, everyone)
    return culprits


def _has_spare_process_id() -> bool:
    """The kubelet's limit is on the pod's cgroup, which a container can't see, so only trying tells."""
    try:
        threading.Thread().start()
    except RuntimeError:
        return False
    return True


def _is_work(pid: int) -> bool:
    """Neither the supervisor nor the holder of a stream, which have no parent in the container."""
    return pid != 1 and (process := processes.read(pid)) is not None and process.parent != 0


def _marked(mark: int, table: family.Table) -> list[Process]:
    return [process for process in table.values() if process.mark == mark]


def _resident_bytes(members: list[Process]) -> int:
    return sum(process.resident_bytes for process in members)


def _threads(members: list[Process]) -> int:
    return sum(processes.threads(process.pid) for process in members)


def _heaviest_family(everyone: list[Process], weigh: Callable[[list[Process]], int]) -> list[Process]:
    families = defaultdict(list)
    for process in everyone:
        families[process.mark].append(process)
    return max(families.values(), key=weigh, default=[])
