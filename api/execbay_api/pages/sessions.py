"""Signing in to a workspace's own pages with one of its passwords, and out of any page."""

import contextlib
from collections.abc import Iterator
from urllib.parse import parse_qs, urlencode, urlsplit

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from execbay_api.auth.caller import Caller
from execbay_api.auth.principal import unauthorized
from execbay_api.auth.sessions import Browser
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.pages.rendering import render
from execbay_api.web import cookie_jar
from execbay_api.web.base_url import addressed, base_path
from execbay_api.web.bodies import read_body
from execbay_api.web.failures import no_such_route
from execbay_api.web.sign_in import NOT_THEIRS, SignIn, client_of, session_miss
from execbay_crds import keys
from execbay_crds.meta import is_label
from execbay_crds.passwords import Role
from execbay_executor.protocol.limits import KIB
from execbay_kube import logs

HOMES: dict[Role, str] = {"agent": "/", "owner": "/console"}
SIGN_IN = "/console/sign-in"
_FORM_BYTES = 48 * KIB
# In a page's query, it asks for the password's form although the browser has a member's cookie.
_BY_PASSWORD = "sign-in=password"


async def signed_in(
    sign_in: SignIn, request: Request, role: Role, token: str | None = None, or_else: Role | None = None
) -> Caller | None:
    """Of two roles, one that the browser has a cookie for goes first, or a Viewer would be refused."""
    for each in sorted(
        dict.fromkeys([role, or_else or role]), key=lambda it: not sign_in.jar.get(request, it)
    ):
        with _unless_ended():
            return await sign_in.by_cookie(request, each, token)
    return None


def page_token(request: Request, role: Role | None = None) -> str:
    return cookie_jar.page_token(request)


def to_sign_in(request: Request, path: str | None = None) -> Response:
    """Leads to the members' sign-in, and from there back to this page."""
    return RedirectResponse(members_sign_in(request, path), 303, {"Cache-Control": "no-store"})


def members_sign_in(request: Request, path: str | None = None) -> str:
    return f"{SIGN_IN}?{urlencode({'next': _address(request, path)})}"


def by_password(address: str) -> str:
    return f"{address}{'&' if '?' in address else '?'}{_BY_PASSWORD}"


def answer_to_a_member(request: Request, role: Role, path: str | None = None) -> Response | None:
    """In place of a password's form, for a member whose session did not open the workspace."""
    miss = session_miss(request)
    if miss is None or _BY_PASSWORD in _fields(request):
        return None
    if miss == "ended":
        return to_sign_in(request, path)
    error = ApiError(Code.WORKSPACE_NOT_FOUND, NOT_THEIRS)
    return render(request, "not_theirs.html", error, role=role, form=by_password(_address(request, path)))


def choose_workspace(request: Request, role: Role) -> Response:
    names = [request.query_params.get(field, "").strip().lower() for field in ("namespace", "name")]
    if all(map(is_label, names)):
        return RedirectResponse(f"/w/{'/'.join(names)}{HOMES[role]}", 303)
    error = (
        ApiError(Code.INVALID_REQUEST, "Names have only letters, digits and dashes.") if any(names) else None
    )
    return render(request, "choose.html", error, home=request.scope["path"])


def sign_in_page(request: Request, role: Role, error: ApiError | None = None) -> Response:
    path = HOMES[role] if request.method == "POST" else None
    return answer_to_a_member(request, role, path) or render(
        request,
        "sign_in.html",
        error,
        role=role,
        query=_query(request),
        has_ended=cookie_jar.COOKIES[role] in request.cookies,
        for_members=members_sign_in(request, path),
    )


async def read_form(request: Request) -> dict[str, str]:
    form = parse_qs((await read_body(request, _FORM_BYTES)).decode(errors="replace"))
    return {name: values[0] for name, values in form.items()}


def browser_of(request: Request) -> Browser:
    return Browser(client_of(request), request.headers.get("user-agent", ""))


def password_in(sign_in: SignIn, request: Request, form: dict[str, str]) -> str:
    """Refuses, with the real cause, what would otherwise look like a wrong password."""
    sign_in.require_own_page(request)
    origin = urlsplit(request.headers.get("origin", "").replace("[", "").replace("]", ""))
    # Browsers take loopback for secure.
    is_loopback = origin.netloc.startswith(("127.", "::1")) or "localhost" in origin.netloc
    if origin.scheme == "http" and sign_in.jar.is_secure(request) and not is_loopback:
        message = f"Over plain HTTP your browser would not keep the session. Open {sign_in.public_url}."
        raise ApiError(Code.FORBIDDEN, message)
    if not (password := form.get("password", "")):
        raise unauthorized("Type the password first.")
    if keys.workspace_of(password.strip()) or keys.account_of(password.strip()):
        raise unauthorized("That is an API key. This page takes a password.")
    return password


async def begin(sign_in: SignIn, request: Request, role: Role) -> Response:
    if addressed(request) is None:
        raise no_such_route()
    try:
        password = password_in(sign_in, request, await read_form(request))
        caller = sign_in.admit(request, await sign_in.by_password(request, role, password))
        cookie = await sign_in.cookies.issue(caller, browser_of(request))
    except ApiError as error:
        return sign_in_page(request, role, error)
    response = RedirectResponse(base_path(request) + HOMES[role] + _query(request), 303)
    sign_in.jar.put(request, response, role, cookie)
    return response


async def end(sign_in: SignIn, request: Request, role: Role) -> Response:
    """Ends a member's session too, which would open this page for the next person at this browser."""
    home, response = addressed(request), Response(status_code=204)
    own, session = sign_in.jar.get(request, role) if home else None, sign_in.jar.get(request, "session")
    sign_in.jar.require_any_token(request, [each for each in (own, session) if each])
    if home and own:
        with _unless_ended():
            holder = await sign_in.cookies.authenticate(home, role, own)
            await sign_in.cookies.end(holder, own)
            logs.audit("session.end", holder.name, "/".join(home), "ok")
        sign_in.jar.drop(request, response, role)
    if session:
        with _unless_ended():
            person = await sign_in.members.authenticate(session)
            await sign_in.members.sign_out(person)
            logs.audit("session.end", person.name, "", "ok")
        sign_in.jar.drop(request, response, "session")
    return response


@contextlib.contextmanager
def _unless_ended() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.code != Code.UNAUTHORIZED:
            raise


def _query(request: Request) -> str:
    """Carried through the form, so that signing in leads to the folder that was asked for."""
    query = "&".join(each for each in _fields(request) if each != _BY_PASSWORD)
    return f"?{query}" if query else ""


def _fields(request: Request) -> list[str]:
    query: str = request.scope["query_string"].decode("latin-1")
    return query.split("&")


def _address(request: Request, path: str | None) -> str:
    return f"{base_path(request)}{path or request.scope['path']}{_query(request)}"
