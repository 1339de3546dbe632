"""`execbay snapshot`."""

import argparse

from execbay import Client
from execbay.cli import options
from execbay.cli.text import print_table, report

_COLUMNS = ("name", "workspace", "state", "bytes", "created_at", "expires_at", "description", "message")


def add_parsers(commands: options.Commands) -> None:
    snapshot = commands.add_parser("snapshot", help="save a workspace, or take it back")
    what = snapshot.add_mutually_exclusive_group()
    what.add_argument("workspace", nargs="?", type=options.label, help="by default, EXECBAY_KEY's")
    what.add_argument("--list", nargs="?", const="", metavar="WORKSPACE", help="list its snapshots instead")
    what.add_argument("--restore", metavar="[WORKSPACE:]NAME", help="go back to one; later changes are gone")
    what.add_argument("--delete", metavar="[WORKSPACE:]NAME", help="delete one")
    snapshot.add_argument("-m", "--description", metavar="TEXT", help="what it is for")
    snapshot.add_argument("--expires-in", type=int, metavar="SECONDS", help="by default, never")
    snapshot.add_argument("--no-wait", action="store_true", help="return before it is ready")
    snapshot.set_defaults(run=_snapshot)
    options.add_common(snapshot)


def _snapshot(arguments: argparse.Namespace) -> None:
    if arguments.list is not None:
        _list(arguments)
    elif arguments.restore is not None:
        _restore(arguments)
    elif arguments.delete is not None:
        _delete(arguments)
    else:
        _take(arguments)


def _take(arguments: argparse.Namespace) -> None:
    with _client(arguments.workspace, arguments) as client:
        snapshot = client.snapshots.create(
            arguments.description, expires_in=arguments.expires_in, wait=not arguments.no_wait
        )
    report(arguments, snapshot.name, **snapshot.model_dump(mode="json"))


def _list(arguments: argparse.Namespace) -> None:
    with _client(arguments.list, arguments) as client:
        rows = [each.model_dump(mode="json") for each in client.snapshots.list()]
    shown = rows if arguments.json else [{name: row[name] for name in _COLUMNS} for row in rows]
    print_table(arguments, shown, "No snapshots.")


def _restore(arguments: argparse.Namespace) -> None:
    workspace, name = options.place(arguments.restore)
    with _client(workspace, arguments) as client:
        restored = client.snapshots.restore(name)
    report(arguments, f"Restored {name}.", **restored.model_dump(mode="json"))


def _delete(arguments: argparse.Namespace) -> None:
    workspace, name = options.place(arguments.delete)
    with _client(workspace, arguments) as client:
        client.snapshots.delete(name)
    report(arguments, f"Deleted {name}.", name=name)


def _client(workspace: str | None, arguments: argparse.Namespace) -> Client:
    return options.client_for(workspace, arguments.namespace, "snapshots")
