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
from execbay_api.features.workspaces.forks import Forks
from execbay_api.features.workspaces.models import Forked, ForkRequest
from execbay_api.web.guard import account_caller_of, any_caller_of, caller_of, guarded_router
from execbay_api.web.idempotency import IdempotencyKey
from execbay_api.web.sign_in import SignIn
from execbay_api.web.waiting import should_end

_UNFINISHED = {"model": Snapshot, "description": "The wait has ended, and the snapshot is not ready yet"}


def routers(sign_in: SignIn, snapshots: Snapshots, restores: Restores, forks: Forks) -> list[APIRouter]:
    return [_taking(sign_in, snapshots, restores), _keeping(sign_in, snapshots), _forking(sign_in, forks)]


def _taking(sign_in: SignIn, snapshots: Snapshots, restores: Restores) -> APIRouter:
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

    @routes.post("/v1/snapshots/{name}/restore", summary="Take the workspace back to a snapshot")
    async def restore_snapshot(
        request: Request, name: str, idempotency_key: IdempotencyKey = None
    ) -> Restored:
        """All or nothing. Running commands end, and what was changed since the snapshot is gone."""
        return await restores.restore(caller_of(request), name, lambda: should_end(request), idempotency_key)

    return routes


def _keeping(sign_in: SignIn, snapshots: Snapshots) -> APIRouter:
    routes = guarded_router(sign_in.agent_or_account, "Snapshots")

    @routes.get("/v1/snapshots", summary="List the snapshots")
    async def list_snapshots(request: Request) -> SnapshotList:
        """At `publicURL`, an account's key sees all of the account's."""
        return snapshots.list_own(any_caller_of(request))

    @routes.get("/v1/snapshots/{name}", summary="Read a snapshot's state")
    async def read_snapshot(
        request: Request,
        name: str,
        wait: Annotated[
            float, Query(ge=0, le=WAIT_SECONDS, description="Seconds to wait until it is ready.")
        ] = 0,
    ) -> Snapshot:
        return await snapshots.read(any_caller_of(request), name, wait, lambda: should_end(request))

    @routes.delete("/v1/snapshots/{name}", summary="Delete a snapshot")
    async def delete_snapshot(request: Request, name: str) -> Snapshot:
        return await snapshots.delete(any_caller_of(request), name)

    return routes


def _forking(sign_in: SignIn, forks: Forks) -> APIRouter:
    routes = guarded_router(sign_in.account, "Account")

    @routes.post("/v1/workspaces/{name}/fork", summary="Make copies of a workspace", status_code=201)
    async def fork_workspace(
        request: Request, name: str, body: ForkRequest | None = None, idempotency_key: IdempotencyKey = None
    ) -> Forked:
        """All of them or none. Each has the files and the system as they are now, and keys of its own."""
        caller = account_caller_of(request)
        return await forks.fork(caller, name, body or ForkRequest(), idempotency_key, request.is_disconnected)

    return routes
