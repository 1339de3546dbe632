"""A volume claim, reduced to what the operator asks of it."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Self

from execbay_crds.meta import Manifest, Metadata, Model
from execbay_crds.snapshot import UNFILLED_LABEL
from execbay_kube.pods import Pod

_SCHEDULING = timedelta(seconds=4)


class Claim(Model):
    metadata: Metadata
    phase: str = "Bound"
    size: str
    storage_class: str | None = None
    # Nothing is behind it yet: no volume, and no snapshot to restore.
    empty: bool = False

    @property
    def is_going(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def is_unfilled(self) -> bool:
        """Whether it still waits for the snapshot that it starts from."""
        return UNFILLED_LABEL in self.metadata.labels

    @classmethod
    def within(cls, pod: Pod) -> Self:
        """An ephemeral pod is its own volume, and carries the marks that a claim would."""
        return cls(metadata=pod.metadata, size="0")

    @classmethod
    def read(cls, manifest: Manifest) -> Self:
        spec = manifest["spec"]
        return cls(
            metadata=manifest["metadata"],
            phase=manifest.get("status", {}).get("phase", "Pending"),
            size=spec["resources"]["requests"]["storage"],
            storage_class=spec.get("storageClassName"),
            empty=not any(spec.get(name) for name in ("volumeName", "dataSource", "dataSourceRef")),
        )


def is_overlooked(pod: Pod, claims: Iterable[Claim | None], now: datetime) -> bool:
    """The scheduler sometimes misses that a pod's claims were bound, and looks again five minutes later."""
    waits = pod.cause is not None and "unbound immediate" in pod.cause.message
    is_late = now - (pod.metadata.creation_timestamp or now) > _SCHEDULING
    return waits and is_late and all(claim and claim.phase == "Bound" for claim in claims)
