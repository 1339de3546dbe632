"""A workspace's pins and counts. Every change is a compare-and-swap, so replicas never lose one."""

from collections.abc import Callable

from pydantic import ValidationError

from execbay_crds.meta import Manifest, Metadata
from execbay_crds.records import ENTRY, Records, config_map_name
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_kube.swap import compare_and_swap, put


class RecordsError(Exception):
    """They exist and can't be read. Starting afresh would forget every pin."""


async def read(cluster: Cluster, workspace: Workspace) -> Records:
    return _parse(await _get(cluster, workspace))


async def change(cluster: Cluster, workspace: Workspace, edit: Callable[[Records], Records]) -> Records:
    async def swap(found: Manifest | None) -> Records:
        if (after := edit(before := _parse(found))) != before:
            data = {ENTRY: after.model_dump_json(by_alias=True, indent=2)}
            await store(cluster, workspace, config_map_name(workspace.metadata.name), data, found)
        return after

    return await compare_and_swap(await _get(cluster, workspace), swap, lambda: _get(cluster, workspace))


async def store(
    cluster: Cluster,
    workspace: Workspace,
    name: str,
    data: dict[str, str],
    found: Manifest | None,
    **labels: str,
) -> Manifest:
    """Writes a ConfigMap that is kept or deleted with the workspace's files."""
    metadata = workspace.child_metadata(name, **labels)
    if workspace.spec.storage.when_deleted == "Retain":
        metadata["ownerReferences"] = []
    seen = Metadata.model_validate(found["metadata"]) if found else None
    return await put(cluster, kinds.CONFIG_MAP, seen, {"metadata": metadata, "data": data})


async def _get(cluster: Cluster, workspace: Workspace) -> Manifest | None:
    metadata = workspace.metadata
    return await cluster.get(kinds.CONFIG_MAP, metadata.namespace, config_map_name(metadata.name))


def _parse(found: Manifest | None) -> Records:
    if found is None:
        return Records()
    try:
        return Records.model_validate_json(found.get("data", {}).get(ENTRY, ""))
    except ValidationError:
        name = found["metadata"]["name"]
        raise RecordsError(
            f"The ConfigMap {name} can't be read. Its owner must restore or delete it."
        ) from None
