"""`execbay links` and `execbay unshare`: the owner's view of what is shared."""

import argparse
from datetime import UTC, datetime

from execbay.cli import workspaces
from execbay.cli.text import print_table
from execbay.errors import ExecbayError
from execbay_crds.link import ShareLink
from execbay_crds.meta import rfc3339
from execbay_kube import cluster as kube
from execbay_kube import kinds, owner


def add_parsers(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    listing = commands.add_parser("links", help="list a workspace's share links")
    listing.add_argument("workspace", type=workspaces.label)
    listing.set_defaults(run=_list)
    revoke = commands.add_parser("unshare", help="revoke a share link")
    revoke.add_argument("link", type=workspaces.object_name, help="its name, from `execbay links`")
    revoke.set_defaults(run=_revoke)
    for parser in (listing, revoke):
        workspaces.add_namespace(parser)


async def _list(arguments: argparse.Namespace) -> None:
    async with kube.connect() as cluster:
        workspace = await workspaces.find(cluster, arguments)
        found = await cluster.find(kinds.LINK, workspace.metadata.namespace)
    rows = [
        [
            link.metadata.name,
            link.spec.issuer.name if link.spec.issuer else "declared",
            rfc3339(link.spec.expires_at) if link.spec.expires_at else "never",
            link.spec.path,
        ]
        for link in map(ShareLink.model_validate, found)
        if link.spec.workspace == arguments.workspace and not link.expired(datetime.now(UTC))
    ]
    print_table(["NAME", "FROM", "EXPIRES", "PATH"], rows, f"{arguments.workspace} shares no file.")


async def _revoke(arguments: argparse.Namespace) -> None:
    async with kube.connect() as cluster:
        namespace = workspaces.namespace_of(cluster, arguments)
        if (found := await cluster.get(kinds.LINK, namespace, arguments.link)) is None:
            raise ExecbayError(f"There is no link {arguments.link} in {namespace}. See `execbay links`.")
        await owner.revoke_link(cluster, ShareLink.model_validate(found))
    print(f"Revoked {arguments.link}.")
