"""A search by label that costs Kubernetes nothing, and still shows each of our own writes."""

from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

from execbay_crds.meta import Manifest, Metadata
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster
from execbay_kube.kinds import Kind


class _Described(Protocol):
    @property
    def metadata(self) -> Metadata: ...


T = TypeVar("T", bound=_Described)


class Mirror(Generic[T]):
    """The objects of one kind that have a label, by its value.

    What others write shows a moment late, and `on_change` then gets the namespace and the value.
    """

    def __init__(
        self,
        cluster: Cluster,
        kind: Kind,
        namespaces: Sequence[str],
        label: str,
        read: Callable[[Manifest], T],
        on_change: Callable[[tuple[str, str]], None],
    ) -> None:
        self._cluster = cluster
        self._label = label
        self._read = read
        self.cache = Cache(
            cluster,
            kind,
            namespaces,
            read,
            lambda each: on_change(self._group_of(each)),
            label,
            group_by=lambda each: self._group_of(each)[1],
        )
        # What replies have told and the watch has not: by namespace and name, and by UID.
        self._ahead: dict[tuple[str, str], T] = {}
        self._gone: dict[str, Metadata] = {}
        cluster.follow_writes(kind, self._note, self._note_gone)

    async def find(self, namespace: str, value: str) -> list[T]:
        """While the watch is broken, it asks Kubernetes."""
        if not self.cache.is_following(namespace):
            return await self.search(namespace, value)
        return self.known(namespace, value)

    def known(self, namespace: str, value: str) -> list[T]:
        self._forget_what_has_come()
        ahead = (each for each in self._ahead.values() if self._group_of(each) == (namespace, value))
        by_name = {each.metadata.name: each for each in (*self.cache.grouped(namespace, value), *ahead)}
        return [each for _, each in sorted(by_name.items()) if each.metadata.uid not in self._gone]

    async def search(self, namespace: str, value: str) -> list[T]:
        """Asks Kubernetes, which walks the namespace. That also finds a write whose reply was lost."""
        found = await self._cluster.find_recent(self.cache.kind, namespace, f"{self._label}={value}")
        for manifest in found:
            self._note(manifest)
        return list(map(self._read, found))

    def _group_of(self, each: T) -> tuple[str, str]:
        return each.metadata.namespace, each.metadata.labels[self._label]

    def _note(self, manifest: Manifest) -> None:
        metadata = manifest["metadata"]
        if self._label in metadata.get("labels", {}):
            self._ahead[metadata["namespace"], metadata["name"]] = self._read(manifest)
        self._forget_what_has_come()

    def _note_gone(self, metadata: Metadata) -> None:
        self._gone[metadata.uid] = metadata
        self._forget_what_has_come()

    def _forget_what_has_come(self) -> None:
        self._ahead = {
            key: each
            for key, each in self._ahead.items()
            if not self.cache.has_passed(key[0], int(each.metadata.resource_version))
        }
        self._gone = {uid: each for uid, each in self._gone.items() if self._still_shows(each)}

    def _still_shows(self, gone: Metadata) -> bool:
        key = (gone.namespace, gone.name)
        return any(
            each and each.metadata.uid == gone.uid for each in (self._ahead.get(key), self.cache.get(*key))
        )
