"""The console's first page, and its buttons."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import Field

from execbay_api.core.fields import NoNul, RequestBody
from execbay_api.features.people.workspace_keys import WorkspaceKeys
from execbay_api.features.suspension import Suspensions
from execbay_api.pages import snippets
from execbay_api.pages.console.overview import Overview
from execbay_api.web.guard import caller_of, owner_router
from execbay_crds.executor import SUSPENSION_REASON_LENGTH


class _Suspension(RequestBody):
    reason: Annotated[str, Field(max_length=SUSPENSION_REASON_LENGTH), NoNul] = ""


def routers(overview: Overview, suspensions: Suspensions, keys: WorkspaceKeys) -> list[APIRouter]:
    sign_in, owner = overview.frame.sign_in, overview.owner
    links, ports, ssh = overview.links, overview.ports, overview.ssh
    routes = APIRouter(prefix="/console", include_in_schema=False)
    actions = owner_router(sign_in, prefix="/console")

    @routes.get("")
    @routes.get("/")
    async def show_console(request: Request) -> Response:
        return await overview.frame.show(request, "overview", overview.of, for_viewers=True)

    @actions.post("/start", status_code=204)
    async def start(request: Request) -> None:
        await owner.start(caller_of(request))

    @actions.post("/stop", status_code=204)
    async def stop(request: Request) -> None:
        await owner.stop(caller_of(request))

    @actions.post("/suspend", status_code=204)
    async def suspend(request: Request, body: _Suspension | None = None) -> None:
        await suspensions.suspend(caller_of(request), body.reason if body else "")

    @actions.post("/resume", status_code=204)
    async def resume(request: Request) -> None:
        await suspensions.resume(caller_of(request))

    @actions.post("/requests/{name}/approve", status_code=204)
    async def approve(request: Request, name: str) -> None:
        await owner.decide(caller_of(request), name, "Approved")

    @actions.post("/requests/{name}/deny", status_code=204)
    async def deny(request: Request, name: str) -> None:
        await owner.decide(caller_of(request), name, "Denied")

    @actions.post("/keys/{name}/replace")
    async def replace_key(request: Request, name: str) -> snippets.Shown:
        made = await keys.replace(caller_of(request), name)
        return snippets.for_a_workspace(made.name, made.url, made.key)

    @actions.post("/links/{name}/revoke", status_code=204)
    async def revoke_link(request: Request, name: str) -> None:
        for link in links.alive(caller_of(request).workspace):
            if link.metadata.name == name:
                await links.delete(link)

    @actions.post("/ports/{name}/revoke", status_code=204)
    async def revoke_port(request: Request, name: str) -> None:
        for port in ports.alive(caller_of(request).workspace):
            if port.id == name:
                await ports.delete(port)

    @actions.post("/clients/{name}/revoke", status_code=204)
    async def revoke_client(request: Request, name: str) -> None:
        await overview.clients.revoke(caller_of(request), name)

    @actions.post("/sessions/{name}/end", status_code=204)
    async def end_ssh_session(request: Request, name: str) -> None:
        caller = caller_of(request)
        for session in ssh.alive(caller.workspace):
            if session.metadata.name == name:
                await ssh.delete(caller, session)

    return [routes, actions]
