"""Whether a command that has exited left processes that will be ended, so that its reply can say so."""

import contextlib
import os

from execbay_executor import processes
from execbay_executor.commands.family import Family

NOTICE = (
    "The processes that this command left in the background are ended with it. "
    "To keep one running, start it with setsid: `setsid server >server.log 2>&1 &`."
)

# A process that has used this much processor time without detaching itself is not about to.
_STARTING_TICKS = 3


def find(family: Family) -> list[int]:
    return [each.pid for each in family.leftovers(processes.table())] if _orphans(family) else []


def hung_up(family: Family) -> bool:
    """On a terminal, Linux ends the leader's group as the leader exits. Ask before those are reaped."""
    orphans = filter(None, map(processes.read, _orphans(family)))
    return any(each.group == family.leader and not each.ignores_hangup for each in orphans)


def is_starting(pid: int) -> bool:
    """`setsid x &` and `nohup x &` return before the child has detached itself."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
    except OSError:
        return True
    # The state, then the user's and the system's time.
    return fields[0] not in b"ST" and int(fields[11]) + int(fields[12]) < _STARTING_TICKS


def _orphans(family: Family) -> list[int]:
    """Process 1 inherits them, so an ordinary command costs one small read, and no walk through /proc."""
    try:
        with open(f"/proc/self/task/{os.getpid()}/children", "rb", buffering=0) as file:
            candidates = [int(word) for word in file.read().split()]
    except FileNotFoundError:
        candidates = processes.pids()
    except OSError:  # Out of descriptors. The command must still end.
        return []
    return [pid for pid in candidates if _session_of(pid) == family.leader]


def _session_of(pid: int) -> int | None:
    with contextlib.suppress(OSError):
        return os.getsid(pid)
    return None
