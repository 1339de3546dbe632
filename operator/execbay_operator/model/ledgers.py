"""Ledgers as they were found in their ConfigMaps, and the change of one that many passes share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self, TypeVar

from pydantic import ValidationError

from execbay_crds.ledger import ENTRY, Ledger
from execbay_crds.meta import Manifest, Metadata, Model
from execbay_crds.shared_ledger import SharedLedger
from execbay_kube import kinds, swap
from execbay_kube.cluster import Cluster
from execbay_kube.kinds import Kind
from execbay_operator.manifests.ledger import ledger_entries

Content = TypeVar("Content", bound=Model)


def _content_of(manifest: Manifest, kind: type[Content]) -> Content | None:
    try:
        return kind.model_validate_json(manifest.get("data", {}).get(ENTRY, ""))
    except ValidationError:
        return None


class StoredLedger(Model):
    metadata: Metadata
    # None if it can't be read.
    content: Ledger | None = None

    @classmethod
    def read(cls, manifest: Manifest) -> Self:
        return cls(metadata=manifest["metadata"], content=_content_of(manifest, Ledger))


class StoredBudget(Model):
    """One of an account's: the budget for a plan, or the address."""

    metadata: Metadata
    content: SharedLedger | None = None

    @classmethod
    def read(cls, manifest: Manifest) -> Self:
        return cls(metadata=manifest["metadata"], content=_content_of(manifest, SharedLedger))


@dataclass(frozen=True)
class Holder:
    """A ledger that has an address."""

    metadata: Metadata
    ledger: Ledger
    # Whether its Workspace or Account does, and whether a status there shows the address.
    exists: bool
    is_shown: bool


@dataclass(frozen=True)
class Amend:
    """Changes an account's budget as it is by then, since its workspaces' passes run side by side."""

    metadata: Manifest
    change: Callable[[SharedLedger], SharedLedger] = field(compare=False)
    kind: Kind = kinds.CONFIG_MAP

    @classmethod
    def leaving(cls, stored: StoredBudget, workspace: str, served_until: datetime) -> Self:
        metadata = {"namespace": stored.metadata.namespace, "name": stored.metadata.name}
        return cls(metadata, lambda shared: shared.leave(workspace, served_until))

    async def apply(self, cluster: Cluster) -> None:
        async def read() -> StoredBudget | None:
            found = await cluster.get(self.kind, self.metadata["namespace"], self.metadata["name"])
            return StoredBudget.read(found) if found else None

        async def write(stored: StoredBudget | None) -> None:
            before = stored.content if stored else SharedLedger()
            if before is not None and (after := self.change(before)) != before:
                manifest = {"metadata": self.metadata, **ledger_entries(after)}
                await swap.put(cluster, self.kind, stored.metadata if stored else None, manifest)

        await swap.compare_and_swap(await read(), write, read)
