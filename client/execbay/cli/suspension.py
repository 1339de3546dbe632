"""`execbay suspend` and `resume`."""

import argparse

from execbay.cli import options, workspaces
from execbay.cli.text import report
from execbay.cluster import connected
from execbay_kube import owner


def add_parsers(commands: options.Commands) -> None:
    suspend = commands.add_parser("suspend", help="stop a workspace, and keep every call from starting it")
    suspend.add_argument("--reason", default="", help="what its agent is told")
    suspend.set_defaults(run=_suspend)
    resume = commands.add_parser("resume", help="let a suspended workspace be started again")
    resume.set_defaults(run=_resume)
    for parser in (suspend, resume):
        parser.add_argument("workspace", type=options.label)
        options.add_common(parser)


async def _suspend(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        standing = await workspaces.executor_state(cluster, arguments)
        await owner.suspend(cluster, standing, arguments.reason, await workspaces.whoami(cluster))
    name = arguments.workspace
    report(arguments, f"{name} is suspended, until: execbay resume {name}", name=name, suspended=True)


async def _resume(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        standing = await workspaces.executor_state(cluster, arguments)
        await owner.resume(cluster, standing, await workspaces.whoami(cluster))
    name = arguments.workspace
    report(arguments, f"{name} can be started again.", name=name, suspended=False)
