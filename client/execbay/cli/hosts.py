"""`execbay hosts`: where a workspace's agents may connect."""

import argparse
import asyncio
import contextlib
import sys

from pydantic import ValidationError

from execbay.cli import options, workspaces
from execbay.cli.text import report
from execbay.cluster import connected
from execbay.errors import ExecbayError
from execbay_crds import hosts, routes
from execbay_crds.executor import FILES_ANNOTATION
from execbay_crds.executor_state import NO_FILES
from execbay_crds.hosts import Hosts
from execbay_crds.meta import WORKSPACE_LABEL
from execbay_crds.target import SSHTarget
from execbay_crds.text import printable
from execbay_crds.workspace import Workspace
from execbay_executor.protocol.errors import RefusalError, StreamError
from execbay_kube import cluster as kube
from execbay_kube import kinds, owner
from execbay_kube.hosts import Accepted, difference, proposed
from execbay_kube.pods import Pod
from execbay_kube.stream import Stream

_START_SECONDS = 300
_POLL_SECONDS = 0.2


def add_parsers(commands: options.Commands) -> None:
    table = commands.add_parser("hosts", help="see or accept a workspace's Hosts table")
    actions = table.add_subparsers(required=True, metavar="ACTION")
    show = actions.add_parser("show", help="show what has changed since it was last accepted")
    show.set_defaults(run=_review, accepts=False)
    accept = actions.add_parser("accept", help="show the change, and accept it; on a terminal it asks first")
    accept.add_argument("--digest", help="accept only the text for which `hosts show` printed this")
    accept.add_argument("-y", "--yes", action="store_true", help="do not ask")
    accept.set_defaults(run=_review, accepts=True)
    for parser in (show, accept):
        parser.add_argument("workspace", type=options.label)
        options.add_common(parser)


async def _review(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        workspace = await workspaces.find(cluster, arguments)
        after, before = await _read_documents(cluster, arguments), await _accepted(cluster, workspace)
        if not arguments.json:
            await _show(cluster, workspace, before, after)
        is_accepted, verdict = True, "Accepted."
        if after == before:
            verdict = "Nothing to accept."
        elif not arguments.accepts:
            is_accepted = False
            verdict = (
                f"To accept exactly this: execbay hosts accept {arguments.workspace} --digest {after.digest}"
            )
        elif arguments.digest not in (None, after.digest):
            raise ExecbayError("That is not the table's digest, so it has changed. Nothing was accepted.")
        elif (
            arguments.yes
            or arguments.digest
            or not sys.stdin.isatty()
            or (not arguments.json and _confirms())
        ):
            await owner.accept_hosts(cluster, workspace, after)
        else:
            raise ExecbayError("Nothing was accepted.")
    report(
        arguments,
        verdict,
        accepted=is_accepted,
        digest=after.digest,
        document=after.document,
        text=after.text,
    )


def _confirms() -> bool:
    with contextlib.suppress(EOFError):
        return input("Accept? [y/N] ").strip().lower() in ("y", "yes")
    return False


async def _show(cluster: kube.Cluster, workspace: Workspace, before: Hosts, after: Hosts) -> None:
    name = workspace.metadata.name
    found = map(SSHTarget.model_validate, await cluster.find(kinds.TARGET, workspace.metadata.namespace))
    table = routes.Table.read(name, after)
    usable, flaws = routes.resolve(
        workspace, routes.candidates((e for e in found if e.spec.workspace == name), table)
    )
    print(f"{printable(after.document)}:" if after.document else "No document has a table under `## Hosts`.")
    print(*difference(before, after), "", sep="\n")
    for target, hops, key in usable:
        if target.source == "hosts":
            way = " -> ".join(f"{hop.user}@{hop.endpoint}" for hop in hops)
            print(f"{target.destination.ref}: {way} with {key}")
    problems = [*table.problems, *(flaw.problem for flaw in flaws if flaw.target.source == "hosts")]
    for problem in sorted(problems, key=lambda each: each.row or 0):
        place = f"row {problem.row}: " if problem.row else ""
        print(printable(f"{problem.error}: {place}{problem.message}"))


async def _accepted(cluster: kube.Cluster, workspace: Workspace) -> Hosts:
    metadata = workspace.metadata
    with contextlib.suppress(ValueError):
        if found := await cluster.get(
            kinds.CONFIG_MAP, metadata.namespace, hosts.config_map_name(metadata.name)
        ):
            return Accepted.read(found).table.hosts
    return Hosts()


async def _read_documents(cluster: kube.Cluster, arguments: argparse.Namespace) -> Hosts:
    cause = "no pod has started"
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_START_SECONDS):
            while True:
                try:
                    if pod := await _pod_with_files(cluster, arguments):
                        stream = await Stream.connect(cluster, pod)
                        async with contextlib.AsyncExitStack() as cleanup:
                            cleanup.push_async_callback(stream.close)
                            return await proposed(stream)
                except StreamError as error:
                    cause = str(error)
                    if "403" in cause:
                        break
                except (RefusalError, ValidationError) as error:
                    cause = str(error)
                    break
                await asyncio.sleep(_POLL_SECONDS)
    raise ExecbayError(f"The documents of {arguments.workspace} can't be read: {printable(cause)}")


async def _pod_with_files(cluster: kube.Cluster, arguments: argparse.Namespace) -> Pod | None:
    """While the executor is off it asks for a files-only pod, which costs none of the plan's time."""
    standing = await workspaces.executor_state(cluster, arguments)
    if (executor := standing.executor) is None:
        return None
    metadata = executor.metadata
    found = await cluster.find(
        kinds.POD, metadata.namespace, labelSelector=f"{WORKSPACE_LABEL}={metadata.name}"
    )
    for pod in map(Pod.read, found):
        if pod.serving and pod.metadata.controller_uid == metadata.uid:
            return pod
    if standing.has_no_files:
        raise ExecbayError(NO_FILES)
    if not standing.wanted and FILES_ANNOTATION not in metadata.annotations:
        wish = {"metadata": {"annotations": {FILES_ANNOTATION: "true"}}}
        await cluster.patch(kinds.EXECUTOR, metadata, wish, if_unchanged=False)
    return None
