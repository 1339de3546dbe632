from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from execbay_api.features.snapshots.models import (
    WAIT_SECONDS,
    Restored,
    Snapshot,
    SnapshotList,
    SnapshotRequest,
)
from execbay_api.features.snapshots.restores import Restores
from execbay_api.features.snapshots.service import Snapshots
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.idempotency import IdempotencyKey
from execbay_api.web.sign_in import SignIn
from execbay_api.web.waiting import should_end

_UNFINISHED = {"model": Snapshot, "description": "The wait has ended, and the snapshot is not ready yet"}


def router(sign_in: SignIn, snapshots: Snapshots, restores: Restores) -> APIRouter:
    routes = guarded_router(sign_in.agent, "Snapshots")

    @routes.post("/v1/snapshots", summary="Take a snapshot", status_code=201, responses={202: _UNFINISHED})
    async def take_snapshot(
        request: Request,
        response: Response,
        body: SnapshotRequest | None = None,
        idempotency_key: IdempotencyKey = None,
    ) -> Snapshot:
        """Of /workspace, /root and the changes to the system. Commands are paused for the capture."""
        body = body or SnapshotRequest()
        snapshot = await snapshots.take(
            caller_of(request), body, lambda: should_end(request), idempotency_key
        )
        response.status_code = 202 if body.wait and snapshot.state != "ready" else 201
        return snapshot

    @routes.get("/v1/snapshots", summary="List the snapshots")
    async def list_snapshots(request: Request) -> SnapshotList:
        return snapshots.list_own(caller_of(request))

    @routes.get("/v1/snapshots/{name}", summary="Read a snapshot's state")
    async def read_snapshot(
        request: Request,
        name: str,
        wait: Annotated[
            float, Query(ge=0, le=WAIT_SECONDS, description="Seconds to wait until it is ready.")
        ] = 0,
    ) -> Snapshot:
        return await snapshots.read(caller_of(request), name, wait, lambda: should_end(request))

    @routes.delete("/v1/snapshots/{name}", summary="Delete a snapshot")
    async def delete_snapshot(request: Request, name: str) -> Snapshot:
        return await snapshots.delete(caller_of(request), name)

    @routes.post("/v1/snapshots/{name}/restore", summary="Take the workspace back to a snapshot")
    async def restore_snapshot(
        request: Request, name: str, idempotency_key: IdempotencyKey = None
    ) -> Restored:
        """All or nothing. Running commands end, and what was changed since the snapshot is gone."""
        return await restores.restore(caller_of(request), name, lambda: should_end(request), idempotency_key)

    return routes
