from typing import Any

from fastapi import APIRouter, Request, Response

from execbay_api.auth.caller import Caller
from execbay_api.core.errors import ApiError
from execbay_api.pages import sessions
from execbay_api.pages.console.overview import overview
from execbay_api.pages.console.pages import owner_page
from execbay_api.web.guard import OwnerRoute, caller_of
from execbay_api.web.state import services_of
from execbay_crds.access import Decision
from execbay_crds.meta import Manifest
from execbay_kube import owner
from execbay_kube.cache import Cache

router = APIRouter(prefix="/console", include_in_schema=False)
actions = APIRouter(prefix="/console", include_in_schema=False, route_class=OwnerRoute)


@router.get("")
@router.get("/")
async def show_console(request: Request) -> Response:
    return await owner_page(request, "console.html", lambda caller: overview(services_of(request), caller))


@router.post("/sign-in")
async def sign_in(request: Request) -> Response:
    return await sessions.sign_in(request, "owner")


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    return sessions.sign_out(request, "owner")


@actions.post("/start")
async def start(request: Request) -> Response:
    caller, directory = caller_of(request), services_of(request).directory
    changed = await owner.start(directory.cluster, directory.executor_state(caller.workspace))
    return await _once_seen(request, caller, directory.executors, changed)


@actions.post("/stop")
async def stop(request: Request) -> Response:
    caller, directory = caller_of(request), services_of(request).directory
    changed = await owner.stop(directory.cluster, directory.executor_state(caller.workspace))
    return await _once_seen(request, caller, directory.executors, changed)


@actions.post("/requests/{name}/approve")
async def approve(request: Request, name: str) -> Response:
    return await _decide(request, name, "Approved")


@actions.post("/requests/{name}/deny")
async def deny(request: Request, name: str) -> Response:
    return await _decide(request, name, "Denied")


@actions.post("/links/{name}/revoke")
async def revoke_link(request: Request, name: str) -> Response:
    caller, links = caller_of(request), services_of(request).links
    for link in links.alive(caller.workspace):
        if link.metadata.name == name:
            await links.delete(link)
    return Response(status_code=204)


async def _decide(request: Request, name: str, decision: Decision) -> Response:
    caller, directory = caller_of(request), services_of(request).directory
    await directory.catch_up(caller.workspace_ref, directory.requests)
    asked = directory.requests.get(caller.workspace_ref.namespace, name)
    if asked is None or asked.spec.workspace != caller.workspace_ref.name:
        raise ApiError("not_found", "This workspace has no such request.")
    changed = await owner.decide(
        directory.cluster, directory.executor_state(caller.workspace), asked, decision
    )
    return await _once_seen(request, caller, directory.requests, changed)


async def _once_seen(request: Request, caller: Caller, cache: Cache[Any], changed: Manifest) -> Response:
    await services_of(request).directory.await_write(caller.workspace_ref, cache, changed)
    return Response(status_code=204)
