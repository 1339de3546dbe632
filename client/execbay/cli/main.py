import argparse
import asyncio
import gc
import importlib
import inspect
import os
import signal
import sys
from pathlib import Path

import shtab

from execbay.errors import NEEDS_EXTRA, ExecbayError

# These can do with a URL and a key, and start without loading the Kubernetes client.
_AGENTS = {
    "running": ("exec", "shell", "attach", "ps", "cancel"),
    "standing": ("status", "ask", "restart", "reset"),
    "files": ("files",),
    "copying": ("cp",),
    "sharing": ("link",),
    "snapshots": ("snapshot", "fork"),
    "ports": ("port", "forward"),
    "jobs": ("jobs",),
    "targets": ("targets",),
    "ssh": ("ssh",),
    "ssh_access": ("ssh-access",),
    "lifecycle": ("create", "list", "delete", "start", "stop"),
    "account": ("get", "extend", "update", "account", "usage"),
}
_OWNERS = {
    "key": ("key",),
    "suspension": ("suspend", "resume"),
    "requests": ("requests", "approve", "deny"),
    "clients": ("clients", "disconnect"),
    "links": ("links", "unshare"),
    "hosts": ("hosts",),
    "pins": ("pins",),
    "password": ("password",),
    "doctor": ("doctor",),
}


def build_parser(with_owners: bool) -> argparse.ArgumentParser:
    return _parser_of([*_AGENTS, *(_OWNERS if with_owners else ())])


def _parser_for(command: str) -> argparse.ArgumentParser:
    """Loading modules is most of what a command takes, so a known one loads only its own."""
    own = [module for module, names in (_AGENTS | _OWNERS).items() if command in names]
    # What loading makes stays to the end, so looking for garbage in it is wasted.
    gc.disable()
    try:
        return _parser_of(own) if own else build_parser(with_owners=True)
    finally:
        gc.freeze()
        gc.enable()


def _parser_of(modules: list[str]) -> argparse.ArgumentParser:
    name = "kubectl execbay" if Path(sys.argv[0]).name.startswith("kubectl") else "execbay"
    parser = argparse.ArgumentParser(prog=name, description="Uses and manages execbay workspaces.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in modules:
        importlib.import_module(f"execbay.cli.{module}").add_parsers(commands)
    completion = commands.add_parser("completion", help="print a shell's completion script")
    completion.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)
    completion.set_defaults(run=lambda arguments: print(shtab.complete(parser, arguments.shell)))
    return parser


def main() -> None:
    words = sys.argv[1:]
    try:
        parser = _parser_for(words[0] if words else "")
    except ModuleNotFoundError:
        if words[:1] not in ([], ["-h"], ["--help"], ["completion"]):
            sys.exit(f"execbay: {NEEDS_EXTRA}")
        parser = build_parser(with_owners=False)
        parser.epilog = f"There are further commands for a workspace's owner. {NEEDS_EXTRA}"
    # What follows -- is the remote command's, whatever it looks like.
    cut = words.index("--") if "--" in words and words[0] in ("exec", "ssh", "jobs") else None
    arguments, unknown = parser.parse_known_args(words[:cut])
    # Without the dashes, `exec` itself says what is missing.
    if unknown and not (words[0] == "exec" and cut is None):
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    arguments.after_dashes = None if cut is None else words[cut + 1 :]
    _clear_up_when_told_to_end()
    try:
        outcome = arguments.run(arguments)
        sys.exit(asyncio.run(outcome) if inspect.iscoroutine(outcome) else outcome)
    except BrokenPipeError:
        os._exit(141)
    except (ExecbayError, OSError, ModuleNotFoundError) as error:
        cause = NEEDS_EXTRA if isinstance(error, ModuleNotFoundError) else error
        print(f"execbay: {cause}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        sys.exit(getattr(arguments, "failure_code", 1))
    except KeyboardInterrupt:
        sys.exit(130)


def _clear_up_when_told_to_end() -> None:
    """These signals then unwind the stack as Ctrl-C does. One that `nohup` ignores stays ignored."""
    for number in (signal.SIGTERM, *([signal.SIGHUP] if os.name == "posix" else [])):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
