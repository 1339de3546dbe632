from fastapi import APIRouter, Request, Response

from execbay_api.features.links.service import Links
from execbay_api.features.owner import OwnerActions
from execbay_api.features.ports.service import Ports
from execbay_api.pages import sessions
from execbay_api.pages.console.overview import Overview
from execbay_api.pages.console.pages import owner_page
from execbay_api.web.guard import caller_of, owner_router
from execbay_api.web.sign_in import SignIn


def routers(
    sign_in: SignIn, overview: Overview, owner: OwnerActions, links: Links, ports: Ports
) -> list[APIRouter]:
    routes = APIRouter(prefix="/console", include_in_schema=False)
    actions = owner_router(sign_in, prefix="/console")

    @routes.get("")
    @routes.get("/")
    async def show_console(request: Request) -> Response:
        return await owner_page(sign_in, request, "console.html", overview.of)

    @routes.post("/sign-in")
    async def begin_session(request: Request) -> Response:
        return await sessions.begin(sign_in, request, "owner")

    @routes.post("/sign-out")
    async def end_session(request: Request) -> Response:
        return sessions.end(sign_in, request, "owner")

    @actions.post("/start", status_code=204)
    async def start(request: Request) -> None:
        await owner.start(caller_of(request))

    @actions.post("/stop", status_code=204)
    async def stop(request: Request) -> None:
        await owner.stop(caller_of(request))

    @actions.post("/requests/{name}/approve", status_code=204)
    async def approve(request: Request, name: str) -> None:
        await owner.decide(caller_of(request), name, "Approved")

    @actions.post("/requests/{name}/deny", status_code=204)
    async def deny(request: Request, name: str) -> None:
        await owner.decide(caller_of(request), name, "Denied")

    @actions.post("/links/{name}/revoke")
    async def revoke_link(request: Request, name: str) -> Response:
        caller = caller_of(request)
        for link in links.alive(caller.workspace):
            if link.metadata.name == name:
                await links.delete(link)
        return Response(status_code=204)

    @actions.post("/ports/{name}/revoke", status_code=204)
    async def revoke_port(request: Request, name: str) -> None:
        for port in ports.alive(caller_of(request).workspace):
            if port.id == name:
                await ports.delete(port)

    return [routes, actions]
