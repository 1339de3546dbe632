"""The changes that a decision can ask for, and how each is carried out."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from execbay_crds import keys
from execbay_crds.meta import Manifest, Metadata, Resource
from execbay_kube import kinds, secrets
from execbay_kube.cluster import Cluster, KubeError
from execbay_kube.kinds import Kind
from execbay_operator.model.ledgers import Amend


@dataclass(frozen=True)
class Create:
    kind: Kind
    manifest: Manifest
    # For a namespace that admits only the runtime's default seccomp and AppArmor profiles.
    confined: Manifest | None = None

    async def apply(self, cluster: Cluster) -> Manifest:
        try:
            return await cluster.create(self.kind, self.manifest)
        except KubeError as error:
            if not (self.confined and re.search("seccomp|apparmor", error.message, re.IGNORECASE)):
                raise
            return await cluster.create(self.kind, self.confined)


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
    # In place of a pod's own.
    grace_seconds: int | None = None

    async def apply(self, cluster: Cluster) -> None:
        await cluster.delete(self.kind, self.seen, self.only_if_unchanged, self.grace_seconds)


@dataclass(frozen=True)
class Mint:
    """A Secret whose content is drawn only as it is made, so that no decision ever holds it."""

    metadata: Manifest
    draw: Callable[[], dict[str, str]] = field(compare=False)
    kind: Kind = kinds.SECRET

    async def apply(self, cluster: Cluster) -> Manifest:
        return await cluster.create(self.kind, {"metadata": self.metadata, "stringData": self.draw()})


@dataclass(frozen=True)
class AddE2BEntries:
    """To an account's key that exists. It is read only here, so that no decision ever holds it."""

    metadata: Metadata
    kind: Kind = kinds.SECRET

    async def apply(self, cluster: Cluster) -> None:
        named = f"metadata.name={self.metadata.name}"
        for found in await cluster.find(self.kind, self.metadata.namespace, fieldSelector=named):
            url, key = (secrets.entry(found, each) for each in (keys.URL_ENTRY, keys.KEY_ENTRY))
            await cluster.patch(self.kind, self.metadata, {"stringData": keys.e2b_variables(url, key)})


@dataclass(frozen=True)
class Take:
    """Makes a pool's object a workspace's. The shelf has given it to nobody else, so any version will do."""

    kind: Kind
    seen: Metadata
    metadata: Manifest

    async def apply(self, cluster: Cluster) -> Manifest:
        return await cluster.patch(self.kind, self.seen, {"metadata": self.metadata}, if_unchanged=False)


@dataclass(frozen=True)
class Record:
    """A status that can't wait for the end of the pass, with the Events that tell of it."""

    kind: Kind
    seen: Metadata
    status: Manifest
    events: list[Manifest] = field(compare=False)

    async def apply(self, cluster: Cluster) -> None:
        await cluster.write_status(self.kind, self.seen, self.status)
        for event in self.events:
            await tell(cluster, event)


async def tell(cluster: Cluster, event: Manifest) -> None:
    # A quota on Events, or a namespace on its way out, must hold nothing back.
    with contextlib.suppress(KubeError):
        await cluster.create(kinds.EVENT, event)


# What Kubernetes answers when the same request would fail again.
REFUSALS = (400, 403, 422)

Action = Create | Take | Patch | Delete | Mint | Record | Amend | AddE2BEntries


def adopt(kind: Kind, child: Metadata, owner: Resource) -> Iterator[Action]:
    """A restored backup and `--cascade=orphan` leave our objects without an owner."""
    if child.controller_uid is None and not child.deletion_timestamp:
        yield Patch(kind, child, {"metadata": {"ownerReferences": [owner.as_owner()]}})
