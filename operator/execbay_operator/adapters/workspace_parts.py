"""Each workspace's pods, claims, Secrets, ConfigMaps and policy, as watches and our own writes tell of them.

A search by label makes the API server walk the whole namespace, so a pass makes one only before it
adds a pod or a claim.
"""

import asyncio
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple, Self

from execbay_crds.keys import KEY_LABEL
from execbay_crds.meta import WORKSPACE_LABEL, Manifest, Metadata
from execbay_kube import kinds
from execbay_kube.cluster import Cluster, KubeError
from execbay_kube.credentials import Stored
from execbay_kube.mirror import Mirror, T
from execbay_kube.pods import Pod
from execbay_operator.core.workqueue import Key
from execbay_operator.manifests.egress.routes import Placed
from execbay_operator.model.actions import Action, Create, Take
from execbay_operator.model.claims import Claim
from execbay_operator.model.ledgers import StoredLedger
from execbay_operator.model.observed import KeySecret


class Secret(NamedTuple):
    """No API key stays in memory."""

    stored: Stored
    as_key: KeySecret | None

    @classmethod
    def read(cls, manifest: Manifest) -> Self:
        is_key = KEY_LABEL in manifest["metadata"].get("labels", {})
        return cls(Stored.read(manifest), KeySecret.read(manifest) if is_key else None)

    @property
    def metadata(self) -> Metadata:
        return self.stored.metadata


class WorkspaceParts:
    def __init__(self, cluster: Cluster, namespaces: Sequence[str], wake: Callable[[Key], None]) -> None:
        def mirror(kind: kinds.Kind, read: Callable[[Manifest], T]) -> Mirror[T]:
            return Mirror(cluster, kind, namespaces, WORKSPACE_LABEL, read, wake)

        self.pods = mirror(kinds.POD, Pod.read)
        self.claims = mirror(kinds.CLAIM, Claim.read)
        self.secrets = mirror(kinds.SECRET, Secret.read)
        self.config_maps = mirror(kinds.CONFIG_MAP, StoredLedger.read)
        self.policies = mirror(kinds.POLICY, Placed.read)
        every: list[Mirror[Any]] = [self.pods, self.claims, self.secrets, self.config_maps, self.policies]
        self.caches = [each.cache for each in every]

    def awaits_node(self, workspace: Key) -> bool:
        return any(pod.awaits_node for pod in self.pods.known(*workspace))

    async def search(self, workspace: Metadata, wanted: Collection[kinds.Kind]) -> set[str]:
        """The UIDs of its pods or claims, from Kubernetes itself. The mirrors then show them too."""
        mirrors: list[Mirror[Any]] = [self.pods, self.claims]
        searches = (
            each.search(workspace.namespace, workspace.name) for each in mirrors if each.cache.kind in wanted
        )
        return {each.metadata.uid for found in await asyncio.gather(*searches) for each in found}

    async def require_known(
        self, workspace: Metadata, uids: Collection[str] | None, before: Iterable[Action]
    ) -> None:
        """Pods and claims have drawn names, so Kubernetes would not refuse a second one."""
        added = {each.kind for each in before if isinstance(each, Create | Take)}
        if uids is not None and (await self.search(workspace, added)).difference(uids):
            raise KubeError(409, "A pod or a claim has come that the pass had not seen.")
