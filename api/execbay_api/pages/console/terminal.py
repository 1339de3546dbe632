"""The console's terminal. Only a POST opens a shell, so neither a link nor a reconnection starts anything."""

import asyncio
import contextlib
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.fields import RequestBody
from execbay_api.features.commands.models import Size
from execbay_api.features.terminals import Terminals
from execbay_api.pages.console.frame import Frame
from execbay_api.pages.console.terminal_socket import TerminalSocket
from execbay_api.web.guard import caller_of, guarded_router, owner_router
from execbay_api.web.waiting import should_end

_LIST_SECONDS = 2


class _Window(RequestBody):
    cols: Size = 80
    rows: Size = 24


def routers(frame: Frame, terminals: Terminals) -> list[APIRouter]:
    sign_in = frame.sign_in
    routes = APIRouter(prefix="/console", include_in_schema=False)
    actions, sockets = owner_router(sign_in, prefix="/console"), guarded_router(sign_in.owner)

    async def values(caller: Caller) -> dict[str, Any]:
        with contextlib.suppress(ApiError, TimeoutError):
            async with asyncio.timeout(_LIST_SECONDS):
                return {"terminals": await terminals.list_own(caller)}
        return {"terminals": []}

    @routes.get("/terminal")
    async def show_terminal(request: Request) -> Response:
        page = await frame.show(request, "terminal", values)
        # xterm.js writes its colours and sizes into style elements. No script is allowed by this.
        policy = page.headers.get("content-security-policy", "")
        page.headers["content-security-policy"] = policy.replace("style-src", "style-src 'unsafe-inline'")
        return page

    @actions.post("/terminals", status_code=201)
    async def open_terminal(request: Request, body: _Window | None = None) -> dict[str, str]:
        window = body or _Window()
        opened = await terminals.open(
            caller_of(request), window.cols, window.rows, lambda: should_end(request)
        )
        return {"id": opened.id}

    @actions.post("/terminals/{name}/close", status_code=204)
    async def close_terminal(request: Request, name: str) -> None:
        await terminals.close(caller_of(request), name)

    @sockets.get("/console/terminals/{name}/socket")
    async def join_terminal(
        request: Request, name: str, offset: Annotated[int | None, Query(ge=0, lt=2**63)] = None
    ) -> Response:
        # Any page may open a WebSocket, with our cookies. Browsers always say whose page it is.
        if "origin" not in request.headers:
            raise ApiError(Code.FORBIDDEN, "Only the console's own page may join a terminal.")
        sign_in.require_own_page(request)
        caller_of(request).require("exec")
        return TerminalSocket(terminals, request, caller_of(request), name, offset)

    return [routes, actions, sockets]
