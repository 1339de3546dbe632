"""Every route is served at the root, and again under each workspace's base URL, `/w/<namespace>/<name>`."""

import re

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from execbay_api.core.workspace_ref import WorkspaceRef

_BASE = re.compile(rb"/w/([a-z0-9][-a-z0-9]{0,62})/([a-z0-9][-a-z0-9]{0,62})(?=/|\Z)")
_ADDRESSED = "execbay.addressed"


class StripBaseURL:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            if match := _BASE.match(scope["raw_path"]):
                scope[_ADDRESSED] = WorkspaceRef(match[1].decode(), match[2].decode())
                scope["raw_path"] = scope["raw_path"][match.end() :] or b"/"
            # Routes see the path still encoded: decoding loses bytes, and a line break would match no route.
            scope["path"] = scope["raw_path"].decode("latin-1")
        await self._app(scope, receive, send)


def addressed(request: HTTPConnection) -> WorkspaceRef | None:
    """The workspace that the URL names, if it does."""
    workspace_ref: WorkspaceRef | None = request.scope.get(_ADDRESSED)
    return workspace_ref


def base_path(request: HTTPConnection) -> str:
    workspace_ref = addressed(request)
    return f"/w/{workspace_ref.namespace}/{workspace_ref.name}" if workspace_ref else ""
