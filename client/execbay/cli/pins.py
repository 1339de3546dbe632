"""`execbay pins`: the host keys that a workspace trusts."""

import argparse

from execbay.cli import options, workspaces
from execbay.cli.text import print_table, report
from execbay.cluster import connected
from execbay_crds import public_keys
from execbay_crds.meta import rfc3339
from execbay_crds.target import endpoint
from execbay_kube import owner, records


def add_parsers(commands: options.Commands) -> None:
    pins = commands.add_parser("pins", help="list or forget pinned host keys")
    actions = pins.add_subparsers(required=True, metavar="ACTION")
    listing = actions.add_parser("list", help="list a workspace's pins")
    listing.set_defaults(run=_list_pins)
    forget = actions.add_parser("forget", help="forget one, so that the next contact pins anew")
    forget.set_defaults(run=_forget_pin)
    for parser in (listing, forget):
        parser.add_argument("workspace", type=options.label)
        options.add_common(parser)
    forget.add_argument("server", type=_endpoint, help="HOST:PORT, or HOST for port 22")


def _endpoint(text: str) -> str:
    host, _, port = text.strip().rpartition(":")
    has_port = port.isdecimal() and host and (":" not in host or host.endswith("]"))
    return endpoint(host.strip("[]"), int(port)) if has_port else endpoint(text.strip().strip("[]"), 22)


async def _list_pins(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        pins = (await records.read(cluster, await workspaces.find(cluster, arguments))).pins
    rows = [
        {"server": name, "fingerprint": public_keys.fingerprint(pin.key), "since": rfc3339(pin.pinned_at)}
        for name, pin in sorted(pins.items())
    ]
    print_table(arguments, rows, f"{arguments.workspace} has pinned no host key.")


async def _forget_pin(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        await owner.forget_pin(cluster, await workspaces.find(cluster, arguments), arguments.server)
    report(
        arguments,
        f"Forgot {arguments.server}. The next contact pins the key that it offers.",
        server=arguments.server,
    )
