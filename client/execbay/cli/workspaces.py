"""Which Workspace a command means, and who gives it."""

import argparse
from datetime import UTC, datetime

from execbay.cluster import connected, namespace_in
from execbay.errors import ExecbayError
from execbay_crds import keys
from execbay_crds.executor import Executor
from execbay_crds.executor_state import ExecutorState
from execbay_crds.workspace import Workspace
from execbay_kube import kinds, secrets
from execbay_kube.cluster import Cluster, KubeError

_SELF_REVIEW = kinds.Kind("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews")


async def find(cluster: Cluster, arguments: argparse.Namespace) -> Workspace:
    namespace = namespace_in(cluster, arguments.namespace)
    if (manifest := await cluster.get(kinds.WORKSPACE, namespace, arguments.workspace)) is None:
        raise ExecbayError(
            f"There is no Workspace {arguments.workspace} in {namespace}. Name another with -n."
        )
    return Workspace.model_validate(manifest)


async def executor_state(cluster: Cluster, arguments: argparse.Namespace) -> ExecutorState:
    workspace = await find(cluster, arguments)
    executor = await cluster.get(kinds.EXECUTOR, workspace.metadata.namespace, workspace.metadata.name)
    return ExecutorState(
        workspace, Executor.model_validate(executor) if executor else None, datetime.now(UTC)
    )


async def whoami(cluster: Cluster) -> str | None:
    """The Kubernetes user, as the audit trail names one."""
    try:
        review = await cluster.create(_SELF_REVIEW, {"metadata": {}})
    except KubeError:
        return None
    return f"kubernetes:{review['status']['userInfo']['username']}"


async def url(name: str, namespace: str | None) -> str:
    async with connected() as cluster:
        workspace = await find(cluster, argparse.Namespace(workspace=name, namespace=namespace))
    if workspace.status.url is None:
        raise ExecbayError(f"{name} has no URL yet. `execbay doctor` may tell why.")
    return workspace.status.url


async def credentials(name: str, namespace: str | None, permission: str | None) -> tuple[str, str]:
    """The URL, and the first minted key that has the permission."""
    async with connected() as cluster:
        workspace = await find(cluster, argparse.Namespace(workspace=name, namespace=namespace))
        for each in workspace.spec.keys:
            is_usable = permission in (None, *each.permissions) and not (
                each.sha256 or each.expired(datetime.now(UTC))
            )
            secret_name = keys.secret_name(name, each.name)
            if is_usable and (
                found := await cluster.get(kinds.SECRET, workspace.metadata.namespace, secret_name)
            ):
                return secrets.entry(found, keys.URL_ENTRY), secrets.entry(found, keys.KEY_ENTRY)
    wanted = f" with {permission}" if permission else ""
    raise ExecbayError(f"{name} has no minted key{wanted}. Set EXECBAY_URL and EXECBAY_KEY.")
