"""Whether a command that has exited left processes that will be ended, so that its reply can say so."""

import asyncio
import functools
import os
from typing import NamedTuple

from execbay_executor.commands.family import Family
from execbay_executor.system import processes

NOTICE = (
    "The processes that this command left in the background are ended with it. "
    "To keep one running, start it with setsid: `setsid server >server.log 2>&1 &`."
)

# A process that has used this much processor time without detaching itself is not about to.
_STARTING_TICKS = 3
# Seconds between looks. They grow, since each look takes the processor from the process that it waits for.
_PAUSES = (0.005, 0.005, 0.01, 0.02, 0.02, 0.04, 0.05, 0.05, 0.1, 0.1, 0.2, 0.2, 0.4, 0.4)


def possible(family: Family) -> bool:
    return bool(_orphans(family))


async def remain(family: Family) -> bool:
    """`setsid x &` and `nohup x &` return before the child has detached itself, so this lets it get going."""
    asleep_before: set[int] = set()
    for pause in _PAUSES:
        if not (left := {each.pid for each in family.leftovers(processes.table())}):
            return False
        progress = {pid: _progress(pid) for pid in left}
        asleep = {pid for pid, each in progress.items() if each.asleep}
        # One look is not enough: a process may start a child, and wait for it, while /proc is read.
        if left == asleep == asleep_before or any(
            each.ticks >= _STARTING_TICKS for each in progress.values()
        ):
            return True
        asleep_before = asleep
        await asyncio.sleep(pause)
    return True


def hung_up(family: Family) -> bool:
    """On a terminal, Linux ends the leader's group as the leader exits. Ask before those are reaped."""
    orphans = filter(None, map(processes.read, _orphans(family)))
    return any(each.group == family.leader and not each.ignores_hangup for each in orphans)


class _Progress(NamedTuple):
    asleep: bool
    ticks: int


def _progress(pid: int) -> _Progress:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
    except OSError:
        return _Progress(False, 0)
    # The state, then its own time and that of its ended children.
    return _Progress(fields[0] in b"ST", sum(map(int, fields[11:15])))


@functools.cache
def _own_children() -> int:
    return os.open(f"/proc/self/task/{os.getpid()}/children", os.O_RDONLY)


def _orphans(family: Family) -> list[int]:
    """Process 1 inherits them, so an ordinary command costs one small read, and no walk through /proc."""
    try:
        descriptor, listed = _own_children(), b""
        while piece := os.pread(descriptor, 4096, len(listed)):
            listed += piece
        candidates = list(map(int, listed.split()))
    except FileNotFoundError:
        candidates = processes.pids()
    except OSError:  # Out of descriptors. The command must still end.
        return []
    return [pid for pid in candidates if processes.session_of(pid) == family.leader]
