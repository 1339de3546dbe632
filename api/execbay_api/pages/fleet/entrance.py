"""`/console` outside a workspace's base URL."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from starlette.requests import HTTPConnection
from starlette.routing import Match
from starlette.types import Scope

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.pages import sessions
from execbay_api.pages.fleet.frame import home_of
from execbay_api.web.base_url import addressed
from execbay_api.web.sign_in import SignIn


class _AtTheRoot(APIRoute):
    """Under a base URL, the same path is that workspace's console."""

    def matches(self, scope: Scope) -> tuple[Match, Any]:
        return (Match.NONE, {}) if addressed(HTTPConnection(scope)) else super().matches(scope)


def router(sign_in: SignIn) -> APIRouter:
    routes = APIRouter(route_class=_AtTheRoot, include_in_schema=False)

    @routes.get("/console")
    @routes.get("/console/")
    async def enter_fleet(request: Request) -> Response:
        if {"namespace", "name"} & request.query_params.keys():
            return sessions.choose_workspace(request, "owner")
        try:
            person = await sign_in.person(request)
        except ApiError as error:
            if error.code != Code.UNAUTHORIZED:
                raise
            return sessions.to_sign_in(request)
        if not person.memberships:
            raise ApiError(Code.FORBIDDEN, f"No account has {person.label} as a member. Ask to be added.")
        return RedirectResponse(home_of(person.memberships[0].ref), 303)

    return routes
