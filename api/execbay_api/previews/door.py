"""Takes every request for a host under the previews' domain, so that none reaches a route of the API."""

import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import parse_qs, quote, urlencode

from fastapi import Response
from fastapi.responses import RedirectResponse
from prometheus_client import Counter
from starlette.types import ASGIApp, Receive, Scope, Send

from execbay_api.auth.caller import Caller
from execbay_api.auth.principal import unauthorized
from execbay_api.auth.sessions import LIFETIME_SECONDS
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.ports.hosts import PreviewHosts
from execbay_api.features.ports.service import OpenPort, Ports, ended
from execbay_api.features.ports.visitors import ENTRANCE, Visitors
from execbay_api.previews import headers
from execbay_api.previews.notices import notice
from execbay_api.previews.proxy import Proxy, Visit
from execbay_api.previews.upstream import HEAD_BYTES
from execbay_api.web.sign_in import SignIn
from execbay_crds.workspace import base_url

# With this prefix, a browser lets no other host set or replace them.
_SESSION, _BROWSER = "__Host-execbay-preview", "__Host-execbay-browser"
_NONCE = re.compile("[0-9a-f]{32}")
_NONCE_SECONDS = 3600
# A link's host name is its secret, and a browser would tell it to every site that the page uses.
FOR_LINKS = [(b"referrer-policy", b"same-origin"), (b"x-robots-tag", b"noindex")]

# It gets the request's headers.
Admit = Callable[[dict[bytes, bytes]], Awaitable[Visit | Response]]

_REQUESTS = Counter("execbay_preview_requests", "Requests to previews: passed, or our error.", ["result"])


@dataclass(frozen=True)
class Previews:
    api: ASGIApp
    hosts: PreviewHosts
    ports: Ports
    visitors: Visitors
    proxy: Proxy
    sign_in: SignIn

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        host = dict(reversed(scope.get("headers", ()))).get(b"host", b"")
        if (label := self.hosts.label(host.decode("latin-1"))) is None:
            return await self.api(scope, receive, send)

        async def admit(fields: dict[bytes, bytes]) -> Visit | Response:
            if (named := self.hosts.id_and_token(label)) is None:
                raise ended()
            return await self._admit(await self.ports.redeem(*named), scope, fields)

        return await show(self.proxy, admit, scope, receive, send)

    async def _admit(self, port: OpenPort, scope: Scope, fields: dict[bytes, bytes]) -> Visit | Response:
        spec, origin = port.record.spec, self.ports.origin(port)
        is_foreign = headers.is_foreign(scope["method"], fields, origin.encode())
        # A browser sends this when a person opens or reloads a page, and never for a script.
        is_attended = fields.get(b"sec-fetch-user") == b"?1"
        find_visitor: Callable[[OpenPort], Caller | None] = _nobody
        if port.is_private:
            if key := visitors_key(fields, is_foreign):
                find_visitor = await self._by_key(port, key)
                is_attended |= b"sec-fetch-site" not in fields
            elif is_foreign:
                raise _from_elsewhere()
            elif scope["path"] == ENTRANCE:
                return self._enter(port, origin, scope)
            else:
                find_visitor = self._by_session(headers.cookie(scope["headers"], _SESSION.encode()))
        visitor = find_visitor(port)
        if port.is_private and visitor is None:
            return self._send_to_sign_in(port, scope, fields)
        self.visitors.record(port, visitor)

        def check() -> None:
            if find_visitor(self.ports.current(port)) is None and port.is_private:
                raise unauthorized("Your session has ended. Reload the page.")

        return Visit(
            caller=port.issuer,
            port=spec.port,
            names=headers.Names.of(origin, spec.port, spec.keep_host),
            may_wake=port.is_private and is_attended,
            is_attended=is_attended,
            with_cookies=not is_foreign,
            default_headers=[] if port.is_private else FOR_LINKS,
            check=check,
        )

    async def _by_key(self, port: OpenPort, key: str) -> Callable[[OpenPort], Caller]:
        principal = await self.sign_in.keys.authenticate(key)
        visitor = self.sign_in.authorizer.authorize(principal, port.issuer.workspace_ref)
        return lambda now: self.visitors.admit(visitor if now is port else visitor.current())

    def _by_session(self, session: str) -> Callable[[OpenPort], Caller | None]:
        return lambda now: self.visitors.in_session(now, session)

    def _send_to_sign_in(self, port: OpenPort, scope: Scope, fields: dict[bytes, bytes]) -> Response:
        """No password is ever typed on this origin, where the application's service worker could read it."""
        if not headers.is_page_load(scope["method"], fields):
            raise unauthorized(
                "Send the workspace's key as `Authorization: Bearer <key>` or in X-Execbay-Key. "
                "A browser can sign in when it opens this URL in a tab of its own, over HTTPS."
            )
        nonce = headers.cookie(scope["headers"], _BROWSER.encode())
        nonce = nonce if _NONCE.fullmatch(nonce) else secrets.token_hex(16)
        wanted = scope["raw_path"] + (b"?" + scope["query_string"] if scope["query_string"] else b"")
        page = f"{base_url(self.sign_in.public_url, *port.issuer.workspace_ref)}/api/browser/ports/{port.id}"
        return _redirect(
            f"{page}?{urlencode({'browser': nonce, 'to': wanted})}", _BROWSER, nonce, _NONCE_SECONDS
        )

    def _enter(self, port: OpenPort, origin: str, scope: Scope) -> Response:
        query = parse_qs(scope["query_string"].decode("latin-1"))
        ticket, wanted = (query.get(name, [""])[0] for name in ("ticket", "to"))
        nonce = headers.cookie(scope["headers"], _BROWSER.encode())
        if not (session := nonce and self.visitors.session(port, ticket, nonce)):
            raise unauthorized(
                "The sign-in took too long, or this browser keeps no cookies. Open the URL again."
            )
        path = quote(wanted.removeprefix("/"), safe="%/?:=&@[]!$'()*+,;")
        return _redirect(f"{origin}/{path}", _SESSION, session, LIFETIME_SECONDS)


