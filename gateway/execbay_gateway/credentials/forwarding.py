"""One request at a stand-in URL, from the check to the audit trail."""

import asyncio
import contextlib
import logging
import time
from collections import Counter
from collections.abc import AsyncIterable, Iterator
from dataclasses import dataclass

import aiohttp
from aiohttp import web
from yarl import URL

from execbay_gateway.credentials import headers, replacing, rules
from execbay_gateway.credentials.admission import Admission, Caller, Permit
from execbay_gateway.credentials.headers import Links
from execbay_gateway.credentials.refusal import NotSentError, RefusalError
from execbay_gateway.credentials.tunnels import Tunnels
from execbay_gateway.credentials.uses import Uses
from execbay_kube import logs

REQUESTS_OF_ONE, REQUESTS_OF_ALL = 64, 512

# `setup` may call before the watches have told of its pod, or of a new credential.
_WATCH_SECONDS = 1
_DECODED = ("", "identity", "gzip", "deflate")
_STRANGER = (
    "This is no stand-in URL of the workspace that is calling. Take it from the credential's variable."
)

log = logging.getLogger(__name__)


@dataclass
class _Exchange:
    request: web.BaseRequest
    caller: Caller
    # The stand-in URL's own path, and what follows it.
    prefix: str
    path: str
    query: str
    holders: str | None = None
    # Set once its head is on the way, after which a failure can't be put in words.
    response: web.StreamResponse | None = None


class Forwarder:
    def __init__(self, admission: Admission, uses: Uses, tunnels: Tunnels) -> None:
        self._admission = admission
        self._uses = uses
        self._tunnels = tunnels
        self._open: Counter[str] = Counter()

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if (exchange := await self._identify(request)) is None:
            logs.audit("secret.use", None, "", "stranger", address=request.remote)
            return _refusing(RefusalError(403, "stranger", _STRANGER))
        result = "interrupted"
        try:
            with self._counted(exchange.caller):
                response = await self._forward(exchange)
            result = "ok"
            return response
        except ConnectionError:
            return _failing(exchange, RefusalError(400, result, "The request was cut short."))
        except RefusalError as refusal:
            result = refusal.code
            return _failing(exchange, refusal)
        except Exception as error:
            # Only its kind is logged: the rest may quote a header.
            log.error("A request of %s failed: %s", exchange.caller.place, type(error).__name__)
            result = "not_forwarded"
            return _failing(exchange, RefusalError(502, result, "The gateway could not pass this on."))
        finally:
            _audit(exchange, result)

    async def _identify(self, request: web.BaseRequest) -> _Exchange | None:
        # Neither Host nor a whole URL in the request line is ever read for where to go.
        target, _, query = request.raw_path.partition("?")
        parts = target.split("/", 5)
        if parts[0] or len(parts) < 5:
            return None
        deadline, prefix = time.monotonic() + _WATCH_SECONDS, "/".join(parts[:5])
        while True:
            caller = self._admission.identify(*parts[1:5])
            if caller and self._admission.is_at(caller, request.remote):
                return _Exchange(request, caller, prefix, target.removeprefix(prefix), query)
            if time.monotonic() > deadline:
                return None
            await asyncio.sleep(0.1)

    @contextlib.contextmanager
    def _counted(self, caller: Caller) -> Iterator[None]:
        place = caller.place
        if self._open[place] >= REQUESTS_OF_ONE:
            message = f"A workspace may have {REQUESTS_OF_ONE} requests with credentials open at once."
            raise RefusalError(429, "too_many_requests", message)
        if self._open.total() >= REQUESTS_OF_ALL:
            raise RefusalError(503, "unavailable", f"The gateway has {REQUESTS_OF_ALL} requests open.")
        self._open[place] += 1
        try:
            yield
        finally:
            self._open[place] -= 1
            if not self._open[place]:
                del self._open[place]

    async def _forward(self, exchange: _Exchange) -> web.StreamResponse:
        request, caller = exchange.request, exchange.caller
        permit = self._admission.permit(caller)
        rules.check(caller.credential, request.method, exchange.path, exchange.query, request.headers)
        if request.headers.get("Upgrade", "").lower() == "websocket":
            raise RefusalError(501, "not_carried", "A credential does not carry WebSockets.")
        body = _body_of(exchange)
        taken = await self._uses.take(caller.workspace, permit.grants)
        exchange.holders = ", ".join(sorted({each.holder for each in taken.values()})) or None
        try:
            return await self._send(exchange, permit, body)
        except NotSentError:
            await asyncio.shield(self._uses.give_back(caller.workspace, taken))
            raise

    async def _send(
        self, exchange: _Exchange, permit: Permit, body: AsyncIterable[bytes] | None
    ) -> web.StreamResponse:
        request, caller = exchange.request, exchange.caller
        real = str(URL(caller.credential.url)).rstrip("/")
        url = URL(f"{real}{exchange.path}{'?' * bool(exchange.query)}{exchange.query}", encoded=True)
        sent = headers.for_server(request.headers, headers.secret_headers(caller.credential, permit.values))
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        async with self._tunnels.request(caller, permit, request.method, url, sent, body) as reply:
            forms = replacing.forms_of(frozenset(permit.values.values()))
            return await _relay(
                exchange, reply, forms, Links(real, f"http://{request.headers.get('Host')}{exchange.prefix}")
            )


