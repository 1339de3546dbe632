"""Which processes belong to a command, and how they are ended.

A container has no cgroup of its own to subdivide, and a process can leave its group, its session and its
parent. So each command starts with a soft RLIMIT_RSS that is its alone. Linux does not enforce that limit,
every descendant inherits it, and /proc shows it.
"""

import asyncio
import contextlib
import itertools
import resource
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from execbay_executor.system import processes
from execbay_executor.system.processes import Process
from execbay_executor.system.tasks import in_background

Table = dict[int, Process]

_TERM_SECONDS = 0.5
# A process in uninterruptible sleep dies only when it wakes, and nobody should wait for that.
_KILL_SECONDS = 5.0
_POLL_SECONDS = 0.02
# `nohup x &` and `setsid x &` return before the child has detached itself.
_DETACH_SECONDS = 0.7

_serials = itertools.count(1)


@contextlib.contextmanager
def new_mark() -> Iterator[int]:
    """Processes started inside this block carry the mark that it yields."""
    soft, hard = resource.getrlimit(resource.RLIMIT_RSS)
    mark = (2**62 if hard == resource.RLIM_INFINITY else hard) - next(_serials)
    resource.setrlimit(resource.RLIMIT_RSS, (mark, hard))
    try:
        yield mark
    finally:
        resource.setrlimit(resource.RLIMIT_RSS, (soft, hard))


class Family(NamedTuple):
    leader: int
    mark: int

    def members(self, table: Table) -> list[Process]:
        roots = [each for each in table.values() if each.mark == self.mark or each.session == self.leader]
        return list(_with_descendants(roots, table).values())

    def leftovers(self, table: Table) -> list[Process]:
        """The members that did not detach themselves by `setsid` or `nohup`."""
        session = [each for each in table.values() if each.session == self.leader]
        immune = [each for each in session if each.ignores_hangup or processes.started_by_nohup(each.pid)]
        spared = _with_descendants(immune, table) if immune else {}
        return [each for each in session if each.pid not in spared]


def _with_descendants(roots: Iterable[Process], table: Table) -> Table:
    children = defaultdict(list)
    for process in table.values():
        children[process.parent].append(process)
    found: Table = {}
    unvisited = list(roots)
    while unvisited:
        process = unvisited.pop()
        if process.pid not in found:
            found[process.pid] = process
            unvisited += children[process.pid]
    return found


async def terminate(select: Callable[[Table], list[Process]]) -> None:
    """Asks the selected processes to end, then kills those that have not."""
    for process in (selected := select(processes.table())):
        processes.send(process.pid, signal.SIGTERM)
        processes.send(process.pid, signal.SIGCONT)
    deadline = time.monotonic() + _TERM_SECONDS
    while selected and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
        selected = select(processes.table())
    if selected:
        await kill(select)


async def kill(select: Callable[[Table], list[Process]]) -> None:
    deadline = time.monotonic() + _KILL_SECONDS
    while (selected := select(table := processes.table())) and time.monotonic() < deadline:
        strike(selected, table.values())
        await asyncio.sleep(_POLL_SECONDS)


def strike(selected: list[Process], everyone: Iterable[Process]) -> None:
    chosen = {process.pid for process in selected}
    shared_groups = {process.group for process in everyone if process.pid not in chosen}
    # A signal to a group also reaches children forked since /proc was read.
    for group in {process.group for process in selected} - shared_groups - {0, 1}:
        processes.send(-group, signal.SIGKILL)
    for pid in chosen:
        processes.send(pid, signal.SIGKILL)


class Sweeper:
    """Ends what finished commands left behind, with one look at /proc for many of them."""

    def __init__(self) -> None:
        self._due: dict[Family, float] = {}

    def add(self, family: Family) -> None:
        if not self._due:
            in_background(self._sweep())
        self._due[family] = time.monotonic() + _DETACH_SECONDS

    async def _sweep(self) -> None:
        while self._due:
            await asyncio.sleep(max(0.1, next(iter(self._due.values())) - time.monotonic()))
            now = time.monotonic()
            families = [family for family, due in self._due.items() if due <= now]
            sessions = set(map(processes.session_of, processes.pids()))
            for family in families:
                del self._due[family]
                if family.leader in sessions:
                    in_background(terminate(family.leftovers))
