"""What outlives a Workspace with `whenDeleted: Retain`, and how it is told from others' objects."""

from typing import NamedTuple

from execbay_crds import hosts, records
from execbay_crds.meta import GROUP, WORKSPACE_LABEL, Metadata
from execbay_kube import kinds
from execbay_kube.cluster import Cluster

_VOLUME_LABEL = f"{GROUP}/volume"
_MANAGER_LABEL = "app.kubernetes.io/managed-by"


class Retained(NamedTuple):
    """An object that a Workspace of its label's name would take over."""

    kind: kinds.Kind
    metadata: Metadata

    @property
    def is_doomed(self) -> bool:
        """It is being deleted, or goes with its Workspace."""
        owners = self.metadata.owner_references
        return bool(self.metadata.deletion_timestamp or (owners and not self._has_other_owner))

    def is_ours(self, claim_in_use: str | None) -> bool:
        """Anyone can put a label on an object, so that proves nothing by itself."""
        is_made_by_us = self.kind != kinds.CLAIM or self.metadata.labels.get(_MANAGER_LABEL) == "execbay"
        return (is_made_by_us or self.metadata.name == claim_in_use) and not self._has_other_owner

    @property
    def _has_other_owner(self) -> bool:
        ours = (GROUP, kinds.WORKSPACE.name, self.metadata.labels[WORKSPACE_LABEL])
        return any(
            (owner.api_version.partition("/")[0], owner.kind, owner.name) != ours
            for owner in self.metadata.owner_references
        )


async def find(cluster: Cluster, namespace: str, name: str) -> list[Retained]:
    """Not the ledger: deleting that would give used time back."""
    label = f"{WORKSPACE_LABEL}={name}"
    claims = await cluster.find(kinds.CLAIM, namespace, labelSelector=f"{label},{_VOLUME_LABEL}")
    maps = await cluster.find(kinds.CONFIG_MAP, namespace, labelSelector=label)
    names = (records.config_map_name(name), hosts.config_map_name(name))
    found = [
        *((kinds.CLAIM, each) for each in claims),
        *((kinds.CONFIG_MAP, each) for each in maps if each["metadata"]["name"] in names),
    ]
    return [Retained(kind, Metadata.model_validate(each["metadata"])) for kind, each in found]
