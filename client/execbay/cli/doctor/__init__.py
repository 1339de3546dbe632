"""`execbay doctor`: tries a workspace, surveys the cluster around it, and says how to mend what is wrong."""

import argparse
import json

from execbay.cli import options
from execbay.cli.doctor import findings, judging, survey, trial
from execbay.cluster import connected, namespace_in


def add_parsers(commands: options.Commands) -> None:
    parser = commands.add_parser("doctor", help="check a cluster with a trial workspace")
    parser.add_argument("--storage-class", help="by default, the cluster's")
    parser.add_argument("--runtime-class", type=options.object_name, help="for the pod, such as gVisor's")
    parser.add_argument(
        "--timeout", type=float, default=180, metavar="SECONDS", help="for the pod; by default, 180"
    )
    options.add_common(parser)
    parser.set_defaults(run=_run)


async def _run(arguments: argparse.Namespace) -> int:
    async with connected() as cluster:
        namespace = namespace_in(cluster, arguments.namespace)
        async with trial.tried(
            cluster, namespace, arguments.storage_class, arguments.runtime_class, arguments.timeout
        ) as tried:
            seen = await survey.gather(cluster, namespace, tried.workspace, arguments.storage_class)
    listed = [each.with_notes(judging.notes_on(each.check, seen)) for each in tried.findings]
    print(json.dumps([each.as_json() for each in listed]) if arguments.json else findings.text(listed))
    return int(not all(each.ok for each in listed))
