"""`execbay port` and `execbay forward`."""

import argparse
import re
import sys
import time

from execbay import Client
from execbay.cli import options
from execbay.cli.text import print_table, report

_COLUMNS = ("port", "listening", "id", "access", "expires_at", "url")


def add_parsers(commands: options.Commands) -> None:
    port = commands.add_parser("port", help="give a web server in a workspace a URL")
    port.add_argument("workspace", nargs="?", help="by default, EXECBAY_KEY's")
    port.add_argument("port", nargs="?", help="where the server listens; without it, ports are listed")
    what = port.add_mutually_exclusive_group()
    what.add_argument("--list", action="store_true", help="list the open ports, and what is listening")
    what.add_argument("--revoke", metavar="[WORKSPACE:]ID", help="end one, and close its connections")
    what.add_argument("--link", action="store_true", help="let in anyone who has the URL")
    port.add_argument("--expires-in", type=options.seconds, metavar="TIME", help="by default 24h; a link, 1h")
    port.add_argument(
        "--keep-host", action="store_true", help="show the server the URL's host, not localhost"
    )
    port.set_defaults(run=_port, refuse=port.error)
    options.add_common(port)

    forward = commands.add_parser("forward", help="carry TCP from a local port to one in a workspace")
    forward.add_argument("workspace", nargs="?", type=options.label, help="by default, EXECBAY_KEY's")
    forward.add_argument(
        "ports", type=_pair, metavar="[LOCAL:]PORT", help="by default the same here; :PORT takes a free one"
    )
    forward.add_argument("--address", default="127.0.0.1", help="where to listen; by default, 127.0.0.1")
    forward.set_defaults(run=_forward)
    options.add_common(forward)


def _port(arguments: argparse.Namespace) -> None:
    workspace, number = arguments.workspace, arguments.port
    if number is None and workspace:
        named, rest = options.place(workspace)
        if rest.isdecimal() and not arguments.list:
            workspace, number = named, rest
    if number is not None and (not number.isdecimal() or arguments.list or arguments.revoke is not None):
        arguments.refuse("give a port's number, --list or --revoke")
    if number is None and (arguments.link or arguments.keep_host or arguments.expires_in is not None):
        arguments.refuse("give the port's number")
    named, port_id = options.place(arguments.revoke or "")
    try:
        workspace = options.label(named or workspace) if named or workspace else None
    except argparse.ArgumentTypeError as error:
        arguments.refuse(str(error))
    with options.client_for(workspace, arguments.namespace, "ports") as client:
        if arguments.revoke is not None:
            client.ports.revoke(port_id)
            report(arguments, f"Revoked {port_id}.", id=port_id)
        elif number is None:
            _list(client, arguments)
        else:
            _open(client, int(number), arguments)


def _open(client: Client, number: int, arguments: argparse.Namespace) -> None:
    port = client.ports.open(
        number,
        access="link" if arguments.link else "private",
        expires_in=arguments.expires_in,
        keep_host=arguments.keep_host,
    )
    if port.listening is False:
        print(f"Nothing listens on port {number} yet.", file=sys.stderr)
    report(arguments, port.url, **port.model_dump(mode="json"))


def _list(client: Client, arguments: argparse.Namespace) -> None:
    found = [each.model_dump(mode="json") for each in client.ports.list()]
    unshown = {each.port for each in client.ports.listening()} - {each["port"] for each in found}
    found += [{"port": number, "listening": True} for number in unshown]
    nothing = None if arguments.json else "-"
    found.sort(key=lambda each: each["port"])
    rows = [{name: each.get(name, nothing) for name in _COLUMNS} for each in found]
    print_table(arguments, rows, "No port is open, and nothing listens.")


def _forward(arguments: argparse.Namespace) -> None:
    local_port, port = arguments.ports
    with (
        options.client_for(arguments.workspace, arguments.namespace, "ports") as client,
        client.ports.forward(port, local_port=local_port, address=arguments.address) as (host, local_port),
    ):
        text = f"Forwarding {host}:{local_port} to port {port} of {client.name}. Ctrl-C ends it."
        report(arguments, text, address=host, local_port=local_port, port=port)
        sys.stdout.flush()
        while True:
            time.sleep(3600)


def _pair(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(?:([0-9]{0,5}):)?([0-9]{1,5})", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is neither PORT nor LOCAL:PORT")
    return int(match[2] if match[1] is None else match[1] or 0), int(match[2])
