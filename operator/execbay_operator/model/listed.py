"""What the operator remembers of every Workspace and Executor, beside what a pass reads anew."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from execbay_crds.holding import Holding, Share
from execbay_crds.meta import Manifest
from execbay_crds.workspace import DELETER_ANNOTATION, Workspace
from execbay_kube import managers
from execbay_operator.manifests.common import STOPPED_ANNOTATION


@dataclass(frozen=True, slots=True)
class Listed:
    holding: Holding
    outgoing_ip: str | None
    # When the operator will delete it.
    over_at: datetime | None
    # The principals for whom the API made it and is deleting it, and whoever last wrote its spec.
    creator: str | None
    deleter: str | None
    writer: str
    is_new: bool

    @classmethod
    def read(cls, manifest: Manifest) -> Self:
        workspace = Workspace.model_validate(manifest)
        metadata, status = workspace.metadata, workspace.status
        return cls(
            Holding.of(workspace),
            status.outgoing_ip if workspace.spec.egress.fixed_ip else None,
            metadata.deletion_timestamp or (workspace.spec.expires_at if workspace.creator else None),
            workspace.creator,
            metadata.annotations.get(DELETER_ANNOTATION),
            managers.writer(manifest),
            is_new=status.observed_generation < 1,
        )

    @property
    def key(self) -> tuple[str, str]:
        return self.holding.namespace, self.holding.name

    @property
    def is_admitted(self) -> bool:
        return self.holding.account is not None and self.holding.admitted_to == self.holding.account

    @property
    def share(self) -> Share:
        return Share(self.holding.storage_bytes, self.holding.is_on)

    def is_over(self, now: datetime) -> bool:
        return self.over_at is not None and self.over_at <= now


@dataclass(frozen=True, slots=True)
class Switch:
    """Of an Executor."""

    namespace: str
    name: str
    uid: str
    is_on: bool
    writer: str
    stopped_for: str | None
    # Whether a pass has seen it stand so.
    is_settled: bool

    @classmethod
    def read(cls, manifest: Manifest) -> Self:
        metadata = manifest["metadata"]
        return cls(
            metadata["namespace"],
            metadata["name"],
            metadata["uid"],
            manifest["spec"]["replicas"] == 1,
            managers.writer(manifest, "replicas"),
            metadata.get("annotations", {}).get(STOPPED_ANNOTATION),
            manifest.get("status", {}).get("observedGeneration") == metadata["generation"],
        )