async def show(proxy: Proxy, admit: Admit, scope: Scope, receive: Receive, send: Send) -> None:
    fields = dict(scope["headers"])
    try:
        _require_small_head(scope)
        if isinstance(outcome := await admit(fields), Visit):
            await proxy.serve(outcome, scope, receive, send)
            return _REQUESTS.labels("passed").inc()
    except ApiError as error:
        _REQUESTS.labels(error.code).inc()
        outcome = notice(error, fields.get(b"accept", b""))
    return await outcome(scope, receive, send)


def visitors_key(fields: dict[bytes, bytes], is_foreign: bool) -> str | None:
    if given := fields.get(headers.KEY_HEADER, b"").decode("latin-1"):
        return given
    key = headers.key_in(fields.get(b"authorization", b""))
    # A browser repeats a key that it was once given for Basic, whoever asks.
    if key and is_foreign and fields[b"authorization"].lower().startswith(b"basic"):
        raise _from_elsewhere()
    return key


def _nobody(_: OpenPort) -> None:
    return None


def _from_elsewhere() -> ApiError:
    return ApiError(Code.FORBIDDEN, "That request came from a page of another origin.")


def _require_small_head(scope: Scope) -> None:
    size = len(scope["raw_path"]) + len(scope["query_string"])
    if size + sum(len(name) + len(value) for name, value in scope["headers"]) > HEAD_BYTES:
        message = f"A request's path and headers may have {HEAD_BYTES // 1024} KiB together."
        raise ApiError(Code.HEADERS_TOO_LARGE, message)


def _redirect(url: str, cookie: str, value: str, seconds: int) -> Response:
    response = RedirectResponse(url, 303, {"Cache-Control": "no-store"})
    response.set_cookie(cookie, value, seconds, secure=True, httponly=True, samesite="lax")
    return response
