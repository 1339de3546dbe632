"""Which workspace a command means."""

import argparse
import re
from datetime import UTC, datetime

from execbay.errors import ExecbayError
from execbay_crds.executor import Executor
from execbay_crds.meta import DNS_LABEL, DNS_NAME
from execbay_crds.standing import Standing
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cluster import Cluster

DEFAULT_NAMESPACE = "workspaces"


def label(text: str) -> str:
    if len(text) > 63 or not re.fullmatch(DNS_LABEL, text):
        raise argparse.ArgumentTypeError(f"{text!r} is no name: use lower-case letters, digits and dashes")
    return text


def object_name(text: str) -> str:
    if len(text) > 253 or not re.fullmatch(DNS_NAME, text):
        raise argparse.ArgumentTypeError(f"{text!r} is no name: use lower-case letters, digits and dashes")
    return text


def add_namespace(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-n", "--namespace", type=label, help=f"by default the kubeconfig's, or else {DEFAULT_NAMESPACE}"
    )


def namespace_of(cluster: Cluster, arguments: argparse.Namespace) -> str:
    return str(arguments.namespace or cluster.namespace or DEFAULT_NAMESPACE)


async def find(cluster: Cluster, arguments: argparse.Namespace) -> Workspace:
    namespace = namespace_of(cluster, arguments)
    if (manifest := await cluster.get(kinds.WORKSPACE, namespace, arguments.workspace)) is None:
        raise ExecbayError(
            f"There is no Workspace {arguments.workspace} in {namespace}. Name another with -n."
        )
    return Workspace.model_validate(manifest)


async def standing(cluster: Cluster, arguments: argparse.Namespace) -> Standing:
    workspace = await find(cluster, arguments)
    executor = await cluster.get(kinds.EXECUTOR, workspace.metadata.namespace, workspace.metadata.name)
    return Standing(workspace, Executor.model_validate(executor) if executor else None, datetime.now(UTC))
