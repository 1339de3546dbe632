"""Finds the credential in a request: a Bearer key, Basic in either form, or a browser's cookie."""

import base64
import ipaddress
from dataclasses import dataclass
from typing import Literal

from fastapi import Request

from execbay_api.auth.admitted import Admitted
from execbay_api.auth.authorizer import Authorizer
from execbay_api.auth.caller import AccountCaller, Caller
from execbay_api.auth.cookies import Cookies
from execbay_api.auth.keys import Keys
from execbay_api.auth.members import Members, Person
from execbay_api.auth.passwords import Passwords
from execbay_api.auth.principal import Principal, unauthorized
from execbay_api.auth.rate_limits import RateLimits
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import AccountRef, WorkspaceRef
from execbay_api.web import observing, refusals
from execbay_api.web.base_url import addressed
from execbay_api.web.cookie_jar import CSRF_HEADER, CookieJar, changes, is_upgrade
from execbay_crds import keys
from execbay_crds.passwords import Role

# Why a member's session does not open a workspace. "not_theirs" is the same whether or not it exists.
SessionMiss = Literal["ended", "not_theirs"]
NOT_THEIRS = "None of your accounts has such a workspace."

_MISS = "execbay.session_miss"


@dataclass(frozen=True)
class SignIn:
    keys: Keys
    passwords: Passwords
    cookies: Cookies
    members: Members
    authorizer: Authorizer
    admitted: Admitted
    rate_limits: RateLimits
    public_url: str

    @property
    def jar(self) -> CookieJar:
        return CookieJar(self.public_url)

    async def agent(self, request: Request) -> Caller:
        scheme, key = _authorization(request)
        if scheme != "bearer":
            return await self._as_agent(request, await self._principal(request))
        if known := self.admitted.recall(entry := (keys.digest(key), addressed(request))):
            self._count(request, known.name, known.identity, known.workspace_ref)
            return known
        caller = await self._as_agent(request, await self.keys.authenticate(key))
        return self.admitted.remember(entry, caller.current)

    async def account(self, request: Request) -> AccountCaller:
        return self._as_account(request, await self._principal(request))

    async def agent_or_account(self, request: Request) -> Caller | AccountCaller:
        """Under a workspace's base URL, an account's key is an agent like any other."""
        principal = await self._principal(request)
        if principal.account and not addressed(request):
            return self._as_account(request, principal)
        return await self._as_agent(request, principal)

    async def agent_or_browser(self, request: Request) -> Caller:
        """A browser's cookie opens only the routes that ask this way."""
        # A browser adds Basic credentials that it remembers to a page's requests, also outdated ones.
        is_a_pages = not _authorization(request)[0] or CSRF_HEADER in request.headers
        if is_a_pages and self._has_cookie(request, "agent"):
            return await self.by_cookie(request, "agent")
        return await self.agent(request)

    async def owner(self, request: Request) -> Caller:
        """An owner's cookie, or Basic with the owner password. Nothing that an agent holds counts."""
        scheme, credential = _authorization(request)
        user, password = _basic(credential) if scheme == "basic" else ("", "")
        if user == "owner" and addressed(request):
            if changes(request) or is_upgrade(request):
                self.require_own_page(request)
            return self.admit(request, await self.by_password(request, "owner", password))
        if scheme and not self._has_cookie(request, "owner"):
            raise ApiError(Code.FORBIDDEN, "Only the workspace's owner may do this, with the owner password.")
        return await self.by_cookie(request, "owner")

    async def person(self, request: Request, token: str | None = None) -> Person:
        """Whoever has signed in to the fleet console. `token` is a form's CSRF token."""
        if (cookie := self.jar.get(request, "session")) is None:
            raise unauthorized("Sign in first.")
        person = await self.members.authenticate(cookie)
        self.jar.require_token(request, cookie, token)
        self._count(request, person.name, person.session, None)
        return person

    async def member(
        self, request: Request, account_ref: AccountRef, token: str | None = None
    ) -> AccountCaller:
        """A Viewer gets no further than reading, and a route that shows more must ask for an Owner itself."""
        principal = self.members.principal(await self.person(request, token), account_ref)
        if changes(request):
            principal.require_owner()
        return self.authorizer.authorize_account(principal)

    async def member_in(
        self, request: Request, workspace_ref: WorkspaceRef, token: str | None = None
    ) -> Caller:
        """As `member`, in whichever of the person's accounts has the workspace."""
        if (principal := await self._member_at(await self.person(request, token), workspace_ref)) is None:
            raise ApiError(Code.WORKSPACE_NOT_FOUND, NOT_THEIRS)
        if changes(request):
            principal.require_owner()
        refusals.name_caller(request, principal.name, workspace_ref)
        return self.authorizer.authorize(principal, workspace_ref)

    async def by_cookie(self, request: Request, role: Role, token: str | None = None) -> Caller:
        """At a workspace's own pages. An Owner's session goes first, since it says who the person is."""
        if (home := addressed(request)) is None:
            raise unauthorized("Sign in first.")
        cookie, session = self.jar.get(request, role), self.jar.get(request, "session")
        principal = None
        if session:
            try:
                principal = await self._member_at(await self.members.authenticate(session), home)
                request.scope[_MISS] = None if principal else "not_theirs"
            except ApiError as error:
                if error.code != Code.UNAUTHORIZED:
                    raise
                if cookie is None:
                    request.scope[_MISS] = "ended"
                    raise
        if session and principal and (principal.role == "Owner" or cookie is None):
            principal.require_owner()
            cookie = session
        elif cookie:
            principal = await self.cookies.authenticate(home, role, cookie)
        else:
            raise unauthorized("Sign in first.")
        self.jar.require_token(request, cookie, token)
        return self.admit(request, principal)

    async def by_password(self, request: Request, role: Role, password: str) -> Principal:
        if (home := addressed(request)) is None:
            raise unauthorized("A password works under its workspace's base URL, /w/<namespace>/<name>.")
        return await self.passwords.authenticate(home, role, password, client_of(request))

    def admit(self, request: Request, principal: Principal) -> Caller:
        """The limits are the principal's, however many workspaces it reaches."""
        caller = self.authorizer.authorize(principal, addressed(request))
        self._count(request, principal.name, principal.identity, caller.workspace_ref)
        return caller

    def require_own_page(self, request: Request) -> None:
        self.jar.require_own_page(request)

    def _has_cookie(self, request: Request, role: Role) -> bool:
        return bool(self.jar.get(request, role) or self.jar.get(request, "session"))

    async def _member_at(self, person: Person, workspace_ref: WorkspaceRef) -> Principal | None:
        account_ref = await self.members.account_with(person, workspace_ref)
        return self.members.principal(person, account_ref) if account_ref else None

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
            self._count(request, principal.name, principal.identity, None)
            await self.authorizer.catch_up(principal, addressed(request))
        return self.admit(request, principal)

    def _as_account(self, request: Request, principal: Principal) -> AccountCaller:
        self._count(request, principal.name, principal.identity, principal.home)
        return self.authorizer.authorize_account(principal)

    def _count(self, request: Request, name: str, identity: str, workspace_ref: WorkspaceRef | None) -> None:
        refusals.name_caller(request, name, workspace_ref)
        observing.count_call(request, self.rate_limits, identity)

    async def _from_basic(self, request: Request, credential: str) -> Principal:
        user, password = _basic(credential)
        if keys.workspace_of(password) or keys.account_of(password):
            return await self.keys.authenticate(password)
        if user != "agent":
            raise unauthorized("The workspace password goes with the user agent; an API key, with any user.")
        return await self.by_password(request, "agent", password)


def session_miss(request: Request) -> SessionMiss | None:
    """What `by_cookie` found, for the page that answers its refusal."""
    miss: SessionMiss | None = request.scope.get(_MISS)
    return miss


def refuse_foreign_form(request: Request) -> None:
    """A browser adds Basic credentials that it remembers to any page's form, a preview's too."""
    is_foreign = request.headers.get("sec-fetch-site") in ("same-site", "cross-site")
    if is_foreign and request.method == "POST" and _authorization(request)[0] == "basic":
        raise ApiError(Code.FORBIDDEN, "That request came from a page of another site.")


def challenge(request: Request) -> str:
    """Basic makes a browser prompt, which a page's own requests must not cause."""
    scheme = _authorization(request)[0]
    # Over plain HTTP a browser sends no Sec-Fetch-Site, and our cookie tells instead.
    is_a_browsers = "sec-fetch-site" in request.headers or any("execbay_" in each for each in request.cookies)
    if scheme == "bearer" or CSRF_HEADER in request.headers or is_a_browsers:
        return 'Bearer realm="execbay"'
    return f'Basic realm="{"/".join(addressed(request) or ["execbay"])}", charset="UTF-8"'


def client_of(request: Request) -> str:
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
