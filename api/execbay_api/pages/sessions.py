"""Signing in to a page with a password, and out again."""

from urllib.parse import parse_qs

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from execbay_api.auth.caller import Caller
from execbay_api.auth.cookies import LIFETIME_SECONDS, csrf_token
from execbay_api.auth.principal import unauthorized
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.pages.rendering import render
from execbay_api.web.base_url import addressed, base_path
from execbay_api.web.bodies import read_body
from execbay_api.web.failures import no_such_route
from execbay_api.web.sign_in import COOKIES, SignIn
from execbay_crds import keys
from execbay_crds.meta import is_label
from execbay_crds.passwords import Role
from execbay_executor.protocol.limits import KIB

_HOMES: dict[Role, str] = {"agent": "/", "owner": "/console"}
_FORM_BYTES = 16 * KIB


def signed_in(sign_in: SignIn, request: Request, role: Role) -> Caller | None:
    try:
        return sign_in.by_cookie(request, role)
    except ApiError as error:
        if error.code != Code.UNAUTHORIZED:
            raise
        return None


def page_token(request: Request, role: Role) -> str:
    return csrf_token(request.cookies.get(COOKIES[role], ""))


def choose_workspace(request: Request, role: Role) -> Response:
    names = [request.query_params.get(field, "").strip().lower() for field in ("namespace", "name")]
    if all(map(is_label, names)):
        return RedirectResponse(f"/w/{'/'.join(names)}{_HOMES[role]}", 303)
    error = (
        ApiError(Code.INVALID_REQUEST, "Names have only letters, digits and dashes.") if any(names) else None
    )
    return render(request, "choose.html", error, home=_HOMES[role])


def sign_in_page(request: Request, role: Role, error: ApiError | None = None) -> Response:
    return render(request, "sign_in.html", error, role=role, query=_query(request))


async def read_form(request: Request) -> dict[str, str]:
    form = parse_qs((await read_body(request, _FORM_BYTES)).decode(errors="replace"))
    return {name: values[0] for name, values in form.items()}


async def begin(sign_in: SignIn, request: Request, role: Role) -> Response:
    if addressed(request) is None:
        raise no_such_route()
    try:
        sign_in.require_own_page(request)
        password = (await read_form(request)).get("password", "")
        if keys.workspace_of(password.strip()):
            raise unauthorized("That is an API key. This page takes a password.")
        caller = sign_in.admit(request, await sign_in.by_password(request, role, password))
        cookie = await sign_in.cookies.issue(caller)
    except ApiError as error:
        return sign_in_page(request, role, error)
    response = RedirectResponse(base_path(request) + _HOMES[role] + _query(request), 303)
    # A trusted proxy says how the browser came, also where publicURL is an address inside the cluster.
    secure = sign_in.public_url.startswith("https:") or request.scope["scheme"] == "https"
    response.set_cookie(
        COOKIES[role],
        cookie,
        LIFETIME_SECONDS,
        path=base_path(request),
        secure=secure,
        httponly=True,
        samesite="lax",
    )
    return response


def end(sign_in: SignIn, request: Request, role: Role) -> Response:
    signed_in(sign_in, request, role)
    response = Response(status_code=204)
    response.delete_cookie(COOKIES[role], path=base_path(request))
    return response


def _query(request: Request) -> str:
    """Carried through the form, so that signing in leads to the folder that was asked for."""
    query: str = request.scope["query_string"].decode("latin-1")
    return f"?{query}" if query else ""
