from typing import Any

from fastapi import APIRouter, Request, Response

from execbay_api.auth.caller import Caller
from execbay_api.console.overview import overview
from execbay_api.console.pages import owner_page
from execbay_api.errors import ApiError
from execbay_api.pages import sessions
from execbay_api.web.sign_in import authenticate_owner
from execbay_api.web.state import services_of
from execbay_crds.access import Decision
from execbay_crds.meta import Manifest
from execbay_kube import owner
from execbay_kube.cache import Cache

router = APIRouter(prefix="/console", include_in_schema=False)

_WATCH_SECONDS = 2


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


@router.post("/start")
async def start(request: Request) -> Response:
    caller, directory = await authenticate_owner(request), services_of(request).directory
    changed = await owner.start(directory.cluster, directory.standing(caller.workspace))
    return await _once_seen(request, caller, directory.executors, changed)


@router.post("/stop")
async def stop(request: Request) -> Response:
    caller, directory = await authenticate_owner(request), services_of(request).directory
    changed = await owner.stop(directory.cluster, directory.standing(caller.workspace))
    return await _once_seen(request, caller, directory.executors, changed)


@router.post("/requests/{name}/approve")
async def approve(request: Request, name: str) -> Response:
    return await _decide(request, name, "Approved")


@router.post("/requests/{name}/deny")
async def deny(request: Request, name: str) -> Response:
    return await _decide(request, name, "Denied")


@router.post("/links/{name}/revoke")
async def revoke_link(request: Request, name: str) -> Response:
    caller, links = await authenticate_owner(request), services_of(request).links
    for link in links.alive(caller.workspace):
        if link.metadata.name == name:
            await links.delete(link)
    return Response(status_code=204)


async def _decide(request: Request, name: str, decision: Decision) -> Response:
    caller, directory = await authenticate_owner(request), services_of(request).directory
    await directory.catch_up(caller.address, directory.requests)
    asked = directory.requests.get(caller.address.namespace, name)
    if asked is None or asked.spec.workspace != caller.address.name:
        raise ApiError("not_found", "This workspace has no such request.")
    changed = await owner.decide(directory.cluster, directory.standing(caller.workspace), asked, decision)
    return await _once_seen(request, caller, directory.requests, changed)


async def _once_seen(request: Request, caller: Caller, cache: Cache[Any], changed: Manifest) -> Response:
    """So that the page which is loaded next shows the change."""
    await services_of(request).directory.until(
        caller.address, lambda: cache.has_reached(changed), _WATCH_SECONDS
    )
    return Response(status_code=204)
