"""The calls about the kept system and snapshots. `protocol/snapshots.py` has the bytes that follow them."""

from execbay_executor.protocol.requests import Call, omissible


class TakeSnapshot(Call):
    kind = "snapshot.take"

    # Of all its pieces as stored, the known ones included.
    max_bytes: int


class RestoreSnapshot(Call):
    kind = "snapshot.restore"

    # A repeat of the last restore that took effect changes nothing.
    id: str
    # What the system's changes were made on.
    image: str
    # Of the system's changes when unpacked, which the container's own disk must hold.
    max_system_bytes: int
    # Fills a new volume, once. The pod, unless it only serves files, must run `image`.
    is_seed: bool = omissible(default=False)


class DescribeSystem(Call):
    kind = "system.describe"

    # Saves what has changed first.
    save: bool = omissible(default=False)
    # As in `SystemSettings`, for a pod that only serves files and so gets no settings.
    reset: str | None = omissible(default=None)
