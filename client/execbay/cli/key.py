"""`execbay key`."""

import argparse
import asyncio
import shlex

from execbay.cli import options, workspaces
from execbay.cli.text import report
from execbay.cluster import connected
from execbay.errors import ExecbayError
from execbay_crds import keys
from execbay_crds.meta import Metadata
from execbay_kube import kinds, secrets

_MINT_SECONDS = 20


def add_parsers(commands: options.Commands) -> None:
    key = commands.add_parser("key", help="print a workspace's URL and key, for eval")
    key.add_argument("--name", type=options.label, help="by default, its first minted key")
    key.add_argument("--rotate", action="store_true", help="replace the key first")
    key.add_argument("workspace", type=options.label)
    options.add_common(key)
    key.set_defaults(run=_key)


async def _key(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        workspace = await workspaces.find(cluster, arguments)
        minted = [each.name for each in workspace.spec.keys if not each.sha256]
        if (name := arguments.name or next(iter(minted), None)) not in minted:
            raise ExecbayError(
                f"{arguments.workspace} has no such minted key. It has: {', '.join(minted) or 'none'}."
            )
        place = (
            kinds.SECRET,
            workspace.metadata.namespace,
            keys.secret_name(arguments.workspace, name or ""),
        )
        if arguments.rotate and (old := await cluster.get(*place)):
            metadata = Metadata.model_validate(old["metadata"])
            if metadata.controller_uid != workspace.metadata.uid:
                raise ExecbayError(f"The Secret {metadata.name} is not this workspace's, so it was kept.")
            await cluster.delete(kinds.SECRET, metadata)
        for _ in range(_MINT_SECONDS * 10):
            if found := await cluster.get(*place):
                break
            await asyncio.sleep(0.1)
        else:
            raise ExecbayError("The operator has not minted the key. `execbay doctor` may tell why.")
    url, key = (secrets.entry(found, entry) for entry in (keys.URL_ENTRY, keys.KEY_ENTRY))
    report(
        arguments,
        f"export {keys.URL_ENTRY}={shlex.quote(url)} {keys.KEY_ENTRY}={shlex.quote(key)}",
        url=url,
        key=key,
    )
