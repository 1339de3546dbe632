"""The file browser, at a workspace's base URL. Its script calls the ordinary file routes."""

import re
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response

from execbay_api.core.errors import ApiError
from execbay_api.features.files.models import Entry
from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.service import Files
from execbay_api.features.links.models import Link, LinkRequest
from execbay_api.features.links.service import Links
from execbay_api.pages import sessions
from execbay_api.pages.rendering import render
from execbay_api.web.base_url import addressed
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.sign_in import SignIn

_ROWS = 500


def routers(sign_in: SignIn, files: Files, links: Links) -> list[APIRouter]:
    routes = APIRouter(include_in_schema=False)
    actions = guarded_router(sign_in.agent_or_browser)

    @routes.get("/")
    async def show_folder(request: Request) -> Response:
        if addressed(request) is None:
            return sessions.choose_workspace(request, "agent")
        if (caller := sessions.signed_in(sign_in, request, "agent")) is None:
            return sessions.sign_in_page(request, "agent")
        # Latin-1 maps each byte to itself, and a name need not be UTF-8.
        query = parse_qs(request.scope["query_string"].decode("latin-1"), encoding="latin-1")
        asked, after = (query.get(name, [""])[0].encode("latin-1") for name in ("path", "after"))
        path, rows, following, problem = FilePath(), [], None, None
        try:
            path = FilePath.from_bytes(asked)
            page = await files.list_page(caller, path, after, _ROWS)
            rows = [(path / stat.name, Entry.of(path / stat.name, stat)) for stat in page.entries]
            following = FilePath((page.next,)) if page.next else None
        except ApiError as error:
            problem = error
        return render(
            request,
            "folder.html",
            problem,
            token=sessions.page_token(request, "agent"),
            path=path,
            trail=[FilePath(path.names[: depth + 1]) for depth in range(len(path.names))],
            rows=sorted(rows, key=lambda row: _order(row[1])),
            following=following,
        )

    @routes.post("/api/browser/sign-in")
    async def begin_session(request: Request) -> Response:
        return await sessions.begin(sign_in, request, "agent")

    @routes.post("/api/browser/sign-out")
    async def end_session(request: Request) -> Response:
        return sessions.end(sign_in, request, "agent")

    @actions.post("/api/browser/share")
    async def share(request: Request, body: LinkRequest) -> Link:
        return await links.create(caller_of(request), body)

    @actions.delete("/api/browser/share/{id}")
    async def unshare(request: Request, id: str) -> Link:
        return await links.revoke(caller_of(request), id)

    return [routes, actions]


def _order(entry: Entry) -> tuple[bool, str]:
    """Folders first, and file2 before file10."""
    return entry.type != "folder", re.sub(r"\d+", lambda digits: digits[0].zfill(20), entry.name.casefold())
