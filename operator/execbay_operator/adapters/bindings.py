"""Whether the secrets that a Workspace binds exist. Agents are never told, so its owner must be."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from execbay_crds import vault
from execbay_crds.meta import Manifest
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster
from execbay_operator.core.workqueue import Key


class _Entries(NamedTuple):
    secret: Key
    names: frozenset[str]


class Bindings:
    def __init__(self, cluster: Cluster, namespaces: Sequence[str], wake: Callable[[Key], None]) -> None:
        self._wake = wake
        # The workspaces that bind each Secret, and the reverse.
        self._askers: dict[Key, set[Key]] = {}
        self._asked: dict[Key, set[Key]] = {}
        self.cache = Cache(
            cluster, kinds.SECRET, namespaces, _entries, self._changed, f"{vault.VAULT_LABEL}=true"
        )

    def missing(self, workspace: Workspace) -> list[str]:
        """The workspace is woken when the answer may have changed."""
        namespace, missing = workspace.metadata.namespace, []
        self.forget(asker := (namespace, workspace.metadata.name))
        for binding in workspace.spec.secrets:
            name, entry = vault.parts(binding.ref)
            self._askers.setdefault((namespace, name), set()).add(asker)
            self._asked.setdefault(asker, set()).add((namespace, name))
            if (found := self.cache.get(namespace, name)) is None or entry not in found.names:
                missing.append(binding.ref)
        return missing

    def forget(self, workspace: Key) -> None:
        for secret in self._asked.pop(workspace, ()):
            self._askers[secret].remove(workspace)
            if not self._askers[secret]:
                del self._askers[secret]

    def _changed(self, entries: _Entries) -> None:
        for asker in self._askers.get(entries.secret, ()):
            self._wake(asker)


def _entries(secret: Manifest) -> _Entries:
    return _Entries(
        (secret["metadata"]["namespace"], secret["metadata"]["name"]), frozenset(secret.get("data") or ())
    )
