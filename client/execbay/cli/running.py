"""`execbay exec`, `shell`, `attach`, `ps` and `cancel`."""

import argparse
import os

from execbay import ApiError, ExecbayError
from execbay.cli import following, options
from execbay.cli.text import print_table, report

# As `env` and the shell have them.
_OUR_FAILURE = 125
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
    run.add_argument("-i", "--stdin", action="store_true", help="pass input on, also from a terminal")
    run.add_argument("-d", "--detach", action="store_true", help="print its id, and leave it running")
    run.add_argument("--timeout", type=float, metavar="SECONDS", help="by default, none")
    run.set_defaults(run=_exec)
    shell = commands.add_parser("shell", help="open a shell in a workspace")
    shell.set_defaults(run=_shell, timeout=None, json=False, stdin=False, detach=False)
    attach = commands.add_parser("attach", help="follow a command by its id; Ctrl-C leaves it running")
    attach.add_argument("-i", "--stdin", action="store_true", help="pass input on, and its end")
    attach.add_argument("-t", "--tty", action="store_true", help="pass each key on, for one on a terminal")
    attach.add_argument("--offset", type=int, default=0, metavar="BYTES", help="by default, from its start")
    attach.set_defaults(run=_attach)
    listing = commands.add_parser("ps", help="list your commands, running or lately ended")
    listing.set_defaults(run=_list)
    cancel = commands.add_parser("cancel", help="end a command by its id, and all that it started")
    cancel.set_defaults(run=_cancel)
    for parser in (run, shell, attach, listing, cancel):
        parser.add_argument("workspace", nargs="?", type=options.label)
        options.add_common(parser, json=parser is not shell)
    for parser in (attach, cancel):
        parser.add_argument("id", help="from `execbay exec --detach`, or `execbay ps`")
    for parser in (run, shell):
        parser.add_argument("--cwd", help="by default, /workspace")
        parser.add_argument("-u", "--user", help="by default, root")
        parser.add_argument(
            "-e", "--env", type=options.variable, action="append", default=[], metavar="NAME[=VALUE]"
        )
    for parser in (run, shell, attach):
        parser.set_defaults(failure_code=_OUR_FAILURE)


def _exec(arguments: argparse.Namespace) -> int:
    if not (words := arguments.after_dashes):
        raise ExecbayError("Put the command after two dashes: execbay exec -- ls -l")
    return _run(arguments, words[0] if len(words) == 1 else words)


def _shell(arguments: argparse.Namespace) -> int:
    arguments.tty = os.isatty(0)
    return _run(arguments, None if arguments.tty else 'exec "$0"')


def _run(arguments: argparse.Namespace, words: str | list[str] | None) -> int:
    # It tells the workspace that a person is there, who wants a pager and completion.
    term = os.environ.get("TERM") or ("xterm-256color" if os.isatty(0) else None)
    inherited = {"TERM": term} if arguments.tty and term else {}
    with options.client_for(arguments.workspace, arguments.namespace, "exec") as client:
        first = _first_input(arguments)
        try:
            command = client.start(
                words,
                cwd=arguments.cwd,
                env=inherited | dict(arguments.env),
                user=arguments.user,
                timeout=arguments.timeout,
                split=not arguments.tty,
                terminal=following.terminal_size() if arguments.tty else None,
                lossless=None if arguments.detach else True,
                stdin="" if first == b"" else None,
            )
        except ApiError as error:
            arguments.failure_code = _EXIT_CODES.get(error.code, _OUR_FAILURE)
            raise
        if arguments.detach:
            report(arguments, command.id, id=command.id)
            return 0
        with following.steering(command), following.raw_terminal(command, arguments.tty):
            if first != b"":
                following.pass_input(command, first)
            result = following.show_output(command, arguments)
    return following.conclude(result, arguments)


def _first_input(arguments: argparse.Namespace) -> bytes | None:
    """Empty where there is none. Given a pipe instead, a program such as rg would search that."""
    if arguments.tty or arguments.stdin:
        return None
    return b"" if arguments.detach or os.isatty(0) else following.first_input()


def _attach(arguments: argparse.Namespace) -> int:
    with options.client_for(arguments.workspace, arguments.namespace, "exec") as client:
        command = client.attach(arguments.id, offset=arguments.offset)
        with following.raw_terminal(command, arguments.tty):
            if arguments.tty or arguments.stdin:
                following.pass_input(command, None)
            result = following.show_output(command, arguments)
    return following.conclude(result, arguments)


def _list(arguments: argparse.Namespace) -> None:
    with options.client_for(arguments.workspace, arguments.namespace, "exec") as client:
        sessions = [each.model_dump(mode="json", exclude={"waiting_for_input"}) for each in client.commands()]
    rows = [
        {
            "id": each["id"],
            "state": each["state"],
            "exit_code": None if each["exit_code"] is None else str(each["exit_code"]),
            "started": each["started_at"],
            "command": each["command"],
        }
        for each in sessions
    ]
    print_table(arguments, sessions if arguments.json else rows, "No commands.")


def _cancel(arguments: argparse.Namespace) -> None:
    with options.client_for(arguments.workspace, arguments.namespace, "exec") as client:
        (command := client.attach(arguments.id)).cancel()
        result = command.wait(max_output=0)
    text = f"Cancelled {result.id}." if result.cancelled else f"It had ended, with {result.exit_code}."
    report(arguments, text, id=result.id, cancelled=result.cancelled, exit_code=result.exit_code)
