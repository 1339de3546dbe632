"""Where a browser signs in for a private preview: on our own origin, out of the application's reach."""

from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from execbay_api.auth.caller import Caller
from execbay_api.core.errors import ApiError
from execbay_api.features.ports.service import OpenPort, Ports, ended
from execbay_api.features.ports.visitors import ENTRANCE, Visitors
from execbay_api.pages import sessions
from execbay_api.pages.rendering import render
from execbay_api.web.base_url import addressed
from execbay_api.web.sign_in import SignIn
from execbay_crds import keys
from execbay_crds.passwords import Role

_PATH = "/api/browser/ports/{id}"


def router(sign_in: SignIn, ports: Ports, visitors: Visitors) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    async def find(request: Request, port_id: str) -> OpenPort:
        if (workspace_ref := addressed(request)) is None:
            raise ended()
        return await ports.of(workspace_ref, port_id)

    def lead_in(request: Request, port: OpenPort, visitor: Caller) -> Response:
        url, asked = f"{ports.origin(port)}/", request.query_params
        # Without it the visitor comes from the console, and the preview sends them back here with one.
        if port.is_private and (browser := asked.get("browser")):
            query = {"ticket": visitors.ticket(port, visitor, browser), "to": asked.get("to", "/")}
            url = f"{ports.origin(port)}{ENTRANCE}?{urlencode(query)}"
        else:
            visitors.admit(visitor)
        return RedirectResponse(url, 303, {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"})

    @routes.get(_PATH)
    async def open_preview(request: Request, id: str) -> Response:
        try:
            port = await find(request, id)
            visitor = await sessions.signed_in(sign_in, request, "owner", or_else="agent")
            if visitor is None:
                return sessions.answer_to_a_member(request, "agent") or _form(request)
            return lead_in(request, port, visitor)
        except ApiError as error:
            return _form(request, error)

    @routes.post(_PATH)
    async def sign_in_to_preview(request: Request, id: str) -> Response:
        try:
            sign_in.require_own_page(request)
            port, form = await find(request, id), await sessions.read_form(request)
            given = form.get("password", "")
            role: Role = "owner" if form.get("role") == "owner" else "agent"
            if keys.workspace_of(given.strip()) or keys.account_of(given.strip()):
                principal = await sign_in.keys.authenticate(given.strip())
            else:
                principal = await sign_in.by_password(request, role, given)
            return lead_in(request, port, sign_in.admit(request, principal))
        except ApiError as error:
            return _form(request, error)

    return routes


def _form(request: Request, error: ApiError | None = None) -> Response:
    page = render(request, "preview_sign_in.html", error, for_members=sessions.members_sign_in(request))
    # A browser holds every redirect after a form to this rule, and the application's may lead anywhere.
    policy = page.headers["content-security-policy"]
    page.headers["content-security-policy"] = policy.replace("form-action 'self'; ", "")
    return page
