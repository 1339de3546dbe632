"""Gives each request an id, measures it, and frees its place among its credential's open calls."""

import functools
import os
import re
import time

from prometheus_client import Histogram
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from execbay_api.auth.rate_limits import RateLimits
from execbay_api.web.unknown_parameters import warning_headers
from execbay_kube import logs

_SECONDS = Histogram(
    "execbay_request_seconds",
    "Time until a reply's status is sent, with any wait that the call asked for.",
    ["route", "method", "status"],
    buckets=(0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 20, 120),
)

_ON_END = "execbay.on_end"
_ID_HEADER = b"x-request-id"
_GIVEN_ID = re.compile(rb"[-0-9a-fA-F]{16,64}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "PROPFIND"}
_PROBES = ("/health", "/api/alive")


def route_of(scope: Scope) -> str | None:
    """A value of our own, so no caller can make a label's values grow. None for a probe, which is no call."""
    route: str = getattr(scope.get("route"), "path", "other")
    return None if route in _PROBES else route


def count_call(request: HTTPConnection, limits: RateLimits, identity: str) -> None:
    """It is open until the reply has ended."""
    if _ON_END not in request.scope:
        limits.enter(identity)
        request.scope[_ON_END] = lambda: limits.leave(identity)


@functools.cache
def _series(route: str, method: str, status_class: int) -> Histogram:
    return _SECONDS.labels(route, method, f"{status_class}xx")


class Observing:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = dict(reversed(scope["headers"])).get(_ID_HEADER)
        request_id = given.decode() if given and _GIVEN_ID.fullmatch(given) else os.urandom(12).hex()
        logs.request_id.set(request_id)
        began = time.perf_counter()

        async def observed(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (_ID_HEADER, request_id.encode())]
                if message["status"] < 400:
                    message["headers"] += warning_headers(scope)
                if route := route_of(scope):
                    method = scope["method"] if scope["method"] in _METHODS else "other"
                    _series(route, method, message["status"] // 100).observe(time.perf_counter() - began)
            await send(message)

        try:
            await self._app(scope, receive, observed)
        finally:
            if on_end := scope.get(_ON_END):
                on_end()
        return None
