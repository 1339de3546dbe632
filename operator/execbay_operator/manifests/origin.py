from execbay_crds.meta import Manifest
from execbay_crds.snapshot import (
    ORIGIN_ANNOTATION,
    ORIGIN_UID_ANNOTATION,
    SYSTEM_ROOM_ANNOTATION,
    UNFILLED_LABEL,
    WorkspaceSnapshot,
)
from execbay_crds.system import SYSTEM_IMAGE_ANNOTATION
from execbay_crds.template import PodTemplate


def to_be_filled(claim: Manifest, snapshot: WorkspaceSnapshot | None, template: PodTemplate) -> Manifest:
    """A new claim, or an ephemeral pod, marked for the snapshot worker and held to the snapshot's image."""
    if snapshot is None:
        return claim
    metadata = claim["metadata"]
    notes = {
        ORIGIN_ANNOTATION: snapshot.metadata.name,
        ORIGIN_UID_ANNOTATION: snapshot.metadata.uid,
        SYSTEM_IMAGE_ANNOTATION: snapshot.status.image,
        SYSTEM_ROOM_ANNOTATION: template.resources.limits.ephemeral_storage,
    }
    marks = {
        "labels": metadata["labels"] | {UNFILLED_LABEL: "true"},
        "annotations": metadata["annotations"] | notes,
    }
    return {**claim, "metadata": metadata | marks}
