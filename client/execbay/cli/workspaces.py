"""Which workspace a command means."""

import argparse
import re

from execbay.errors import ExecbayError
from execbay_crds.meta import DNS_LABEL
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cluster import Cluster

DEFAULT_NAMESPACE = "workspaces"


def label(text: str) -> str:
    if len(text) > 63 or not re.fullmatch(DNS_LABEL, text):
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
