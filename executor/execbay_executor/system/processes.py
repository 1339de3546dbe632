"""The container's processes, as /proc shows them."""

import os
import signal
from typing import NamedTuple

_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


class Process(NamedTuple):
    pid: int
    parent: int
    group: int
    session: int
    resident_bytes: int
    # The soft RLIMIT_RSS, which Linux ignores and children inherit: see `Family`.
    mark: int
    ignores_hangup: bool
    zombie: bool
    stopped: bool = False


def pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def everyone() -> list[Process]:
    """Every process but the supervisor."""
    return [process for pid in pids() if pid != os.getpid() and (process := read(pid))]


def table() -> dict[int, Process]:
    return {process.pid: process for process in everyone() if not process.zombie}


def read(pid: int) -> Process | None:
    return parse(stat) if (stat := _contents(f"/proc/{pid}/stat")) else None


def parse(stat: bytes) -> Process:
    # The name in parentheses may hold anything, parentheses too. Indexes are those of proc(5), less 3.
    fields = stat[stat.rindex(b")") + 2 :].split()
    return Process(
        pid=int(stat[: stat.index(b" ")]),
        parent=int(fields[1]),
        group=int(fields[2]),
        session=int(fields[3]),
        resident_bytes=int(fields[21]) * _PAGE_BYTES,
        mark=int(fields[22]),
        ignores_hangup=bool(int(fields[30]) >> (signal.SIGHUP - 1) & 1),
        # A process whose first thread has ended shows as a zombie while its others run.
        zombie=fields[0] in b"ZX" and int(fields[17]) <= 1,
        stopped=fields[0] in b"Tt",
    )


def session_of(pid: int) -> int | None:
    """Far quicker than `read`."""
    try:
        return os.getsid(pid)
    except OSError:
        return None


def threads(pid: int) -> int:
    """Far quicker than `read`: the folder has a link for each thread, and its own two."""
    try:
        return os.stat(f"/proc/{pid}/task").st_nlink - 2
    except OSError:
        return 0


def started_by_nohup(pid: int) -> bool:
    """Node and others restore SIGHUP when they start; Bash's record of what it ran still tells."""
    environment = _contents(f"/proc/{pid}/environ", 1024 * 1024).split(b"\0")
    return any(entry.startswith(b"_=") and entry.endswith(b"/nohup") for entry in environment)


def send(target: int, number: int) -> None:
    """Signals a process, or a group by its negative number. One that has just ended is no error."""
    try:
        os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return


def _contents(path: str, most: int = 4096) -> bytes:
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, most)
        finally:
            os.close(descriptor)
    except OSError:
        return b""
