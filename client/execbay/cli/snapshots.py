"""`execbay snapshot` and `execbay fork`."""

import argparse
import contextlib
from collections.abc import Iterator

from execbay import Client, ExecbayError, credentials
from execbay.cli import options
from execbay.cli.text import print_table, report
from execbay.sync.creation import WAIT_SECONDS
from execbay.sync.snapshots import SnapshotList

_COLUMNS = ("name", "workspace", "state", "bytes", "created_at", "expires_at", "description", "message")


def add_parsers(commands: options.Commands) -> None:
    snapshot = commands.add_parser("snapshot", help="save a workspace, or take it back")
    snapshot.add_argument("workspace", nargs="?", type=options.label, help="by default, EXECBAY_KEY's")
    what = snapshot.add_mutually_exclusive_group()
    what.add_argument("--list", nargs="?", const="", metavar="WORKSPACE", help="list its snapshots instead")
    what.add_argument("--restore", metavar="[WORKSPACE:]NAME", help="go back to one; later changes are gone")
    what.add_argument("--delete", metavar="[WORKSPACE:]NAME", help="delete one")
    snapshot.add_argument("-m", "--description", metavar="TEXT", help="what it is for")
    snapshot.add_argument("--expires-in", type=options.seconds, metavar="TIME", help="by default, never")
    snapshot.add_argument("--no-wait", action="store_true", help="return before it is ready")
    snapshot.set_defaults(run=_snapshot)
    options.add_common(snapshot)

    fork = commands.add_parser("fork", help="make copies of one of the account's workspaces")
    fork.add_argument("workspace", type=options.label)
    fork.add_argument("--count", type=int, default=1, help="by default, 1")
    fork.add_argument("-l", "--label", type=options.pair, action="append", default=[], metavar="KEY=VALUE")
    fork.add_argument("--ttl", type=options.seconds, help="when they are deleted, such as 2h")
    fork.add_argument("--no-wait", action="store_true", help="return before they are ready")
    fork.add_argument("--idempotency-key", metavar="TEXT", help="the same text gives the same copies")
    fork.set_defaults(run=_fork)
    options.add_common(fork)


def _fork(arguments: argparse.Namespace) -> None:
    with options.account_for(arguments.namespace) as account:
        forks = account.fork(
            arguments.workspace,
            arguments.count,
            labels=dict(arguments.label),
            ttl=arguments.ttl,
            wait=0 if arguments.no_wait else WAIT_SECONDS,
            idempotency_key=arguments.idempotency_key,
        )
    for each in forks:
        each.close()
    made = [{**each.info.model_dump(mode="json"), "key": each.key} for each in forks]
    report(arguments, "\n".join(each.info.name for each in forks), workspaces=made)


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
    with _kept(_workspace(arguments.list, arguments), arguments) as snapshots:
        rows = [each.model_dump(mode="json") for each in snapshots.list()]
    shown = rows if arguments.json else [{name: row[name] for name in _COLUMNS} for row in rows]
    print_table(arguments, shown, "No snapshots.")


def _restore(arguments: argparse.Namespace) -> None:
    named, name = options.place(arguments.restore)
    workspace = _workspace(named, arguments)
    in_url = credentials.workspace_in(credentials.variable("EXECBAY_URL"))
    if credentials.has_account_key() and not (workspace or in_url):
        raise ExecbayError(f"Name the workspace to take back: execbay snapshot WORKSPACE --restore {name}")
    with _client(workspace, arguments) as client:
        restored = client.snapshots.restore(name)
    report(arguments, f"Restored {name}.", **restored.model_dump(mode="json"))


def _delete(arguments: argparse.Namespace) -> None:
    named, name = options.place(arguments.delete)
    with _kept(_workspace(named, arguments), arguments) as snapshots:
        snapshots.delete(name)
    report(arguments, f"Deleted {name}.", name=name)


def _workspace(in_option: str | None, arguments: argparse.Namespace) -> str | None:
    if in_option and arguments.workspace not in (None, in_option):
        raise ExecbayError(f"Name one workspace, not both {arguments.workspace} and {in_option}.")
    return in_option or arguments.workspace


def _client(workspace: str | None, arguments: argparse.Namespace) -> Client:
    return options.client_for(workspace, arguments.namespace, "snapshots")


@contextlib.contextmanager
def _kept(workspace: str | None, arguments: argparse.Namespace) -> Iterator[SnapshotList]:
    """With an account's key and no workspace, all of the account's."""
    is_for_all = credentials.has_account_key() and not workspace
    with options.account_for(arguments.namespace) if is_for_all else _client(workspace, arguments) as owner:
        yield owner.snapshots
