"""The changes that a decision can ask for, and how each is carried out."""

from dataclasses import dataclass

from execbay_crds import keys
from execbay_crds.meta import Manifest, Metadata
from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_kube.kinds import Kind


@dataclass(frozen=True)
class Create:
    kind: Kind
    manifest: Manifest

    async def apply(self, cluster: Cluster) -> None:
        await cluster.create(self.kind, self.manifest)


@dataclass(frozen=True)
class Patch:
    kind: Kind
    seen: Metadata
    changes: Manifest

    async def apply(self, cluster: Cluster) -> None:
        await cluster.patch(self.kind, self.seen, self.changes)


@dataclass(frozen=True)
class Delete:
    kind: Kind
    seen: Metadata
    only_if_unchanged: bool = False

    async def apply(self, cluster: Cluster) -> None:
        await cluster.delete(self.kind, self.seen, self.only_if_unchanged)


@dataclass(frozen=True)
class MintKey:
    """The key is drawn only as the Secret is made, so no decision ever holds one."""

    workspace: str
    metadata: Manifest
    url: str
    kind: Kind = kinds.SECRET

    async def apply(self, cluster: Cluster) -> None:
        entries = {
            keys.URL_ENTRY: self.url,
            keys.KEY_ENTRY: keys.mint(self.metadata["namespace"], self.workspace),
        }
        await cluster.create(self.kind, {"metadata": self.metadata, "stringData": entries})


Action = Create | Patch | Delete | MintKey
