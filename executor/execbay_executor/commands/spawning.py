"""Makes a command's process, by the cheapest call that can."""

import contextlib
import fcntl
import functools
import os
import signal
import subprocess
import termios
from typing import Any, NamedTuple

from execbay_executor.commands.accounts import Account

# Commands yield the processor to the supervisor, so it still answers when they use all of it.
# Against other pods the container is weighed as a whole, so this costs them nothing.
_NICENESS = 19
# Python ignores these, and a child would inherit that.
_RESTORED = (signal.SIGPIPE, signal.SIGXFSZ)


class Program(NamedTuple):
    argv: list[str]
    cwd: str
    env: dict[str, str]
    # Its stdin, stdout and stderr, by those names.
    far_ends: dict[str, Any]
    inherited: list[int]


def spawn(program: Program, account: Account, has_terminal: bool) -> int:
    """Returns the leader of a new session, which the caller must reap."""
    is_plain = program.argv[0].startswith("/") and not (has_terminal or account.uid or program.inherited)
    leader = _spawn_plain(program) if is_plain else _spawn_any(program, account, has_terminal)
    yield_processor(leader)
    return leader


def yield_processor(leader: int) -> None:
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PGRP, leader, _NICENESS)


def _spawn_plain(program: Program) -> int:
    """Popen's own Python takes as long as the kernel's part. Every descriptor of ours closes on exec."""
    ends = program.far_ends
    wiring = [
        (os.POSIX_SPAWN_DUP2, ends["stdin"], 0),
        (os.POSIX_SPAWN_DUP2, ends["stdout"], 1),
        (os.POSIX_SPAWN_DUP2, ends["stderr"], 2),
    ]
    # This call takes no folder. No thread of ours resolves a path against the current one.
    os.chdir(program.cwd)
    try:
        return os.posix_spawn(
            program.argv[0], program.argv, program.env, file_actions=wiring, setsid=True, setsigdef=_RESTORED
        )
    finally:
        os.chdir("/")


def _spawn_any(program: Program, account: Account, has_terminal: bool) -> int:
    # Without a user or a terminal this is a vfork, whose cost does not grow with our memory.
    process = subprocess.Popen(
        program.argv,
        cwd=program.cwd,
        env=program.env,
        pass_fds=program.inherited,
        start_new_session=True,
        user=account.uid if account.uid else None,
        group=account.gid if account.uid else None,
        extra_groups=account.groups if account.uid else None,
        preexec_fn=functools.partial(_prepare, has_terminal) if has_terminal or account.uid else None,
        **program.far_ends,
    )
    # Told that it has ended, Popen won't wait for the process itself.
    process.returncode = 0
    return process.pid


def _prepare(has_terminal: bool) -> None:
    """In the child. Without CAP_SYS_NICE, not even root can lower the priority of another user's process."""
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, _NICENESS)
    if has_terminal:
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
