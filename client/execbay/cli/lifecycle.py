"""`execbay create`, `list`, `delete`, `start` and `stop`: by the account with its key, else by kubeconfig."""

import argparse
import asyncio
import functools
import re

from execbay import credentials
from execbay.cli import by_account, options
from execbay.errors import NEEDS_EXTRA_OR_ACCOUNT, ExecbayError
from execbay_crds import extended
from execbay_crds.meta import Manifest

_FIELDS = {
    "--image": "image",
    "--plan": "plan",
    "--pool": "pool",
    "--setup": "setup",
    "--idle-timeout": "idleTimeout",
    "--cpu": "resources.limits.cpu",
    "--memory": "resources.limits.memory",
    "--storage": "storage.size",
}
_EXAMPLES = {"--idle-timeout": "10m", "--cpu": "500m", "--memory": "1Gi", "--storage": "20Gi"}
_ACCOUNTS_FLAGS = ("template", "label", "ttl", "allow", "from_snapshot", "idempotency_key", "state")
_ACCOUNTS_TITLE = "with an account's key in EXECBAY_KEY"


def add_parsers(commands: options.Commands) -> None:
    create = commands.add_parser("create", help="make a workspace")
    create.add_argument("workspace", nargs="?", type=options.label, help="an account can choose it")
    for flag, field in _FIELDS.items():
        example = f", such as {_EXAMPLES[flag]}" if flag in _EXAMPLES else ""
        create.add_argument(flag, dest=field, metavar=flag[2:].upper(), help=f"spec.{field}{example}")
    create.add_argument(
        "-e", "--env", type=options.variable, action="append", default=[], metavar="NAME[=VALUE]"
    )
    create.add_argument("--ephemeral", action="store_true", help="no volume: its files go at a stop")
    create.add_argument(
        "--mount", type=_mount, action="append", metavar="CLAIM:PATH[:ro]", help="spec.mounts"
    )
    create.add_argument(
        "--resource", type=_extended, action="append", metavar="NAME=COUNT", help="such as nvidia.com/gpu=1"
    )
    create.add_argument("--no-wait", action="store_true", help="return before it is ready")
    more = create.add_argument_group(_ACCOUNTS_TITLE)
    more.add_argument("--template", type=options.label, help="by default, the account's first")
    more.add_argument("-l", "--label", type=options.pair, action="append", metavar="KEY=VALUE")
    more.add_argument("--ttl", type=options.seconds, help="when it is deleted, such as 2h")
    more.add_argument("--allow", type=options.words, action="extend", metavar="HOST,…", help="its allow-list")
    more.add_argument("--from-snapshot", type=options.object_name, metavar="NAME", help="start from it")
    more.add_argument("--idempotency-key", metavar="TEXT", help="the same text gives the same workspace")

    listing = commands.add_parser("list", help="list workspaces")
    listing.add_argument("-A", "--all-namespaces", action="store_true")
    more = listing.add_argument_group(_ACCOUNTS_TITLE)
    more.add_argument("-l", "--label", type=options.selector, action="append", metavar="KEY[=VALUE]")
    more.add_argument("--state", type=str.lower, help="such as running or stopped")

    delete = commands.add_parser(
        "delete",
        help="delete a workspace",
        description="With a kubeconfig its files stay by default. With an account's key they go with it.",
    )
    delete.add_argument("--purge", action="store_true", help="also its files, pins and accepted Hosts table")
    start, stop = (
        commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        for name, summary in [
            ("start", "start a workspace's executor"),
            ("stop", "stop it, which ends its commands and keeps its files, unless ephemeral"),
        ]
    )
    for parser in (start, stop):
        parser.add_argument("--no-wait", action="store_true", help="return as soon as the switch is set")
    for parser in (delete, start, stop):
        parser.add_argument("workspace", type=options.label)
    jobs = {"create": create, "list_all": listing, "delete": delete, "start": start, "stop": stop}
    for job, parser in jobs.items():
        options.add_common(parser)
        parser.set_defaults(run=functools.partial(_run, job))


def _run(job: str, arguments: argparse.Namespace) -> None:
    given = (arguments, _spec(arguments)) if job == "create" else (arguments,)
    if credentials.has_account_key():
        getattr(by_account, job)(*given)
        return
    for name in _ACCOUNTS_FLAGS:
        if getattr(arguments, name, None) is not None:
            raise ExecbayError(f"--{name.replace('_', '-')} needs an account's key in EXECBAY_KEY.")
    if job == "create" and not arguments.workspace:
        raise ExecbayError("Name the workspace, or set EXECBAY_KEY to an account's key.")
    try:
        from execbay.cli import by_kubeconfig
    except ModuleNotFoundError:
        raise ExecbayError(NEEDS_EXTRA_OR_ACCOUNT) from None
    asyncio.run(getattr(by_kubeconfig, job)(*given))


def _spec(arguments: argparse.Namespace) -> Manifest:
    spec: Manifest = (
        {"env": [{"name": name, "value": value} for name, value in arguments.env]} if arguments.env else {}
    )
    for field in _FIELDS.values():
        if (value := getattr(arguments, field)) is not None:
            *parents, last = field.split(".")
            functools.reduce(lambda place, name: place.setdefault(name, {}), parents, spec)[last] = value
    if arguments.ephemeral:
        spec.setdefault("storage", {})["kind"] = "Ephemeral"
    if arguments.mount:
        spec["mounts"] = arguments.mount
    if arguments.resource:
        spec.setdefault("resources", {}).setdefault("limits", {}).update(arguments.resource)
    return spec


def _mount(text: str) -> Manifest:
    if not (found := re.fullmatch("([^:]+):(/[^:]*)(:ro)?", text)):
        raise argparse.ArgumentTypeError("write it as datasets:/data, or as datasets:/data:ro")
    return {"claim": found[1], "path": found[2], "readOnly": bool(found[3])}


def _extended(text: str) -> tuple[str, int]:
    name, _, count = text.partition("=")
    if extended.flaw_of(name, count):
        raise argparse.ArgumentTypeError("write it as nvidia.com/gpu=1")
    return name, int(count)
