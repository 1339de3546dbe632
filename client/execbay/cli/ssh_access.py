"""`execbay ssh-access`: the keys that may log in to a workspace's jail, for scp, rsync and other tools."""

import argparse
from pathlib import Path

from execbay import Client, ExecbayError
from execbay.cli import options
from execbay.cli.text import print_table, report


def add_parsers(commands: options.Commands) -> None:
    access = commands.add_parser("ssh-access", help="allow, list or revoke SSH keys for a workspace's jail")
    actions = access.add_subparsers(required=True, metavar="ACTION")
    allow = actions.add_parser("allow", help="let a public key log in, and print where")
    allow.add_argument("--expires-in", type=options.seconds, metavar="TIME", help="by default, 12h")
    allow.set_defaults(run=_allow)
    listing = actions.add_parser("list", help="list your SSH sessions, with the present port")
    listing.set_defaults(run=_list)
    revoke = actions.add_parser("revoke", help="revoke a key, and close its connections")
    revoke.set_defaults(run=_revoke)
    for parser in (allow, listing, revoke):
        parser.add_argument("workspace", nargs="?", type=options.label)
        options.add_common(parser)
    allow.add_argument("public_key", type=Path, help="a .pub file")
    revoke.add_argument("session", help="its id, from `execbay ssh-access list`")


def _allow(arguments: argparse.Namespace) -> None:
    if "PRIVATE KEY" in (public_key := arguments.public_key.read_text(errors="replace")):
        raise ExecbayError(
            f"{arguments.public_key} holds a private key, and was not sent. Name its .pub file."
        )
    with _client(arguments) as client:
        access = client.ssh.allow(public_key, expires_in=arguments.expires_in)
    text = f"ssh -p {access.port} {access.user}@{access.host}\nFor known_hosts: {access.host_key_line}"
    report(arguments, text, **access.model_dump(mode="json"))


def _list(arguments: argparse.Namespace) -> None:
    with _client(arguments) as client:
        sessions = [each.model_dump(mode="json") for each in client.ssh.list()]
    columns = ("session_id", "fingerprint", "user", "host", "port", "expires_at")
    rows = [{name: each[name] for name in columns} for each in sessions]
    print_table(arguments, sessions if arguments.json else rows, "No SSH sessions.")


def _revoke(arguments: argparse.Namespace) -> None:
    with _client(arguments) as client:
        client.ssh.revoke(arguments.session)
    report(arguments, f"Revoked {arguments.session}.", session_id=arguments.session)


def _client(arguments: argparse.Namespace) -> Client:
    return options.client_for(arguments.workspace, arguments.namespace, "executor.run")
