"""From a request to a running process: its arguments, environment, user, pipes or terminal."""

import errno
import fcntl
import functools
import os
import struct
import termios
from typing import Any, NamedTuple

from execbay_executor.commands import accounts, environment
from execbay_executor.commands.family import Family, new_mark
from execbay_executor.commands.spawning import Program, spawn
from execbay_executor.protocol.calls.launch import WORKSPACE, Launch
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.system.descriptors import Closing

# Linux refuses a single argument of 128 KiB.
_LONGEST_ARGUMENT = 100_000
_SHELLS = ("/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash", "/bin/sh", "/usr/bin/sh")
_BUSYBOX = "/bin/busybox"


class Child(NamedTuple):
    family: Family
    stdin: int
    # The second, where there is one, is stderr.
    outputs: list[int]


class Wiring(NamedTuple):
    stdin: int
    outputs: list[int]
    # As Popen takes them.
    far_ends: dict[str, Any]


def start(launch: Launch, workspace_env: dict[str, str], no_input: bool) -> Child:
    """With `no_input`, the caller has closed the input without sending any."""
    account = accounts.find(launch.user) if launch.user else accounts.ROOT
    first, _, rest = launch.cwd.partition("/")
    cwd = f"{WORKSPACE}/{launch.cwd}" if first else launch.cwd or WORKSPACE
    if first == "~" and not os.path.isdir(cwd):
        cwd = f"{account.home}/{rest}"
    if not os.path.isdir(cwd):
        flaw = "is not a folder" if os.path.exists(cwd) else "does not exist in the workspace"
        raise RefusalError(Refusal.INVALID_REQUEST, f"cwd: {launch.cwd!r} {flaw}.")
    chosen = workspace_env | launch.env
    unattended = environment.for_unattended_terminal(chosen) if launch.tty and not launch.attended else {}
    env = environment.for_account(account) | unattended | chosen
    try:
        return _spawn(launch, account, cwd, env, no_input)
    except OSError as error:
        raise _explain(error, launch) from error


def resize(terminal: int, cols: int | None, rows: int | None) -> None:
    old_rows, old_cols = termios.tcgetwinsize(terminal)
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", rows or old_rows, cols or old_cols, 0, 0))


def wire(
    terminal_size: tuple[int, int] | None,
    split: bool,
    uid: int,
    ours: Closing,
    theirs: Closing,
) -> Wiring:
    """Each side's ends are added to its list."""

    def pair(our_end: int, their_end: int) -> tuple[int, int]:
        ours.append(our_end)
        theirs.append(their_end)
        os.set_blocking(our_end, False)
        # So that the command can reopen it as /dev/stdout and the like.
        if uid:
            os.fchown(their_end, uid, -1)
        return our_end, their_end

    if terminal_size:
        terminal, far_end = pair(*os.openpty())
        resize(terminal, *terminal_size)
        stdin, _ = pair(os.dup(terminal), os.dup(far_end))
        their_stdin, outputs = far_end, [(terminal, far_end)]
    else:
        stdin, their_stdin = pair(*reversed(os.pipe()))
        outputs = [pair(*os.pipe()) for _ in range(2 if split else 1)]
    far_ends = {"stdin": their_stdin, "stdout": outputs[0][1], "stderr": outputs[-1][1]}
    return Wiring(stdin, [our_end for our_end, _ in outputs], far_ends)


def find_shell() -> str | None:
    return next((path for path in _SHELLS if os.access(path, os.X_OK)), None)


@functools.cache
def null_device() -> int:
    """Stays open, since a command may delete or replace /dev/null."""
    return os.open(os.devnull, os.O_RDONLY)


def _spawn(launch: Launch, account: accounts.Account, cwd: str, env: dict[str, str], no_input: bool) -> Child:
    with Closing() as theirs, Closing() as ours:
        size = (launch.cols, launch.rows) if launch.tty else None
        wiring = wire(size, launch.split, account.uid, ours, theirs)
        argv, inherited = _arguments(launch, theirs)
        if no_input and not launch.tty:
            # A program such as rg takes any pipe for its input, even an empty one.
            wiring.far_ends["stdin"] = null_device()
        if launch.interactive and not launch.attended and launch.tty:
            _keep_tabs(argv[0], wiring.stdin)
        with new_mark() as mark:
            leader = spawn(Program(argv, cwd, env, wiring.far_ends, inherited), account, launch.tty)
        ours.clear()
    return Child(Family(leader, mark), wiring.stdin, wiring.outputs)


def _arguments(launch: Launch, cleanup: Closing) -> tuple[list[str], list[int]]:
    """The argument list, and the descriptors that it refers to."""
    if launch.argv:
        return launch.argv, []
    if (shell := find_shell()) is None:
        raise RefusalError(
            Refusal.INVALID_REQUEST,
            "command: the image has neither Bash nor sh. Send argv. "
            "If they were deleted and the system is kept (keepSystem), POST /v1/reset brings back the "
            "image's files, and discards all changes to them. Where it is not kept, POST /v1/restart does.",
        )
    if launch.command is None:
        return [shell, "-i"], []
    if len(script := launch.command.encode()) <= _LONGEST_ARGUMENT:
        return [shell, "-c", "--", launch.command], []
    descriptor = os.memfd_create("command")
    cleanup.append(descriptor)
    os.write(descriptor, script)
    return [shell, "-c", f". /proc/self/fd/{descriptor}"], [descriptor]


def _keep_tabs(shell: str, terminal: int) -> None:
    """BusyBox has no setting for completion, but leaves its line editor off on a terminal without echo."""
    if os.path.exists(_BUSYBOX) and os.path.samefile(shell, _BUSYBOX):
        attributes = termios.tcgetattr(terminal)
        attributes[3] &= ~termios.ECHO
        termios.tcsetattr(terminal, termios.TCSANOW, attributes)


def _explain(error: OSError, launch: Launch) -> RefusalError:
    if error.errno == errno.E2BIG:
        return RefusalError(Refusal.INVALID_REQUEST, "argv and env are together larger than Linux allows.")
    if error.errno in (errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.ENOSPC):
        return RefusalError(
            Refusal.TOO_MANY_COMMANDS,
            f"No process can start now: {error.strerror}. If that lasts, POST /v1/restart ends them all.",
        )
    culprit = "argv" if launch.argv else "command"
    code = (
        Refusal.PROGRAM_NOT_FOUND if error.errno in (errno.ENOENT, errno.ENOTDIR) else Refusal.NOT_EXECUTABLE
    )
    return RefusalError(code, f"{culprit}: cannot run {error.filename!r}: {error.strerror}.")
