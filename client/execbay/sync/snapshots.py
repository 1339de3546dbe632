# Written by hack/generate from execbay/aio. Do not edit.
from urllib.parse import quote

from execbay.errors import ConflictError, UsageError
from execbay.models import Restored, Snapshot
from execbay.pauses import pause
from execbay.sync.transport import Transport, new_idempotency_key

_WAIT_SECONDS = 60


class SnapshotList:
    """The snapshots that a key sees."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self) -> list[Snapshot]:
        """The newest first."""
        return [Snapshot(**each) for each in (self._transport.call("GET", "v1/snapshots"))["snapshots"]]

    def get(self, name: str | Snapshot, *, wait: float = 0) -> Snapshot:
        return Snapshot(**self._transport.call("GET", _route(name), params={"wait": wait}))

    def delete(self, name: str | Snapshot) -> None:
        self._transport.remove(_route(name))


class Snapshots(SnapshotList):
    def create(
        self, description: str | None = None, *, expires_in: int | None = None, wait: bool = True
    ) -> Snapshot:
        """Saves /workspace, /root and the changes to the system. It returns once that is stored whole."""
        body = {"description": description, "expires_in": expires_in, "wait": _WAIT_SECONDS if wait else 0}
        reply = self._transport.call("POST", "v1/snapshots", once=True, json=body)
        snapshot = Snapshot(**reply)
        while wait and snapshot.state in ("pending", "taking"):
            snapshot = self.get(snapshot.name, wait=_WAIT_SECONDS)
        if wait and snapshot.state != "ready":
            raise ConflictError(409, "snapshot_failed", snapshot.message or snapshot.state)
        return snapshot

    def restore(self, name: str | Snapshot) -> Restored:
        """Takes the workspace back, all or nothing. Commands end, and later changes are gone."""
        route, key = f"{_route(name)}/restore", new_idempotency_key()
        while True:
            try:
                return Restored(**self._transport.call("POST", route, headers=key))
            except ConflictError as error:
                if error.code != "restore_in_progress":
                    raise
                pause(error.retry_after)


def _route(snapshot: str | Snapshot) -> str:
    name = snapshot.name if isinstance(snapshot, Snapshot) else snapshot
    if not name.strip("."):
        raise UsageError(f"{name!r} is no snapshot's name.")
    return f"v1/snapshots/{quote(name, safe='')}"
