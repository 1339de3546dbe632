"""The console's pages for commands, jobs and SSH sessions."""

from typing import Any

from fastapi import APIRouter, Request, Response

from execbay_api.auth.caller import Caller
from execbay_api.features.activity.models import Kind
from execbay_api.features.activity.service import Activities
from execbay_api.pages.console.frame import Frame
from execbay_api.web.guard import caller_of, owner_router

_SHOWN = 200


def routers(frame: Frame, activities: Activities) -> list[APIRouter]:
    routes = APIRouter(prefix="/console", include_in_schema=False)
    actions = owner_router(frame.sign_in, prefix="/console")

    async def show_list(request: Request, only_jobs: bool) -> Response:
        async def values(caller: Caller) -> dict[str, Any]:
            listing = await activities.list_all(caller)
            entries = [each for each in listing.entries if each.kind == "jobs" or not only_jobs]
            entries.sort(key=lambda each: each.is_over)
            return {"listing": listing, "entries": entries[:_SHOWN], "only_jobs": only_jobs}

        return await frame.show(request, "activity", values, for_viewers=True)

    async def show_one(request: Request, kind: Kind, name: str) -> Response:
        async def values(caller: Caller) -> dict[str, Any]:
            return {"kind": kind, "detail": await activities.read(caller, kind, name)}

        return await frame.show(request, "command", values)

    @routes.get("/activity")
    async def show_activity(request: Request) -> Response:
        return await show_list(request, only_jobs=False)

    @routes.get("/jobs")
    async def show_jobs(request: Request) -> Response:
        return await show_list(request, only_jobs=True)

    @routes.get("/commands/{name}")
    async def show_command(request: Request, name: str) -> Response:
        return await show_one(request, "commands", name)

    @routes.get("/jobs/{name}")
    async def show_job(request: Request, name: str) -> Response:
        return await show_one(request, "jobs", name)

    @routes.get("/ssh/{name}")
    async def show_ssh_session(request: Request, name: str) -> Response:
        return await show_one(request, "ssh", name)

    @actions.post("/activity/mount", status_code=204)
    async def mount_records(request: Request) -> None:
        await activities.mount_records(caller_of(request))

    return [routes, actions]
