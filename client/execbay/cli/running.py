"""`execbay exec` and `execbay shell`."""

import argparse
import contextlib
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator

from execbay import ApiError, Command, ExecbayError
from execbay.cli import options
from execbay.cli.text import report
from execbay_crds.text import printable

# As `timeout`, `env` and the shell have them.
_TIMED_OUT, _OUR_FAILURE = 124, 125
_EXIT_CODES = {"not_executable": 126, "program_not_found": 127}


def add_parsers(commands: options.Commands) -> None:
    run = commands.add_parser(
        "exec",
        help="run a command in a workspace",
        usage="%(prog)s [options] [workspace] -- COMMAND [ARGUMENT...]",
        description="One word after -- is a shell script, and several are a program with its arguments. "
        "Without a workspace it uses EXECBAY_URL and EXECBAY_KEY.",
    )
    run.add_argument("-t", "--tty", action="store_true", help="give it a terminal")
    run.add_argument("--timeout", type=float, metavar="SECONDS", help="by default, none")
    run.set_defaults(run=_exec)
    shell = commands.add_parser("shell", help="open a shell in a workspace")
    shell.set_defaults(run=_shell, timeout=None, tty=True, json=False)
    for parser in (run, shell):
        parser.add_argument("workspace", nargs="?", type=options.label)
        parser.add_argument("--cwd", help="by default, /workspace")
        parser.add_argument("-u", "--user", help="by default, root")
        parser.add_argument(
            "-e", "--env", type=options.variable, action="append", default=[], metavar="NAME[=VALUE]"
        )
        options.add_common(parser, json=parser is run)
        parser.set_defaults(failure_code=_OUR_FAILURE)


def _exec(arguments: argparse.Namespace) -> int:
    if not (words := arguments.after_dashes):
        raise ExecbayError("Put the command after two dashes: execbay exec -- ls -l")
    return _follow(arguments, words[0] if len(words) == 1 else words)


def _shell(arguments: argparse.Namespace) -> int:
    arguments.tty = sys.stdin.isatty()
    return _follow(arguments, None if arguments.tty else 'exec "$0"')


def _follow(arguments: argparse.Namespace, words: str | list[str] | None) -> int:
    inherited = {"TERM": os.environ["TERM"]} if arguments.tty and "TERM" in os.environ else {}
    with options.client_for(arguments.workspace, arguments.namespace, "exec") as client:
        try:
            command = client.start(
                words,
                cwd=arguments.cwd,
                env=inherited | dict(arguments.env),
                user=arguments.user,
                timeout=arguments.timeout,
                split=not arguments.tty,
                terminal=_size() if arguments.tty else None,
            )
        except ApiError as error:
            arguments.failure_code = _EXIT_CODES.get(error.code, _OUR_FAILURE)
            raise
        with _steering(command, arguments.tty):
            _in_background(lambda: _pass_input(command))
            for chunk in () if arguments.json else command.stream():
                for sink, data in (
                    (sys.stdout, chunk.data if arguments.tty else chunk.stdout),
                    (sys.stderr, chunk.stderr),
                ):
                    sink.buffer.write(data)
                    sink.flush()
            result = command.wait()
    if arguments.json:
        shares = ("stdout", "stderr") if result.is_split else ()
        names = ("exit_code", "output", *shares, "timed_out", "truncated", "error", "message")
        report(arguments, "", **{name: getattr(result, name) for name in names})
    elif result.timed_out or result.message:
        print(f"execbay: {printable(result.message or 'The command timed out.')}", file=sys.stderr)
    return _TIMED_OUT if result.timed_out else result.exit_code


@contextlib.contextmanager
def _steering(command: Command, on_terminal: bool) -> Iterator[None]:
    """Passes signals and the terminal's size on. The command does not outlive this process's end."""

    def interrupt(*_: object) -> None:
        # A second Ctrl-C ends it, whatever it makes of the first.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _in_background(lambda: command.signal("INT"))

    signal.signal(signal.SIGINT, interrupt)
    for number in (signal.SIGTERM, *([signal.SIGHUP] if os.name == "posix" else [])):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    with contextlib.ExitStack() as cleanup:
        if on_terminal and sys.stdin.isatty() and os.name == "posix":
            import termios
            import tty

            cleanup.callback(termios.tcsetattr, 0, termios.TCSADRAIN, termios.tcgetattr(0))
            tty.setraw(0, termios.TCSANOW)
            signal.signal(signal.SIGWINCH, lambda *_: _in_background(lambda: command.resize(*_size())))
        try:
            yield
        except BaseException as error:
            if not isinstance(error, ExecbayError):
                command.cancel()
            raise


def _pass_input(command: Command) -> None:
    while data := os.read(0, 1024 * 1024):
        command.send(data)
    command.send(eof=True)


def _in_background(work: Callable[[], None]) -> None:
    def quietly() -> None:
        # The command may have ended meanwhile, and the client with it.
        with contextlib.suppress(ExecbayError, OSError, RuntimeError):
            work()

    threading.Thread(target=quietly, daemon=True).start()


def _size() -> tuple[int, int]:
    cols, rows = shutil.get_terminal_size()
    return min(cols, 1000), min(rows, 1000)
