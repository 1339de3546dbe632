"""Our cookies' names and attributes, and the tokens and checks that keep other sites from riding on them."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from fastapi import Response
from starlette.requests import HTTPConnection

from execbay_api.auth.cookies import csrf_token
from execbay_api.auth.sessions import LIFETIME_SECONDS
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.web.base_url import base_path
from execbay_crds import signing
from execbay_crds.passwords import Role

COOKIES: dict[Role, str] = {"agent": "execbay_files", "owner": "execbay_console"}
CSRF_HEADER = "x-csrf-token"

# A workspace's two, a member's session, and a sign-in that is under way at the identity provider.
Cookie = Role | Literal["session", "attempt"]

_TOKEN = "execbay.csrf"
# A member's cookie outlasts its session. It then opens nothing, but tells which sign-in to offer.
_MEMBERS_SECONDS = 30 * 86400


@dataclass(frozen=True)
class CookieJar:
    public_url: str

    def get(self, request: HTTPConnection, cookie: Cookie) -> str | None:
        return request.cookies.get(self._place(request, cookie)[0])

    def put(
        self,
        request: HTTPConnection,
        response: Response,
        cookie: Cookie,
        value: str,
        seconds: int | None = None,
    ) -> None:
        if seconds is None:
            seconds = _MEMBERS_SECONDS if cookie == "session" else LIFETIME_SECONDS
        name, path = self._place(request, cookie)
        secure = self.is_secure(request)
        response.set_cookie(name, value, seconds, path=path, secure=secure, httponly=True, samesite="lax")

    def drop(self, request: HTTPConnection, response: Response, cookie: Cookie) -> None:
        self.put(request, response, cookie, "", 0)

    def is_secure(self, request: HTTPConnection) -> bool:
        """A trusted proxy says how the browser came, also where publicURL is an address in the cluster."""
        return self.public_url.startswith("https:") or request.scope["scheme"] in ("https", "wss")

    def require_token(self, request: HTTPConnection, cookie: str, token: str | None) -> None:
        """`token` is a form's. A WebSocket can send none, and the browser says where it comes from."""
        request.scope[_TOKEN] = csrf_token(cookie)
        if is_upgrade(request):
            self.require_own_page(request)
        if changes(request):
            self.require_any_token(request, [cookie], token)

    def require_any_token(
        self, request: HTTPConnection, cookies: list[str], token: str | None = None
    ) -> None:
        given = token or request.headers.get(CSRF_HEADER, "")
        if cookies and not any(signing.same(csrf_token(each), given) for each in cookies):
            raise ApiError(Code.FORBIDDEN, "The page's CSRF token is missing or outdated. Reload the page.")

    def require_own_page(self, request: HTTPConnection) -> None:
        """Where there is no session to take a CSRF token from, the browser's own word decides."""
        site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
        public = urlsplit(self.public_url).netloc
        ours = origin is None or origin.partition("://")[2] in (request.headers.get("host"), public)
        if not (site == "same-origin" if site else ours):
            raise ApiError(Code.FORBIDDEN, "That request came from a page of another site.")

    def _place(self, request: HTTPConnection, cookie: Cookie) -> tuple[str, str]:
        if cookie == "agent" or cookie == "owner":
            return COOKIES[cookie], base_path(request)
        # With this prefix, no page on a neighbouring host, such as a preview, can plant one.
        return f"{'__Host-' * self.is_secure(request)}execbay_{cookie}", "/"


def page_token(request: HTTPConnection) -> str:
    """That of the cookie which let the request in."""
    token: str = request.scope.get(_TOKEN) or csrf_token("")
    return token


def is_upgrade(request: HTTPConnection) -> bool:
    return request.scope["type"] == "websocket" or "upgrade" in request.headers


def changes(request: HTTPConnection) -> bool:
    return request.scope.get("method", "GET") not in ("GET", "HEAD")
