"""Makes and deletes Workspaces with a kubeconfig. It needs the extra `kube`."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any, NamedTuple

from kubernetes.aio.config import ConfigException

from execbay.errors import ExecbayError
from execbay_crds import keys
from execbay_crds.ledger import config_map_name
from execbay_crds.meta import WORKSPACE_LABEL, Metadata
from execbay_crds.workspace import Workspace
from execbay_kube import cluster as kube
from execbay_kube import kinds
from execbay_kube.owner import OwnerError
from execbay_kube.records import RecordsError

DEFAULT_NAMESPACE = "workspaces"

_KEY_NAME = "sdk"


class Made(NamedTuple):
    name: str
    namespace: str
    url: str
    key: str


@contextlib.asynccontextmanager
async def connected() -> AsyncIterator[kube.Cluster]:
    try:
        async with kube.connect() as cluster:
            yield cluster
    except (kube.KubeError, OwnerError, RecordsError) as error:
        raise ExecbayError(str(error)) from None
    except ConfigException as error:
        raise ExecbayError(f"There is no usable kubeconfig: {error}") from None


def namespace_in(cluster: kube.Cluster, given: str | None) -> str:
    return given or cluster.namespace or DEFAULT_NAMESPACE


async def create_for_client(
    spec: Mapping[str, Any], name: str | None, namespace: str | None, timeout: float
) -> Made:
    """The key is made here, so no Secret has to be read. It gets the grants of a key `sdk` in `spec`."""
    async with connected() as cluster:
        name, namespace = name or f"sdk-{secrets.token_hex(5)}", namespace_in(cluster, namespace)
        key, listed = keys.mint(namespace, name), {each["name"]: each for each in spec.get("keys", [])}
        listed[_KEY_NAME] = {**listed.get(_KEY_NAME, {}), "name": _KEY_NAME, "sha256": keys.digest(key)}
        storage = {"whenDeleted": "Delete", **spec.get("storage", {})}
        workspace = await create(
            cluster, namespace, name, {**spec, "storage": storage, "keys": [*listed.values()]}
        )
        try:
            return Made(name, namespace, (await ready(cluster, workspace, timeout)).status.url or "", key)
        except BaseException:
            await cluster.delete(kinds.WORKSPACE, workspace.metadata)
            raise


async def create(cluster: kube.Cluster, namespace: str, name: str, spec: Mapping[str, Any]) -> Workspace:
    manifest = {"metadata": {"namespace": namespace, "name": name}, "spec": dict(spec)}
    return Workspace.model_validate(await cluster.create(kinds.WORKSPACE, manifest, strict=True))


async def ready(cluster: kube.Cluster, workspace: Workspace, timeout: float) -> Workspace:
    """Running, or rightly off."""
    workspace = await follow(
        cluster, workspace, timeout, lambda each: any(map(each.status.holds, ("Ready", "Stalled")))
    )
    if not workspace.status.holds("Ready"):
        metadata, condition = workspace.metadata, workspace.status.condition("Ready")
        cause = condition.message if condition else f"No operator serves the namespace {metadata.namespace}."
        raise ExecbayError(f"{metadata.name} is not ready. {cause}")
    return workspace


async def follow(
    cluster: kube.Cluster, workspace: Workspace, timeout: float, is_reached: Callable[[Workspace], bool]
) -> Workspace:
    """Returns it as it last was, also when the time is up."""
    namespace, selector = workspace.metadata.namespace, f"metadata.name={workspace.metadata.name}"
    version = workspace.metadata.resource_version
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            while not is_reached(workspace):
                events = cluster.watch(kinds.WORKSPACE, namespace, version, fieldSelector=selector)
                async with contextlib.aclosing(events):
                    async for event in events:
                        version = event["object"]["metadata"]["resourceVersion"]
                        if event["type"] == "DELETED":
                            raise ExecbayError(f"{workspace.metadata.name} was deleted.")
                        if event["type"] != "BOOKMARK" and is_reached(
                            workspace := Workspace.model_validate(event["object"])
                        ):
                            break
    return workspace


async def delete(name: str, namespace: str | None = None, *, with_files: bool = False) -> bool:
    """Whether there was anything to delete. `with_files` takes all that is retained, but the ledger."""
    async with connected() as cluster:
        namespace = namespace_in(cluster, namespace)
        found = [
            (kinds.WORKSPACE, each) for each in [await cluster.get(kinds.WORKSPACE, namespace, name)] if each
        ]
        for kind in (kinds.CLAIM, kinds.CONFIG_MAP) if with_files else ():
            kept = await cluster.find(kind, namespace, labelSelector=f"{WORKSPACE_LABEL}={name}")
            found += [(kind, each) for each in kept if each["metadata"]["name"] != config_map_name(name)]
        for kind, manifest in found:
            await cluster.delete(kind, Metadata.model_validate(manifest["metadata"]))
        return bool(found)
