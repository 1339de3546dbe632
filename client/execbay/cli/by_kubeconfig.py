"""`execbay create`, `list`, `delete`, `start` and `stop`, with a kubeconfig."""

import argparse
import asyncio
import sys
import time

from execbay import cluster as workspaces_in
from execbay import retained
from execbay.cli import kept_system, workspaces
from execbay.cli.text import print_table, report
from execbay.cluster import connected, namespace_in
from execbay.errors import ExecbayError, WorkspaceNotReadyError
from execbay_crds.meta import Manifest
from execbay_crds.system import save_failure
from execbay_crds.text import printable
from execbay_crds.workspace import State, Workspace
from execbay_kube import cluster as kube
from execbay_kube import kinds, owner

_WAIT_SECONDS = 300
_POLL_SECONDS = 0.2


async def create(arguments: argparse.Namespace, spec: Manifest) -> None:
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


async def list_all(arguments: argparse.Namespace) -> None:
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


async def delete(arguments: argparse.Namespace) -> None:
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


async def start(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        standing = await workspaces.executor_state(cluster, arguments)
        await owner.start(cluster, standing, who=await workspaces.whoami(cluster))
        await _await(cluster, arguments, "Running")


async def stop(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        standing = await workspaces.executor_state(cluster, arguments)
        await owner.stop(cluster, standing, who=await workspaces.whoami(cluster))
        await _await(cluster, arguments, "Stopped")
        kept_system.warn_of_loss(save_failure((await workspaces.find(cluster, arguments)).status))


async def _await(cluster: kube.Cluster, arguments: argparse.Namespace, wanted: State) -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    while not arguments.no_wait:
        standing = await workspaces.executor_state(cluster, arguments)
        executor, is_start = standing.executor, wanted == "Running"
        seen = executor is not None and executor.status.observed_generation == executor.metadata.generation
        if seen and executor and (standing.running if is_start else executor.status.replicas == 0):
            left = standing.workspace.status.time_left if standing.workspace.status.budget else None
            text = f"{arguments.workspace} is {wanted.lower()}" + (f", with {left} left." if left else ".")
            report(arguments, text, name=arguments.workspace, state=wanted, time_left=left)
            return
        failed = seen and is_start and executor and executor.status.state in ("Failed", "Stopped")
        if failed or standing.switched_on != is_start or time.monotonic() > deadline:
            running = executor.status.condition("Running") if executor else None
            cause = printable(running.message) if running else "The operator has not answered."
            raise ExecbayError(f"{arguments.workspace} is {standing.state.lower()}. {cause}")
        await asyncio.sleep(_POLL_SECONDS)
    report(
        arguments,
        f"{arguments.workspace} is switched {'on' if wanted == 'Running' else 'off'}.",
        name=arguments.workspace,
    )
