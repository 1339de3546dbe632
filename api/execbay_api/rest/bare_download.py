import re

from fastapi import Request, Response
from starlette.routing import Match, Route
from starlette.types import Scope

from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.service import Files
from execbay_api.features.files.transfers import Transfers
from execbay_api.web.file_replies import send_file
from execbay_api.web.sign_in import SignIn

_RESERVED_FOLDERS = ("/v1/", "/api/", "/w/", "/files/", "/dav/", "/console/", "/static/")
_RESERVED_PATHS = ("/console", "/mcp", "/agent", "/agent/full", "/docs", "/health", "/openapi.json")
# Clients ask for these to learn how to sign in, and must not be given a file that the agent wrote.
_DISCOVERY = re.compile(
    r"(/mcp)?/\.well-known/(oauth-protected-resource|oauth-authorization-server|openid-configuration)(/|\Z)"
)


class BareDownload(Route):
    """`GET /{path}`, for every path that is not, and never will be, one of our own."""

    def __init__(self, sign_in: SignIn, files: Files, transfers: Transfers) -> None:
        async def download(request: Request) -> Response:
            caller, path = await sign_in.agent_or_browser(request), request.path_params["path"]
            return await send_file(files, transfers, request, caller, FilePath.from_url(path))

        super().__init__("/{path:path}", download, methods=["GET"], include_in_schema=False)

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        path = scope["path"]
        if path.startswith(_RESERVED_FOLDERS) or path in _RESERVED_PATHS or _DISCOVERY.match(path):
            return Match.NONE, {}
        return super().matches(scope)
