"""Finds the credential in a request: a Bearer key, Basic in either form, or a browser's cookie."""

import base64
import ipaddress
from urllib.parse import urlsplit

from fastapi import Request

from execbay_api.auth.caller import Caller, unauthorized
from execbay_api.auth.cookies import csrf_token
from execbay_api.core.errors import ApiError
from execbay_api.web import observing, refusals
from execbay_api.web.base_url import addressed
from execbay_api.web.state import services_of
from execbay_crds import keys, signing
from execbay_crds.passwords import Role

COOKIES: dict[Role, str] = {"agent": "execbay_files", "owner": "execbay_console"}
CSRF_HEADER = "x-csrf-token"


async def authenticate(request: Request, with_cookie: bool = False) -> Caller:
    caller = await _find_agent(request, with_cookie)
    refusals.name_caller(request, caller)
    observing.admit(request, caller.identity)
    return caller


async def _find_agent(request: Request, with_cookie: bool) -> Caller:
    scheme, credential = _authorization(request)
    # A browser adds Basic credentials that it remembers to a page's requests, also outdated ones.
    if with_cookie and COOKIES["agent"] in request.cookies and (not scheme or CSRF_HEADER in request.headers):
        return from_cookie(request, "agent")
    if scheme == "bearer":
        return await services_of(request).keys.authenticate(credential, addressed(request))
    if scheme == "basic":
        return await _from_basic(request, credential)
    raise unauthorized(
        "Send `Authorization: Bearer <key>`, or Basic as the user agent with the workspace password."
    )


async def authenticate_owner(request: Request) -> Caller:
    """The console's cookie, or Basic with the owner password. Nothing that an agent holds is looked at."""
    caller = await _find_owner(request)
    refusals.name_caller(request, caller)
    observing.admit(request, caller.identity)
    return caller


async def _find_owner(request: Request) -> Caller:
    scheme, credential = _authorization(request)
    user, password = _basic(credential) if scheme == "basic" else ("", "")
    if user == "owner" and (workspace_ref := addressed(request)):
        if request.method not in ("GET", "HEAD"):
            require_own_page(request)
        return await services_of(request).passwords.authenticate(
            workspace_ref, "owner", password, client_of(request)
        )
    if scheme and COOKIES["owner"] not in request.cookies:
        raise ApiError("forbidden", "Only the workspace's owner may do this, with the owner password.")
    return from_cookie(request, "owner")


def require_own_page(request: Request) -> None:
    """Where there is no session to take a CSRF token from, the browser's own word decides."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    public = urlsplit(services_of(request).settings.public_url).netloc
    ours = origin is None or origin.partition("://")[2] in (request.headers.get("host"), public)
    if not (site == "same-origin" if site else ours):
        raise ApiError("forbidden", "That request came from a page of another site.")


def from_cookie(request: Request, role: Role) -> Caller:
    workspace_ref, cookie = addressed(request), request.cookies.get(COOKIES[role])
    if workspace_ref is None or cookie is None:
        raise unauthorized("Sign in first.")
    caller = services_of(request).cookies.authenticate(workspace_ref, role, cookie)
    given = request.headers.get(CSRF_HEADER, "")
    if request.method not in ("GET", "HEAD") and not signing.same(csrf_token(cookie), given):
        raise ApiError("forbidden", "The page's CSRF token is missing or outdated. Reload the page.")
    return caller


def client_of(request: Request) -> str:
    """One IPv6 customer holds a whole /64."""
    host = request.client.host if request.client else ""
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return "unknown"
    if isinstance(ip, ipaddress.IPv6Address):
        return str(ip.ipv4_mapped or ipaddress.ip_network((ip, 64), strict=False))
    return host


def challenge(request: Request) -> str:
    """Basic makes a browser prompt, which a page's own requests must not cause."""
    if _authorization(request)[0] == "bearer" or CSRF_HEADER in request.headers:
        return 'Bearer realm="execbay"'
    workspace_ref = addressed(request)
    return f'Basic realm="{"/".join(workspace_ref) if workspace_ref else "execbay"}", charset="UTF-8"'


def _authorization(request: Request) -> tuple[str, str]:
    scheme, _, credential = request.headers.get("authorization", "").strip().partition(" ")
    return scheme.lower(), credential.strip()


def _basic(credential: str) -> tuple[str, str]:
    try:
        user, _, password = base64.b64decode(credential, validate=True).decode().partition(":")
    except ValueError:
        raise unauthorized("Basic credentials are user:password, as UTF-8 in Base64.") from None
    # Phones capitalise the first letter of a user name.
    return user.strip().lower(), password


async def _from_basic(request: Request, credential: str) -> Caller:
    user, password = _basic(credential)
    services, workspace_ref = services_of(request), addressed(request)
    if keys.workspace_of(password):
        return await services.keys.authenticate(password, workspace_ref)
    if user != "agent":
        raise unauthorized("The workspace password goes with the user agent; an API key, with any user.")
    if workspace_ref is None:
        raise unauthorized("A password works under its workspace's base URL, /w/<namespace>/<name>.")
    return await services.passwords.authenticate(workspace_ref, "agent", password, client_of(request))
