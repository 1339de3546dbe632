"""`execbay targets`: the servers that jobs can reach."""

import argparse
import re
import sys

from execbay.cli import options
from execbay.cli.text import print_table, report
from execbay_crds.text import printable

_SERVER = re.compile(r"(.+)@(\[.+\]|[^:]+)(?::([0-9]{1,5}))?")


def add_parsers(commands: options.Commands) -> None:
    targets = commands.add_parser(
        "targets", help="list the servers that jobs can reach, or add or remove one"
    )
    actions = targets.add_subparsers(required=True, metavar="ACTION")
    listing = actions.add_parser("list", help="list them, and the rows that can't be used")
    listing.set_defaults(run=_list)
    add = actions.add_parser("add", help="add one, with the owner password")
    add.set_defaults(run=_add)
    remove = actions.add_parser("remove", help="remove one that the owner added, with the owner password")
    remove.set_defaults(run=_remove)
    for parser in (listing, add, remove):
        parser.add_argument("workspace", nargs="?", type=options.label)
        options.add_common(parser)
    add.add_argument("server", type=_server, metavar="USER@HOST[:PORT]")
    add.add_argument("--ref", help="what agents call it; by default, the host")
    add.add_argument("--key", metavar="VAULT_REF", help="by default, the workspace's only SSHKey")
    add.add_argument("--host-key", help="the server's public key; by default it is pinned at first contact")
    add.add_argument("--notes", help="shown to agents")
    way = add.add_mutually_exclusive_group()
    way.add_argument("--via", metavar="REF", help="another target, as a bastion")
    way.add_argument("--jump", type=_server, metavar="USER@HOST[:PORT]", help="a bastion that is no target")
    remove.add_argument("target", help="its id, from `execbay targets list`")


def _server(text: str) -> dict[str, str | int]:
    if (named := _SERVER.fullmatch(text)) is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not like deploy@web1, or deploy@[2001:db8::1]:2222")
    return {"user": named[1], "host": named[2].strip("[]"), "port": int(named[3] or 22)}


def _list(arguments: argparse.Namespace) -> None:
    with options.client_for(arguments.workspace, arguments.namespace, None) as client:
        listed = client.jobs.targets()
    if arguments.json:
        print(listed.model_dump_json())
        return
    columns = ("ref", "user", "host", "port", "via", "key", "id")
    rows = [{name: getattr(each, name) for name in columns} for each in listed.targets]
    print_table(arguments, rows, "No targets.")
    for prefix, problems in (("", listed.problems), ("not yet accepted: ", listed.pending_problems)):
        for problem in problems:
            place = f"row {problem.row}: " if problem.row else ""
            print(printable(f"{prefix}{problem.error}: {place}{problem.message}"), file=sys.stderr)
    if listed.message:
        print(printable(listed.message), file=sys.stderr)


def _add(arguments: argparse.Namespace) -> None:
    fields = {name: getattr(arguments, name) for name in ("ref", "key", "host_key", "notes", "via", "jump")}
    with options.owner_client(arguments.workspace, arguments.namespace) as client:
        target = client.jobs.add_target(**arguments.server, **fields)
    report(arguments, f"Added {target.ref}, with the id {target.id}.", **target.model_dump(mode="json"))


def _remove(arguments: argparse.Namespace) -> None:
    with options.owner_client(arguments.workspace, arguments.namespace) as client:
        target = client.jobs.remove_target(arguments.target)
    report(arguments, f"Removed {target.ref}.", **target.model_dump(mode="json"))
