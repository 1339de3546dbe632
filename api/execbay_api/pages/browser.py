"""The file browser, at a workspace's base URL. Its script calls the ordinary file routes."""

import re
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response

from execbay_api.core.errors import ApiError
from execbay_api.features.files.models import Entry
from execbay_api.features.files.paths import FilePath
from execbay_api.features.links.models import Link, LinkRequest
from execbay_api.pages import sessions
from execbay_api.pages.rendering import render
from execbay_api.web.base_url import addressed
from execbay_api.web.guard import CookieRoute, caller_of
from execbay_api.web.state import services_of

router = APIRouter(include_in_schema=False)
actions = APIRouter(route_class=CookieRoute, include_in_schema=False)

_ROWS = 500


@router.get("/")
async def show_folder(request: Request) -> Response:
    if addressed(request) is None:
        return sessions.choose_workspace(request, "agent")
    if (caller := sessions.signed_in(request, "agent")) is None:
        return sessions.sign_in_page(request, "agent")
    # Latin-1 maps each byte to itself, and a name need not be UTF-8.
    query = parse_qs(request.scope["query_string"].decode("latin-1"), encoding="latin-1")
    asked, after = (query.get(name, [""])[0].encode("latin-1") for name in ("path", "after"))
    path, rows, following, problem = FilePath(), [], None, None
    try:
        path = FilePath.from_bytes(asked)
        page = await services_of(request).files.list_page(caller, path, after, _ROWS)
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


@router.post("/api/browser/sign-in")
async def sign_in(request: Request) -> Response:
    return await sessions.sign_in(request, "agent")


@router.post("/api/browser/sign-out")
async def sign_out(request: Request) -> Response:
    return sessions.sign_out(request, "agent")


@actions.post("/api/browser/share")
async def share(request: Request, body: LinkRequest) -> Link:
    return await services_of(request).links.create(caller_of(request), body)


@actions.delete("/api/browser/share/{id}")
async def unshare(request: Request, id: str) -> Link:
    return await services_of(request).links.revoke(caller_of(request), id)


def _order(entry: Entry) -> tuple[bool, str]:
    """Folders first, and file2 before file10."""
    return entry.type != "folder", re.sub(r"\d+", lambda digits: digits[0].zfill(20), entry.name.casefold())
