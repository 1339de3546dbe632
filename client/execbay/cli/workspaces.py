"""Which workspace a command means."""

import argparse
import os
import re
from datetime import UTC, datetime

from execbay.errors import ExecbayError
from execbay_crds import keys
from execbay_crds.executor import Executor
from execbay_crds.meta import DNS_LABEL, DNS_NAME
from execbay_crds.standing import Standing
from execbay_crds.workspace import Workspace
from execbay_kube import kinds, secrets
from execbay_kube.cluster import Cluster, connect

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


async def credentials(arguments: argparse.Namespace, permission: str) -> tuple[str, str]:
    """A URL and a key: those of the environment if they are this workspace's, or else a minted one's."""
    url, key = (os.environ.get(name, "").strip() for name in (keys.URL_ENTRY, keys.KEY_ENTRY))
    named = keys.workspace_of(key)
    if url and named and named[1] == arguments.workspace and arguments.namespace in (None, named[0]):
        return url, key
    async with connect() as cluster:
        workspace = await find(cluster, arguments)
        for each in workspace.spec.keys:
            if permission in each.permissions and not (each.sha256 or each.expired(datetime.now(UTC))):
                name = keys.secret_name(arguments.workspace, each.name)
                if found := await cluster.get(kinds.SECRET, workspace.metadata.namespace, name):
                    return secrets.entry(found, keys.URL_ENTRY), secrets.entry(found, keys.KEY_ENTRY)
    raise ExecbayError(
        f"{arguments.workspace} has no minted key with {permission}. Set EXECBAY_URL and EXECBAY_KEY."
    )
