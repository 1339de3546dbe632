"""`execbay start` and `execbay stop`."""

import argparse
import asyncio
import time

from execbay.cli import options, workspaces
from execbay.cli.text import report
from execbay.cluster import connected
from execbay.errors import ExecbayError
from execbay_crds.text import printable
from execbay_crds.workspace import State
from execbay_kube import cluster as kube
from execbay_kube import owner

_WAIT_SECONDS = 300
_POLL_SECONDS = 0.2


def add_parsers(commands: options.Commands) -> None:
    for name, run, summary in [
        ("start", _start, "start a workspace's executor"),
        ("stop", _stop, "stop it, which ends its commands and keeps its files"),
    ]:
        parser = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        parser.add_argument("workspace", type=options.label)
        options.add_common(parser)
        parser.add_argument("--no-wait", action="store_true", help="return as soon as the switch is set")
        parser.set_defaults(run=run)


async def _start(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        await owner.start(cluster, await workspaces.executor_state(cluster, arguments))
        await _await(cluster, arguments, "Running")


async def _stop(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        await owner.stop(cluster, await workspaces.executor_state(cluster, arguments))
        await _await(cluster, arguments, "Stopped")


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