def _body_of(exchange: _Exchange) -> AsyncIterable[bytes] | None:
    request = exchange.request
    if not request.body_exists:
        return None
    content_type = ",".join(request.headers.getall("Content-Type", ()))
    if not rules.may_hide_a_method(exchange.caller.credential, request.method, content_type):
        return request.content.iter_any()
    if "Content-Encoding" in request.headers:
        raise RefusalError(
            400, "override_refused", "A form can't be compressed where a credential has rules."
        )
    return rules.without_override(request.content.iter_any())


async def _relay(
    exchange: _Exchange, reply: aiohttp.ClientResponse, forms: tuple[bytes, ...], links: Links
) -> web.StreamResponse:
    credential, content = exchange.caller.credential, reply.content
    encoding = ",".join(reply.headers.getall("Content-Encoding", ())).lower()
    if encoding not in _DECODED:
        raise RefusalError(
            502, "bad_reply", f"{credential.host} compressed its reply in a way that hides it."
        )
    passed = headers.for_workspace(reply.headers, forms, links, reply.url)
    steps: list[replacing.Masking | replacing.Rewriting] = [replacing.Masking(forms)]
    if credential.rewrite_links and reply.content_type.endswith(("html", "json")):
        steps.append(links.in_bodies())
    if encoding or len(steps) > 1:
        passed.popall("Content-Length", None)

    def changed(piece: bytes) -> bytes:
        for step in steps:
            piece = step.feed(piece, content.at_eof())
        return piece

    first = changed(content.read_nowait())
    # A reply that is here whole leaves in one write, with its head.
    is_whole = content.at_eof() and bool(first)
    response = exchange.response = (
        web.Response(status=reply.status, headers=passed, body=first)
        if is_whole
        else web.StreamResponse(status=reply.status, headers=passed)
    )
    await response.prepare(exchange.request)
    if not is_whole:
        await response.write(first)
        while piece := await content.readany():
            await response.write(changed(piece))
        # What the steps still hold.
        await response.write(changed(b""))
    await response.write_eof()
    return response


def _refusing(refusal: RefusalError) -> web.Response:
    # git shows a body only if it is plain text.
    headers = {"Execbay-Refused": refusal.code}
    return web.Response(status=refusal.status, text=f"execbay: {refusal.message}\n", headers=headers)


def _failing(exchange: _Exchange, refusal: RefusalError) -> web.StreamResponse:
    if exchange.response is None:
        return _refusing(refusal)
    # A reply that was cut short must not pass for a whole one.
    if transport := exchange.request.transport:
        transport.abort()
    return exchange.response


def _audit(exchange: _Exchange, result: str) -> None:
    """No path, as in Squid's log: it may hold a secret."""
    credential, response = exchange.caller.credential, exchange.response
    logs.audit(
        "secret.use",
        exchange.holders,
        exchange.caller.place,
        result,
        refs=credential.refs,
        credential=credential.name,
        host=credential.host,
        method=exchange.request.method[:16],
        status=None if response is None else response.status,
    )
