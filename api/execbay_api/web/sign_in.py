"""Finds the credential in a request: a Bearer key, Basic in either form, or a browser's cookie."""

import base64
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import Request

from execbay_api.auth.authorizer import Authorizer
from execbay_api.auth.caller import AccountCaller, Caller
from execbay_api.auth.cookies import Cookies, csrf_token
from execbay_api.auth.keys import Keys
from execbay_api.auth.passwords import Passwords
from execbay_api.auth.principal import Principal, unauthorized
from execbay_api.auth.rate_limits import RateLimits
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.web import observing, refusals
from execbay_api.web.base_url import addressed
from execbay_crds import keys, signing
from execbay_crds.passwords import Role

COOKIES: dict[Role, str] = {"agent": "execbay_files", "owner": "execbay_console"}
CSRF_HEADER = "x-csrf-token"


@dataclass(frozen=True)
class SignIn:
    keys: Keys
    passwords: Passwords
    cookies: Cookies
    authorizer: Authorizer
    rate_limits: RateLimits
    public_url: str

    async def agent(self, request: Request) -> Caller:
        return await self._as_agent(request, await self._principal(request))

    async def account(self, request: Request) -> AccountCaller:
        return self._as_account(request, await self._principal(request))

    async def agent_or_account(self, request: Request) -> Caller | AccountCaller:
        """Under a workspace's base URL, an account's key is an agent like any other."""
        principal = await self._principal(request)
        if principal.account and not addressed(request):
            return self._as_account(request, principal)
        return await self._as_agent(request, principal)

    async def agent_or_browser(self, request: Request) -> Caller:
        """The file browser's cookie opens only the routes that ask this way."""
        # A browser adds Basic credentials that it remembers to a page's requests, also outdated ones.
        is_a_pages = not _authorization(request)[0] or CSRF_HEADER in request.headers
        if is_a_pages and COOKIES["agent"] in request.cookies:
            return self.by_cookie(request, "agent")
        return await self.agent(request)

    async def owner(self, request: Request) -> Caller:
        """The console's cookie, or Basic with the owner password. Nothing that an agent holds counts."""
        scheme, credential = _authorization(request)
        user, password = _basic(credential) if scheme == "basic" else ("", "")
        if user == "owner" and addressed(request):
            if request.method not in ("GET", "HEAD"):
                self.require_own_page(request)
            return self.admit(request, await self.by_password(request, "owner", password))
        if scheme and COOKIES["owner"] not in request.cookies:
            raise ApiError(Code.FORBIDDEN, "Only the workspace's owner may do this, with the owner password.")
        return self.by_cookie(request, "owner")

    def by_cookie(self, request: Request, role: Role) -> Caller:
        home, cookie = addressed(request), request.cookies.get(COOKIES[role])
        if home is None or cookie is None:
            raise unauthorized("Sign in first.")
        principal = self.cookies.authenticate(home, role, cookie)
        given = request.headers.get(CSRF_HEADER, "")
        if request.method not in ("GET", "HEAD") and not signing.same(csrf_token(cookie), given):
            raise ApiError(Code.FORBIDDEN, "The page's CSRF token is missing or outdated. Reload the page.")
        return self.admit(request, principal)

    async def by_password(self, request: Request, role: Role, password: str) -> Principal:
        if (home := addressed(request)) is None:
            raise unauthorized("A password works under its workspace's base URL, /w/<namespace>/<name>.")
        return await self.passwords.authenticate(home, role, password, _client_of(request))

    def admit(self, request: Request, principal: Principal) -> Caller:
        """The limits are the principal's, however many workspaces it reaches."""
        caller = self.authorizer.authorize(principal, addressed(request))
        self._count(request, principal, caller.workspace_ref)
        return caller

    def require_own_page(self, request: Request) -> None:
        """Where there is no session to take a CSRF token from, the browser's own word decides."""
        site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
        public = urlsplit(self.public_url).netloc
        ours = origin is None or origin.partition("://")[2] in (request.headers.get("host"), public)
        if not (site == "same-origin" if site else ours):
            raise ApiError(Code.FORBIDDEN, "That request came from a page of another site.")

    async def _principal(self, request: Request) -> Principal:
        scheme, credential = _authorization(request)
        if scheme == "bearer":
            return await self.keys.authenticate(credential)
        if scheme == "basic":
            return await self._from_basic(request, credential)
        raise unauthorized(
            "Send `Authorization: Bearer <key>`, or Basic as the user agent with the workspace password."
        )

    async def _as_agent(self, request: Request, principal: Principal) -> Caller:
        if principal.account:
            # Also a call for a workspace that is not there, which costs a read.
            self._count(request, principal, None)
            await self.authorizer.catch_up(principal, addressed(request))
        return self.admit(request, principal)

    def _as_account(self, request: Request, principal: Principal) -> AccountCaller:
        self._count(request, principal, principal.home)
        return self.authorizer.authorize_account(principal)

    def _count(self, request: Request, principal: Principal, workspace_ref: WorkspaceRef | None) -> None:
        refusals.name_caller(request, principal.name, workspace_ref)
        observing.count_call(request, self.rate_limits, principal.identity)

    async def _from_basic(self, request: Request, credential: str) -> Principal:
        user, password = _basic(credential)
        if keys.workspace_of(password) or keys.account_of(password):
            return await self.keys.authenticate(password)
        if user != "agent":
            raise unauthorized("The workspace password goes with the user agent; an API key, with any user.")
        return await self.by_password(request, "agent", password)


def refuse_foreign_form(request: Request) -> None:
    """A browser adds Basic credentials that it remembers to any page's form, a preview's too."""
    is_foreign = request.headers.get("sec-fetch-site") in ("same-site", "cross-site")
    if is_foreign and request.method == "POST" and _authorization(request)[0] == "basic":
        raise ApiError(Code.FORBIDDEN, "That request came from a page of another site.")


def challenge(request: Request) -> str:
    """Basic makes a browser prompt, which a page's own requests must not cause."""
    if _authorization(request)[0] == "bearer" or CSRF_HEADER in request.headers:
        return 'Bearer realm="execbay"'
    return f'Basic realm="{"/".join(addressed(request) or ["execbay"])}", charset="UTF-8"'


def _client_of(request: Request) -> str:
    """One IPv6 customer holds a whole /64."""
    host = request.client.host if request.client else ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return "unknown"
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.ip_network((address, 64), strict=False))
    return host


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
