from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from execbay_api.features.ports.models import Port, PortList, PortRequest
from execbay_api.features.ports.service import Ports
from execbay_api.features.ports.tunnels import Tunnels
from execbay_api.rest.forwarding import Forwarded
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.sign_in import SignIn


def router(sign_in: SignIn, ports: Ports, tunnels: Tunnels) -> APIRouter:
    routes = guarded_router(sign_in.agent, "Ports")

    @routes.post("/v1/ports", summary="Give a web server in the workspace a URL")
    async def open_port(request: Request, body: PortRequest) -> Port:
        return await ports.create(caller_of(request), body)

    @routes.get("/v1/ports", summary="List the open ports, and what is listening")
    async def list_ports(request: Request) -> PortList:
        return await ports.list_all(caller_of(request))

    @routes.delete("/v1/ports/{id}", summary="End a port's URL, and close its connections")
    async def revoke_port(request: Request, id: str) -> Port:
        return await ports.revoke(caller_of(request), id)

    # OpenAPI can't describe a WebSocket.
    @routes.get("/v1/forward/{port}", include_in_schema=False)
    async def forward_port(request: Request, port: Annotated[int, Path(ge=1, le=65535)]) -> Response:
        # A page of any site may open a WebSocket, and the browser adds a password that it remembers.
        sign_in.require_own_page(request)
        return Forwarded(tunnels, request, caller_of(request), port)

    return routes
