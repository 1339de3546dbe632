"""`execbay clients` and `execbay disconnect`: the MCP clients that owners have let in by OAuth."""

import argparse
from datetime import UTC, datetime
from urllib.parse import urlsplit

from execbay.cli import options, workspaces
from execbay.cli.text import print_table, report
from execbay.cluster import connected, namespace_in
from execbay.errors import ExecbayError
from execbay_crds.connected_client import ConnectedClient
from execbay_crds.meta import rfc3339
from execbay_crds.workspace import Workspace
from execbay_kube import kinds


def add_parsers(commands: options.Commands) -> None:
    listing = commands.add_parser("clients", help="list the MCP clients that are connected by OAuth")
    which = listing.add_mutually_exclusive_group()
    which.add_argument("workspace", nargs="?", type=options.label, help="by default, every one")
    which.add_argument("--account", type=options.label, help="those of this account's workspaces")
    listing.set_defaults(run=_list)
    revoke = commands.add_parser("disconnect", help="revoke a connected client's tokens")
    revoke.add_argument("client", type=options.object_name, help="its name, from `execbay clients`")
    revoke.set_defaults(run=_revoke)
    for parser in (listing, revoke):
        options.add_common(parser)


async def _list(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        namespace = namespace_in(cluster, arguments.namespace)
        if arguments.account and await cluster.get(kinds.ACCOUNT, namespace, arguments.account) is None:
            raise ExecbayError(f"There is no account {arguments.account} in {namespace}.")
        if arguments.workspace:
            meant = [await workspaces.find(cluster, arguments)]
        else:
            meant = list(map(Workspace.model_validate, await cluster.find(kinds.WORKSPACE, namespace)))
        found = map(ConnectedClient.model_validate, await cluster.find(kinds.CLIENT, namespace))
    by_name = {each.metadata.name: each for each in meant if arguments.account in (None, each.spec.account)}
    rows = [
        {
            "name": record.metadata.name,
            "workspace": record.spec.workspace,
            "redirect_host": urlsplit(record.spec.client.redirect_uri).hostname,
            "permissions": ",".join(record.permissions_in(workspace)),
            "consented_by": record.spec.consented_by.name,
            "expires": rfc3339(record.spec.expires_at),
            "client": record.spec.client.name,
        }
        for record in found
        if (workspace := by_name.get(record.spec.workspace)) and record.is_of(workspace, datetime.now(UTC))
    ]
    place = arguments.workspace or arguments.account or namespace
    print_table(arguments, rows, f"No client is connected to {place}.")


async def _revoke(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        namespace = namespace_in(cluster, arguments.namespace)
        if (found := await cluster.get(kinds.CLIENT, namespace, arguments.client)) is None:
            raise ExecbayError(f"{namespace} has no client {arguments.client}. See `execbay clients`.")
        await cluster.delete(kinds.CLIENT, ConnectedClient.model_validate(found).metadata)
    report(arguments, f"Disconnected {arguments.client}.", name=arguments.client)
