"""What a pod has beyond its sizes, as the replies about a workspace or a template tell it."""

from typing import Annotated, Any, Literal

from execbay_api.core.fields import Lowered, ReplyBody
from execbay_crds.workspace import Blueprint, StorageKind


class Mounted(ReplyBody):
    path: str
    read_only: bool


class Equipment(ReplyBody):
    storage_kind: Annotated[Literal["persistent", "ephemeral"], Lowered]
    """With `ephemeral`, all files go at a stop or a restart, also those in /workspace and /root."""
    mounts: list[Mounted]
    """Shared folders that commands see. No snapshot holds them."""
    extended_resources: dict[str, int]
    """Devices, such as `{"nvidia.com/gpu": 1}`."""


def equipment_of(spec: Blueprint, kind_in_force: StorageKind | None = None) -> dict[str, Any]:
    return {
        "storage_kind": kind_in_force or spec.storage.kind,
        "mounts": [Mounted(path=each.path, read_only=each.read_only) for each in spec.mounts or []],
        "extended_resources": spec.resources.limits.extended,
    }
