"""Joins this process's input, output and signals to a command's."""

import argparse
import contextlib
import os
import select
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator

from execbay import Command, ExecbayError, Result
from execbay.cli.text import report
from execbay_crds.text import printable

_PIECE_BYTES = 1024 * 1024
# As `timeout` has it.
_TIMED_OUT = 124


def first_input() -> bytes | None:
    """What can be read without waiting: empty at the end of input, and None where more may come."""
    if sys.stdin is None:
        return b""
    try:
        is_readable = bool(select.select([0], [], [], 0)[0])
    except OSError:
        # Windows can't tell.
        return None
    try:
        return os.read(0, _PIECE_BYTES) if is_readable else None
    except OSError:
        # As under `nohup`, which leaves an input that can't be read.
        return b""


def pass_input(command: Command, first: bytes | None) -> None:
    def send_all() -> None:
        if first:
            command.send(first)
        while data := os.read(0, _PIECE_BYTES):
            command.send(data)
        command.send(eof=True)

    _in_background(send_all)


def show_output(command: Command, arguments: argparse.Namespace) -> Result:
    for chunk in () if arguments.json else command.stream():
        if chunk.follows_gap:
            _remark("Some output was discarded before it was read.")
        shares = (chunk.stdout, chunk.stderr) if chunk.stdout or chunk.stderr else (chunk.data, b"")
        for sink, data in zip((sys.stdout, sys.stderr), shares, strict=True):
            sink.buffer.write(data)
            sink.flush()
    return command.wait()


def conclude(result: Result, arguments: argparse.Namespace) -> int:
    if arguments.json:
        shares = ("stdout", "stderr") if result.is_split else ()
        names = ("exit_code", "output", *shares, "timed_out", "truncated", "error", "message", "notice")
        report(arguments, "", **{name: getattr(result, name) for name in names})
    else:
        _remark(result.message or ("The command timed out." if result.timed_out else None))
        _remark(result.notice)
    return _TIMED_OUT if result.timed_out else result.exit_code


@contextlib.contextmanager
def steering(command: Command) -> Iterator[None]:
    """Passes Ctrl-C on. The command does not outlive this process's end."""

    def interrupt(*_: object) -> None:
        # A second Ctrl-C ends it, whatever it makes of the first.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _in_background(lambda: command.signal("INT"))

    try:
        signal.signal(signal.SIGINT, interrupt)
        yield
    except BaseException as error:
        if not isinstance(error, ExecbayError):
            command.cancel()
        raise


@contextlib.contextmanager
def raw_terminal(command: Command, is_wanted: bool) -> Iterator[None]:
    """Passes each key on as it is typed, and the terminal's size when it changes."""
    with contextlib.ExitStack() as cleanup:
        if is_wanted and os.isatty(0) and os.name == "posix":
            import termios
            import tty

            cleanup.callback(termios.tcsetattr, 0, termios.TCSADRAIN, termios.tcgetattr(0))
            tty.setraw(0, termios.TCSANOW)
            signal.signal(
                signal.SIGWINCH, lambda *_: _in_background(lambda: command.resize(*terminal_size()))
            )
        yield


def terminal_size() -> tuple[int, int]:
    cols, rows = shutil.get_terminal_size()
    return min(cols, 1000), min(rows, 1000)


def _remark(text: str | None) -> None:
    if text:
        print(f"execbay: {printable(text)}", file=sys.stderr)


def _in_background(work: Callable[[], None]) -> None:
    def quietly() -> None:
        # The command may have ended meanwhile, and the client with it.
        with contextlib.suppress(ExecbayError, OSError, RuntimeError):
            work()

    threading.Thread(target=quietly, daemon=True).start()
