"""`execbay link`."""

import argparse

from execbay.cli import options
from execbay.cli.text import report


def add_parsers(commands: options.Commands) -> None:
    link = commands.add_parser("link", help="make a link from which anyone can download a file")
    link.add_argument("path", metavar="[WORKSPACE:]PATH")
    link.add_argument("--expires-in", type=int, default=3600, metavar="SECONDS", help="by default, 3600")
    link.set_defaults(run=_link)
    options.add_common(link)


def _link(arguments: argparse.Namespace) -> None:
    workspace, path = (
        named.groups() if (named := options.REMOTE_PATH.fullmatch(arguments.path)) else (None, arguments.path)
    )
    with options.client_for(workspace, arguments.namespace, "links") as client:
        link = client.links.create(path, expires_in=arguments.expires_in)
    report(arguments, link.url, **link.model_dump(mode="json"))
