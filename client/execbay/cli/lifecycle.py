"""`execbay create`, `list`, `delete` and `key`."""

import argparse
import asyncio
import functools
import shlex
import sys

from execbay import cluster as workspaces_in
from execbay import retained
from execbay.cli import options, workspaces
from execbay.cli.text import print_table, report
from execbay.cluster import connected, namespace_in
from execbay.errors import ExecbayError, WorkspaceNotReadyError
from execbay_crds import keys
from execbay_crds.meta import Manifest, Metadata
from execbay_crds.workspace import Workspace
from execbay_kube import kinds, secrets

_WAIT_SECONDS = 300
_MINT_SECONDS = 20
_FIELDS = {
    "--image": "image",
    "--plan": "plan",
    "--pool": "pool",
    "--setup": "setup",
    "--idle-timeout": "idleTimeout",
    "--cpu": "resources.limits.cpu",
    "--memory": "resources.limits.memory",
    "--storage": "storage.size",
}
_EXAMPLES = {"--idle-timeout": "10m", "--cpu": "500m", "--memory": "1Gi", "--storage": "20Gi"}


def add_parsers(commands: options.Commands) -> None:
    create = commands.add_parser("create", help="make a workspace")
    for flag, field in _FIELDS.items():
        example = f", such as {_EXAMPLES[flag]}" if flag in _EXAMPLES else ""
        create.add_argument(flag, dest=field, metavar=flag[2:].upper(), help=f"spec.{field}{example}")
    create.add_argument(
        "-e", "--env", type=options.variable, action="append", default=[], metavar="NAME[=VALUE]"
    )
    create.add_argument("--no-wait", action="store_true", help="return before it is ready")
    create.set_defaults(run=_create)
    delete = commands.add_parser("delete", help="delete a workspace; by default its files stay")
    delete.add_argument("--purge", action="store_true", help="also its files, pins and accepted Hosts table")
    delete.set_defaults(run=_delete)
    key = commands.add_parser("key", help="print a workspace's URL and key, for eval")
    key.add_argument("--name", type=options.label, help="by default, its first minted key")
    key.add_argument("--rotate", action="store_true", help="replace the key first")
    key.set_defaults(run=_key)
    listing = commands.add_parser("list", help="list workspaces")
    listing.add_argument("-A", "--all-namespaces", action="store_true")
    listing.set_defaults(run=_list)
    for parser in (create, delete, key):
        parser.add_argument("workspace", type=options.label)
    for parser in (create, delete, key, listing):
        options.add_common(parser)


async def _create(arguments: argparse.Namespace) -> None:
    spec: Manifest = (
        {"env": [{"name": name, "value": value} for name, value in arguments.env]} if arguments.env else {}
    )
    for field in _FIELDS.values():
        if (value := getattr(arguments, field)) is not None:
            *parents, last = field.split(".")
            functools.reduce(lambda place, name: place.setdefault(name, {}), parents, spec)[last] = value
    seconds = None if arguments.no_wait else _WAIT_SECONDS
    try:
        workspace = await workspaces_in.create_lasting(
            spec, arguments.workspace, arguments.namespace, seconds
        )
    except WorkspaceNotReadyError as error:
        if not hasattr(error, "__notes__"):
            error.add_note(
                "No workspace was left. With --no-wait, one that fails stays for you to look into."
            )
        raise
    row = _row(workspace)
    report(
        arguments,
        f"{row['name']} is {(row['state'] or 'created').lower()}. {row['url'] or ''}".strip(),
        **row,
    )


async def _list(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        namespace = None if arguments.all_namespaces else namespace_in(cluster, arguments.namespace)
        found = await cluster.find(kinds.WORKSPACE, namespace)
    rows = [_row(Workspace.model_validate(each)) for each in found]
    print_table(arguments, rows, f"No workspaces in {namespace or 'the cluster'}.")


def _row(workspace: Workspace) -> dict[str, str | None]:
    status, ready = workspace.status, workspace.status.condition("Ready")
    return {
        "namespace": workspace.metadata.namespace,
        "name": workspace.metadata.name,
        "plan": status.plan,
        "state": status.state,
        "reason": ready.reason if ready else None,
        "time_left": status.time_left,
        "url": status.url,
    }


async def _delete(arguments: argparse.Namespace) -> None:
    name = arguments.workspace
    was_there = await workspaces_in.delete(name, arguments.namespace, with_files=arguments.purge)
    if arguments.purge:
        await _tell_of_strangers(arguments)
    if not was_there:
        raise ExecbayError(f"There is no Workspace {name} here. Name another namespace with -n.")
    kept = "" if arguments.purge else f" Files that it retains stay until: execbay delete {name} --purge"
    report(arguments, f"Deleted {name}.{kept}", name=name, purged=arguments.purge)


async def _tell_of_strangers(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        for each in await retained.find(
            cluster, namespace_in(cluster, arguments.namespace), arguments.workspace
        ):
            if not (each.is_doomed or each.is_ours(None)):
                what = f"{each.kind.name} {each.metadata.name}"
                print(f"execbay: Kept the {what}: someone else made it, or owns it.", file=sys.stderr)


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
