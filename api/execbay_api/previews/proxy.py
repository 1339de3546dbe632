"""Carries one request to an application, and its reply back. It knows nothing of host names or sign-ins."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass

import h11
from starlette.types import Receive, Scope, Send

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.shutdown import shutting_down
from execbay_api.features.files.transfers import STALL_SECONDS
from execbay_api.features.ports.tunnels import Tunnels
from execbay_api.previews import headers
from execbay_api.previews.upstream import HEAD_BYTES, Pool, Upstream
from execbay_api.web.wire import wire_of
from execbay_executor.protocol.errors import StreamError
from execbay_executor.protocol.limits import FRAME_BYTES
from execbay_executor.system.tasks import first_of

_REPEATABLE = ("GET", "HEAD", "OPTIONS")
# A request that can't be repeated takes a kept connection only while no server would be closing it.
_SURELY_OPEN_SECONDS = 0.5
_PARTING_SECONDS = 5
_UPGRADE = [(b"connection", b"Upgrade"), (b"upgrade", b"websocket")]


@dataclass(frozen=True)
class Visit:
    """A request that has been let in."""

    caller: Caller
    port: int
    names: headers.Names
    may_wake: bool
    # Whether a person or a program meant it, as against a tab that was left open.
    is_attended: bool
    with_cookies: bool
    # Sent with the reply, unless the application has its own.
    default_headers: headers.Headers
    # It raises once the visit is no longer allowed.
    check: Callable[[], object]


class Proxy:
    def __init__(self, tunnels: Tunnels) -> None:
        self._tunnels = tunnels
        self._pool = Pool()

    async def serve(self, visit: Visit, scope: Scope, receive: Receive, send: Send) -> None:
        """It raises ApiError while nothing has been sent. After that, a failure cuts the connection."""
        wire, refusals = wire_of(scope), list[ApiError]()
        exchange = _Exchange(self._tunnels, self._pool, visit, scope, receive, send)

        def cut(refusal: ApiError | None = None) -> None:
            refusals.extend([refusal] if refusal else [])
            if not limit.expired():
                limit.reschedule(0)

        if wire.is_lost:
            return
        try:
            async with asyncio.timeout(None) as limit:
                with (
                    self._tunnels.place(visit.caller, visit.port),
                    self._tunnels.watching(visit.caller, visit.check, cut),
                    wire.when_lost(cut),
                ):
                    await exchange.run()
        except (OSError, StreamError, h11.ProtocolError) as error:
            if exchange.has_replied or wire.is_lost:
                wire.abort()
            else:
                raise (refusals[0] if refusals else _bad_reply(visit.port, error)) from None


class _Exchange:
    def __init__(
        self, tunnels: Tunnels, pool: Pool, visit: Visit, scope: Scope, receive: Receive, send: Send
    ) -> None:
        self._tunnels, self._pool, self._visit = tunnels, pool, visit
        self._scope, self._receive, self._send = scope, receive, send
        self._wire = wire_of(scope)
        self._has_body = any(
            name == b"transfer-encoding" or (name == b"content-length" and value != b"0")
            for name, value in scope["headers"]
        )
        self.has_replied = False

    async def run(self) -> None:
        visit, request = self._visit, self._request()
        key = (visit.caller.workspace.metadata.uid, visit.port)
        is_repeatable = self._scope["method"] in _REPEATABLE and not self._has_body
        kept = self._pool.take(key) if is_repeatable else self._pool.take(key, _SURELY_OPEN_SECONDS)
        while True:
            upstream = kept or await self._dial()
            try:
                if visit.is_attended:
                    self._tunnels.attend(visit.caller)
                return await self._over(upstream, request)
            except (StreamError, h11.RemoteProtocolError):
                # The server may have closed a kept connection just as the request left.
                if not (kept and is_repeatable) or upstream.has_answered:
                    raise
                kept = None
            finally:
                self._pool.give_back(key, upstream)

    async def _dial(self) -> Upstream:
        visit = self._visit
        try:
            return Upstream(await self._tunnels.open(visit.caller, visit.port, visit.may_wake))
        except ApiError as error:
            # Whoever waits for a server to come up is there too.
            if visit.is_attended and error.code == Code.NOTHING_LISTENS:
                self._tunnels.attend(visit.caller)
            raise

    def _request(self) -> h11.Request:
        scope, visit = self._scope, self._visit
        client = scope["client"][0] if scope.get("client") else ""
        passed = headers.for_application(scope["headers"], visit.names, client, visit.with_cookies)
        target = scope["raw_path"] + (b"?" + scope["query_string"] if scope["query_string"] else b"")
        if any(name == b"upgrade" for name, _ in scope["headers"]) and self._has_body:
            raise ApiError(
                Code.INVALID_HEADER, "A request with Upgrade can have no body. Send it as HTTP/1.1."
            )
        try:
            fields = passed + _UPGRADE if self._wire.is_upgrade else passed
            return h11.Request(method=scope["method"], target=target, headers=fields)
        except h11.LocalProtocolError:
            raise ApiError(Code.INVALID_HEADER, "The request's path or a header is malformed.") from None

    async def _over(self, upstream: Upstream, request: h11.Request) -> None:
        if not self._has_body:
            await upstream.send(request, h11.EndOfMessage())
            return await self._reply(upstream)
        await upstream.send(request)
        # An application may answer before it has read the body, or while it reads.
        uploading = asyncio.create_task(self._upload(upstream))
        try:
            await self._reply(upstream)
        finally:
            if not uploading.done():
                uploading.cancel()
                upstream.http.send_failed()

    async def _upload(self, upstream: Upstream) -> None:
        try:
            while (message := await self._receive())["type"] == "http.request":
                # An empty chunk would end the body.
                if message["body"]:
                    await upstream.send(h11.Data(message["body"]))
                if not message["more_body"]:
                    return await upstream.send(h11.EndOfMessage())
        except (StreamError, h11.LocalProtocolError):
            upstream.http.send_failed()

    async def _reply(self, upstream: Upstream) -> None:
        while isinstance(head := await upstream.next_event(), h11.InformationalResponse):
            if head.status_code == 101:
                return await self._switch(upstream, self._passed(head))
        if not isinstance(head, h11.Response) or head.status_code > 599:
            raise h11.RemoteProtocolError("no proper status")
        passed = self._passed(head)
        if head.status_code in (204, 304):
            passed = [each for each in passed if each[0] != b"content-length"]
        self.has_replied = True
        await self._send({"type": "http.response.start", "status": head.status_code, "headers": passed})
        if any(name == b"content-type" and value.startswith(b"text/event-stream") for name, value in passed):
            # It has no end to wait for, and the browser opens it again on another replica.
            return await first_of(self._download(upstream), _fail_at_shutdown())
        return await self._download(upstream)

    def _passed(self, head: h11.Response | h11.InformationalResponse) -> headers.Headers:
        visit, given = self._visit, list(head.headers)
        if sum(len(name) + len(value) for name, value in given) > HEAD_BYTES:
            raise h11.RemoteProtocolError("too large", error_status_hint=431)
        if any(headers.has_control_character(value) for _, value in given):
            raise h11.RemoteProtocolError("a control character")
        passed = headers.for_visitor(given, visit.names, visit.port, visit.with_cookies)
        return passed + [each for each in visit.default_headers if all(each[0] != name for name, _ in passed)]

    async def _download(self, upstream: Upstream) -> None:
        while isinstance(event := await upstream.next_event(), h11.Data):
            async with asyncio.timeout(STALL_SECONDS):
                await self._send({"type": "http.response.body", "body": event.data, "more_body": True})
        await self._send({"type": "http.response.body"})

    async def _switch(self, upstream: Upstream, passed: headers.Headers) -> None:
        """From here on the bytes pass as they are, so every subprotocol and extension works."""
        if self._wire.is_lost:
            return
        lines = [b"HTTP/1.1 101 Switching Protocols", *(b"%s: %s" % each for each in passed + _UPGRADE), b""]
        self.has_replied = True
        reader, writer = self._wire.take_over(b"\r\n".join([*lines, upstream.http.trailing_data[0]]))

        async def to_server() -> None:
            while data := await reader.read(FRAME_BYTES):
                await upstream.tunnel.send(data)
            upstream.tunnel.end_sending()
            await asyncio.sleep(_PARTING_SECONDS)

        async def to_visitor() -> None:
            while (data := await upstream.tunnel.receive()) and not writer.is_closing():
                writer.write(data)
                async with asyncio.timeout(STALL_SECONDS):
                    await writer.drain()

        with contextlib.closing(writer):
            await first_of(to_server(), to_visitor(), shutting_down.wait())


async def _fail_at_shutdown() -> None:
    await shutting_down.wait()
    raise ConnectionAbortedError


def _bad_reply(port: int, error: Exception) -> ApiError:
    """The library's own message would quote what the application sent."""
    if getattr(error, "error_status_hint", None) == 431:
        cause = f"sent more than {HEAD_BYTES // 1024} KiB of headers"
    else:
        cause = "closed the connection, or did not answer in plain HTTP"
    return ApiError(Code.BAD_APPLICATION_REPLY, f"The server on port {port} {cause}.")
