"""Whether the secrets that a Workspace binds exist. Agents are never told, so its owner must be."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from execbay_crds import vault
from execbay_crds.meta import Manifest
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster
from execbay_operator.workqueue import Key


class _Entries(NamedTuple):
    secret: Key
    names: frozenset[str]


class Bindings:
    def __init__(self, cluster: Cluster, namespaces: Sequence[str], wake: Callable[[Key], None]) -> None:
        self._wake = wake
        self._askers: dict[Key, set[Key]] = defaultdict(set)
        self.cache = Cache(
            cluster, kinds.SECRET, namespaces, _entries, self._changed, f"{vault.VAULT_LABEL}=true"
        )

    def missing(self, workspace: Workspace) -> list[str]:
        """The workspace is woken when the answer may have changed."""
        namespace, missing = workspace.metadata.namespace, []
        for binding in workspace.spec.secrets:
            name, entry = vault.parts(binding.ref)
            self._askers[namespace, name].add((namespace, workspace.metadata.name))
            if (found := self.cache.get(namespace, name)) is None or entry not in found.names:
                missing.append(binding.ref)
        return missing

    def _changed(self, entries: _Entries) -> None:
        for asker in self._askers.pop(entries.secret, ()):
            self._wake(asker)


def _entries(secret: Manifest) -> _Entries:
    return _Entries(
        (secret["metadata"]["namespace"], secret["metadata"]["name"]), frozenset(secret.get("data") or ())
    )
