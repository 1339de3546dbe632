"""`execbay files`: the file routes, which need no `exec` and no running executor."""

import argparse
import sys

from execbay import Client, UsageError, disk
from execbay.cli import options
from execbay.cli.text import print_table, report
from execbay.models import Entry
from execbay_crds.text import printable

_PATH = "[WORKSPACE:]PATH"


def add_parsers(commands: options.Commands) -> None:
    files = commands.add_parser("files", help="list, read, move and delete files under /workspace")
    actions = files.add_subparsers(required=True, metavar="ACTION")
    parsers = {}
    for name, run, summary in [
        ("ls", _list, "list a folder"),
        ("stat", _describe, "describe a file or a folder"),
        ("cat", _print, "print a file"),
        ("sha256", _checksum, "print the SHA-256 of a file of up to 8 MiB"),
        ("mkdir", _make_folder, "make a folder, with those above it"),
        ("mv", _move, "move a file or a folder"),
        ("rm", _delete, "delete a file or a folder"),
    ]:
        parser = parsers[name] = actions.add_parser(name, help=summary)
        parser.add_argument("path", metavar=_PATH, nargs="?" if name == "ls" else None, default="")
        options.add_common(parser, json=name != "cat")
        parser.set_defaults(run=run)
    parsers["ls"].add_argument("--sort", choices=["name", "size", "modified"], help="with folders first")
    parsers["ls"].add_argument("--descending", action="store_true", help="last, largest or newest first")
    parsers["ls"].add_argument("--search", default="", metavar="TEXT", help="only names that contain it")
    parsers["mv"].add_argument("to", metavar="NEW_PATH", help="in the same workspace")
    parsers["mv"].add_argument("--overwrite", action="store_true", help="replace a file that is there")
    parsers["rm"].add_argument(
        "-r", "--recursive", action="store_true", help="also a folder that is not empty"
    )


def _open(arguments: argparse.Namespace) -> tuple[Client, str]:
    workspace, path = options.place(arguments.path)
    return options.client_for(workspace, arguments.namespace, "files"), path


def _show(arguments: argparse.Namespace, entries: list[Entry]) -> None:
    rows = [
        {
            "type": each.type,
            "mode": each.mode,
            "size": str(each.size),
            "modified": each.modified_at,
            "name": each.name,
        }
        for each in entries
    ]
    whole = [each.model_dump(mode="json") for each in entries]
    nothing = "No name contains that." if arguments.search else "The folder is empty."
    print_table(arguments, whole if arguments.json else rows, nothing)


def _list(arguments: argparse.Namespace) -> None:
    client, path = _open(arguments)
    with client:
        entries = client.files.list(
            path, sort=arguments.sort, descending=arguments.descending, search=arguments.search
        )
        _show(arguments, list(entries))


def _describe(arguments: argparse.Namespace) -> None:
    client, path = _open(arguments)
    with client:
        facts = client.files.stat(path).model_dump(mode="json")
    report(
        arguments, "\n".join(f"{name:<13}{printable(str(value))}" for name, value in facts.items()), **facts
    )


def _print(arguments: argparse.Namespace) -> None:
    client, path = _open(arguments)
    with client:
        for piece in client.files.stream(path):
            sys.stdout.buffer.write(piece)
    sys.stdout.flush()


def _checksum(arguments: argparse.Namespace) -> None:
    client, path = _open(arguments)
    with client:
        [checksum] = client.files.checksums("", [disk.exact_path(client.files.stat(path))])
    if checksum is None:
        raise UsageError(f"{path!r} is not a file of up to 8 MiB. Run sha256sum in the workspace.")
    report(arguments, checksum, path=path, sha256=checksum)


def _make_folder(arguments: argparse.Namespace) -> None:
    client, path = _open(arguments)
    with client:
        entry = client.files.make_folder(path)
    report(arguments, f"Made {printable(entry.path)}.", **entry.model_dump(mode="json"))


def _move(arguments: argparse.Namespace) -> None:
    client, path = _open(arguments)
    named, to = options.place(arguments.to)
    with client:
        if named and named != client.name:
            raise UsageError(f"A file moves only within {client.name}. Use `execbay cp` to take it out.")
        client.files.move(path, to, overwrite=arguments.overwrite)
    report(arguments, f"Moved {printable(path)} to {printable(to)}.", path=path, to=to)


def _delete(arguments: argparse.Namespace) -> None:
    client, path = _open(arguments)
    with client:
        client.files.delete(path, recursive=arguments.recursive)
    report(arguments, f"Deleted {printable(path)}.", path=path)
