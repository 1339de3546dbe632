"""The console's page for snapshots, and for the workspaces that are made from them."""

from typing import Any

from fastapi import APIRouter, Request, Response

from execbay_api.auth.caller import AccountCaller, Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.snapshots.models import SnapshotRequest
from execbay_api.features.snapshots.restores import Restores
from execbay_api.features.snapshots.service import Snapshots
from execbay_api.features.workspaces.forks import Forks
from execbay_api.features.workspaces.models import FORKS, CreateRequest, ForkRequest
from execbay_api.pages.console.frame import Frame
from execbay_api.pages.forms import parsed
from execbay_api.web.guard import caller_of, owner_router
from execbay_api.web.waiting import should_end
from execbay_crds.snapshot import DESCRIPTION_CHARACTERS

_WRONG = {
    "description": f"Write at most {DESCRIPTION_CHARACTERS} characters.",
    "count": f"Give a number from 1 to {FORKS}.",
}


def routers(frame: Frame, snapshots: Snapshots, restores: Restores, forks: Forks) -> list[APIRouter]:
    routes = APIRouter(prefix="/console", include_in_schema=False)
    actions = owner_router(frame.sign_in, prefix="/console")

    async def values(caller: Caller) -> dict[str, Any]:
        return {
            "snapshots": snapshots.list_of(caller.workspace).snapshots,
            "are_on": snapshots.records.has_worker,
            "most_forks": FORKS,
            "most_characters": DESCRIPTION_CHARACTERS,
        }

    def member_of(request: Request) -> AccountCaller:
        if (principal := caller_of(request).principal).account is None:
            raise ApiError(Code.FORBIDDEN, "Only an Owner of the workspace's account may make workspaces.")
        return frame.sign_in.authorizer.authorize_account(principal)

    @routes.get("/snapshots")
    async def show_snapshots(request: Request) -> Response:
        return await frame.show(request, "snapshots", values, for_viewers=True)

    @actions.post("/snapshots", status_code=204)
    async def take_snapshot(request: Request, body: dict[str, Any]) -> None:
        wish = parsed(SnapshotRequest, {**body, "wait": 0}, _WRONG)
        await snapshots.take(caller_of(request), wish, lambda: should_end(request))

    @actions.post("/snapshots/{name}/restore", status_code=204)
    async def restore_snapshot(request: Request, name: str) -> None:
        await restores.restore(caller_of(request), name, lambda: should_end(request))

    @actions.post("/snapshots/{name}/delete", status_code=204)
    async def delete_snapshot(request: Request, name: str) -> None:
        await snapshots.delete(caller_of(request), name)

    @actions.post("/snapshots/{name}/fork")
    async def fork_snapshot(request: Request, name: str) -> dict[str, list[str]]:
        member, snapshot = member_of(request), await snapshots.find(caller_of(request), name)
        wish = CreateRequest(from_snapshot=snapshot.metadata.name, wait=0)
        return {"made": [(await forks.creation.create(member, wish, None, request.is_disconnected)).name]}

    @actions.post("/fork")
    async def fork(request: Request, body: dict[str, Any]) -> dict[str, list[str]]:
        member, name = member_of(request), caller_of(request).workspace_ref.name
        wish = parsed(ForkRequest, {**body, "wait": 0}, _WRONG)
        forked = await forks.fork(member, name, wish, None, request.is_disconnected)
        return {"made": [each.name for each in forked.workspaces]}

    return [routes, actions]
