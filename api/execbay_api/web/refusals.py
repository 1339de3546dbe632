"""Counts each error reply, and logs it unless the same caller keeps getting the same one."""

import logging
import time

from prometheus_client import Counter
from starlette.requests import HTTPConnection

from execbay_api.auth.attempts import Attempts
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.web.observing import route_of

_REFUSALS = Counter("execbay_refusals", "Error replies of the API.", ["code"])
_WHO = "execbay.who"

_lines = Attempts(burst=20, interval=1)
log = logging.getLogger("refusal")


def name_caller(request: HTTPConnection, name: str, workspace_ref: WorkspaceRef | None) -> None:
    request.scope[_WHO] = (name, workspace_ref and "/".join(workspace_ref))


def record(request: HTTPConnection, code: str) -> None:
    """The path and the message are left out: they may hold a link's token, or a user's text."""
    if (route := route_of(request.scope)) is None:
        return
    _REFUSALS.labels(code).inc()
    who, workspace = request.scope.get(_WHO, (None, None))
    if not _lines.wait(key := (code, who, workspace), now := time.monotonic()):
        _lines.charge(key, now)
        log.info(code, extra={"who": who, "workspace": workspace, "route": route})
