"""`execbay links` and `execbay unshare`: the owner's view of what is shared."""

import argparse
from datetime import UTC, datetime

from execbay.cli import options, workspaces
from execbay.cli.text import print_table, report
from execbay.cluster import connected, namespace_in
from execbay.errors import ExecbayError
from execbay_crds.link import ShareLink
from execbay_crds.meta import rfc3339
from execbay_kube import kinds, owner


def add_parsers(commands: options.Commands) -> None:
    listing = commands.add_parser("links", help="list a workspace's share links")
    listing.add_argument("workspace", type=options.label)
    listing.set_defaults(run=_list)
    revoke = commands.add_parser("unshare", help="revoke a share link")
    revoke.add_argument("link", type=options.object_name, help="its name, from `execbay links`")
    revoke.set_defaults(run=_revoke)
    for parser in (listing, revoke):
        options.add_common(parser)


async def _list(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        workspace = await workspaces.find(cluster, arguments)
        found = await cluster.find(kinds.LINK, workspace.metadata.namespace)
    rows = [
        {
            "name": link.metadata.name,
            "from": link.spec.issuer.name if link.spec.issuer else "declared",
            "expires": rfc3339(link.spec.expires_at) if link.spec.expires_at else "never",
            "path": link.spec.path,
        }
        for link in map(ShareLink.model_validate, found)
        if link.spec.workspace == arguments.workspace and not link.expired(datetime.now(UTC))
    ]
    print_table(arguments, rows, f"{arguments.workspace} shares no file.")


async def _revoke(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        namespace = namespace_in(cluster, arguments.namespace)
        if (found := await cluster.get(kinds.LINK, namespace, arguments.link)) is None:
            raise ExecbayError(f"There is no link {arguments.link} in {namespace}. See `execbay links`.")
        await owner.revoke_link(cluster, ShareLink.model_validate(found))
    report(arguments, f"Revoked {arguments.link}.", name=arguments.link)
