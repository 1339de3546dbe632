"""`execbay link`."""

import argparse

from execbay.cli import options
from execbay.cli.text import print_table, report


def add_parsers(commands: options.Commands) -> None:
    link = commands.add_parser("link", help="make a link from which anyone can download a file")
    what = link.add_mutually_exclusive_group(required=True)
    what.add_argument("path", nargs="?", metavar="[WORKSPACE:]PATH")
    what.add_argument("--list", nargs="?", const="", metavar="WORKSPACE", help="list your links instead")
    what.add_argument("--revoke", metavar="[WORKSPACE:]ID", help="end one of them")
    link.add_argument(
        "--expires-in", type=options.seconds, default=3600, metavar="TIME", help="by default, 1h"
    )
    link.set_defaults(run=_link)
    options.add_common(link)


def _link(arguments: argparse.Namespace) -> None:
    if arguments.list is not None:
        _list(arguments)
    elif arguments.revoke is not None:
        _revoke(arguments)
    else:
        _create(arguments)


def _list(arguments: argparse.Namespace) -> None:
    with options.client_for(arguments.list, arguments.namespace, "links") as client:
        links = client.links.list()
    rows = [each.model_dump(mode="json", include={"id", "path", "expires_at", "url"}) for each in links]
    print_table(arguments, rows, "No links.")


def _revoke(arguments: argparse.Namespace) -> None:
    workspace, link_id = options.place(arguments.revoke)
    with options.client_for(workspace, arguments.namespace, "links") as client:
        client.links.revoke(link_id)
    report(arguments, f"Revoked {link_id}.", id=link_id)


def _create(arguments: argparse.Namespace) -> None:
    workspace, path = options.place(arguments.path)
    with options.client_for(workspace, arguments.namespace, "links") as client:
        link = client.links.create(path, expires_in=arguments.expires_in)
    report(arguments, link.url, **link.model_dump(mode="json"))
