from urllib.parse import quote

from execbay.aio.transport import AsyncTransport, new_idempotency_key
from execbay.errors import ConflictError, UsageError
from execbay.models import Restored, Snapshot
from execbay.pauses import async_pause

_WAIT_SECONDS = 60


class AsyncSnapshotList:
    """The snapshots that a key sees."""

    def __init__(self, transport: AsyncTransport) -> None:
        self._transport = transport

    async def list(self) -> list[Snapshot]:
        """The newest first."""
        return [Snapshot(**each) for each in (await self._transport.call("GET", "v1/snapshots"))["snapshots"]]

    async def get(self, name: str | Snapshot, *, wait: float = 0) -> Snapshot:
        return Snapshot(**await self._transport.call("GET", _route(name), params={"wait": wait}))

    async def delete(self, name: str | Snapshot) -> None:
        await self._transport.remove(_route(name))


class AsyncSnapshots(AsyncSnapshotList):
    async def create(
        self, description: str | None = None, *, expires_in: int | None = None, wait: bool = True
    ) -> Snapshot:
        """Saves /workspace, /root and the changes to the system. It returns once that is stored whole."""
        body = {"description": description, "expires_in": expires_in, "wait": _WAIT_SECONDS if wait else 0}
        reply = await self._transport.call("POST", "v1/snapshots", once=True, json=body)
        snapshot = Snapshot(**reply)
        while wait and snapshot.state in ("pending", "taking"):
            snapshot = await self.get(snapshot.name, wait=_WAIT_SECONDS)
        if wait and snapshot.state != "ready":
            raise ConflictError(409, "snapshot_failed", snapshot.message or snapshot.state)
        return snapshot

    async def restore(self, name: str | Snapshot) -> Restored:
        """Takes the workspace back, all or nothing. Commands end, and later changes are gone."""
        route, key = f"{_route(name)}/restore", new_idempotency_key()
        while True:
            try:
                return Restored(**await self._transport.call("POST", route, headers=key))
            except ConflictError as error:
                if error.code != "restore_in_progress":
                    raise
                await async_pause(error.retry_after)


def _route(snapshot: str | Snapshot) -> str:
    name = snapshot.name if isinstance(snapshot, Snapshot) else snapshot
    if not name.strip("."):
        raise UsageError(f"{name!r} is no snapshot's name.")
    return f"v1/snapshots/{quote(name, safe='')}"
