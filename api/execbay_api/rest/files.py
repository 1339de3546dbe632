import re
from typing import Annotated, Literal

from fastapi import Query, Request, Response
from fastapi.responses import JSONResponse
from starlette.routing import Match, Route
from starlette.types import Scope

from execbay_api.core.errors import ApiError
from execbay_api.features.files.models import (
    Attributes,
    Entry,
    JoinRequest,
    Listing,
    Mode,
    MoveRequest,
    Second,
    Stat,
)
from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.service import PAGE_ENTRIES
from execbay_api.rest import archives
from execbay_api.web import file_headers
from execbay_api.web.file_replies import BYTES, receive_file, send_file
from execbay_api.web.guard import CookieRoute, caller_of, guarded_router, has_body
from execbay_api.web.sign_in import authenticate
from execbay_api.web.state import services_of
from execbay_api.web.streaming import Streamed
from execbay_executor.protocol.limits import LISTING_ENTRIES

router = guarded_router("Files", CookieRoute)
router.include_router(archives.router)

_ROUTE = "/files/{path:path}"
_RESERVED_FOLDERS = ("/v1/", "/api/", "/w/", "/files/", "/dav/", "/console/", "/static/")
_RESERVED_PATHS = ("/console", "/mcp", "/agent", "/agent/full", "/docs", "/health", "/openapi.json")
# Clients ask for these to learn how to sign in, and must not be given a file that the agent wrote.
_DISCOVERY = re.compile(
    r"(/mcp)?/\.well-known/(oauth-protected-resource|oauth-authorization-server|openid-configuration)(/|\Z)"
)


@router.get(
    _ROUTE,
    summary="Download a file, or list a folder",
    responses={200: {"model": Listing | Entry, "content": BYTES}, 206: {"content": BYTES}, 304: {}},
)
@router.head(
    _ROUTE,
    summary="Describe a file",
    name="describe_file",
    responses={200: {"content": BYTES}, 206: {"content": BYTES}, 304: {}},
)
async def download_file(
    request: Request,
    path: str,
    cursor: Annotated[str, Query(pattern="^([0-9a-f]{2}){0,1024}$", description="A `next_cursor`.")] = "",
    limit: Annotated[int, Query(ge=1, le=LISTING_ENTRIES, description="Entries in a page.")] = PAGE_ENTRIES,
    archive: Annotated[Literal["tar.gz"] | None, Query(description="The whole folder as one file.")] = None,
    describe: Annotated[bool, Query(description="Only its entry, as in a listing.")] = False,
) -> Response:
    """A path that ends in a slash is a folder. Takes `Range`, `If-Range`, `If-Match` and `If-None-Match`."""
    services, caller, target = services_of(request), caller_of(request), FilePath.from_url(path)
    if describe:
        return JSONResponse(
            Entry.of(target, (await services.files.read(caller, target))[0]).model_dump(mode="json")
        )
    if archive:
        name = (target.name or caller.workspace_ref.name.encode()) + b".tar.gz"
        if request.method == "GET":
            return Streamed(services.transfers.archive(caller, target), 200, file_headers.attachment(name))
    elif not _names_a_folder(path):
        return await send_file(request, caller, target)
    page = await services.files.list_page(caller, target, bytes.fromhex(cursor), limit)
    return Response(Listing.of(target, page).model_dump_json(), media_type="application/json")


@router.put(
    _ROUTE,
    summary="Upload a file, or make a folder",
    responses={200: {"model": Entry}, 201: {"model": Entry}},
    openapi_extra={"requestBody": {"content": BYTES}},
)
async def upload_file(
    request: Request,
    path: str,
    modified: Annotated[Second | None, Query()] = None,
    mode: Annotated[Mode | None, Query()] = None,
) -> Response:
    """The body replaces the file atomically. A path that ends in a slash, with no body, makes a folder."""
    caller, target = caller_of(request), FilePath.from_typed_url(path)
    if not _names_a_folder(path):
        return _written(target, await receive_file(request, caller, target, Attributes(modified, mode)))
    if has_body(request):
        raise ApiError("invalid_path", "A path that ends in a slash is a folder. Add the file's name.")
    conditions = file_headers.conditions_of(request.headers)
    return _written(target, await services_of(request).files.make_folder(caller, target, conditions))


@router.post(
    _ROUTE, summary="Make a file from parts", responses={200: {"model": Entry}, 201: {"model": Entry}}
)
async def join_file(request: Request, path: str, body: JoinRequest) -> Response:
    """For an upload that can be resumed: send the parts as files, join them, and delete them."""
    target, conditions = FilePath.from_typed_url(path), file_headers.conditions_of(request.headers)
    return _written(
        target, await services_of(request).files.join(caller_of(request), target, body, conditions)
    )


@router.patch(_ROUTE, summary="Move a file or a folder")
async def move_file(request: Request, path: str, body: MoveRequest) -> Entry:
    source, conditions = FilePath.from_url(path), file_headers.conditions_of(request.headers)
    target = FilePath.from_text(body.to)
    if body.to.endswith("/") or not target.names:
        target /= source.name
    await _require_named_folder(request, path)
    files = services_of(request).files
    return Entry.of(target, await files.move(caller_of(request), source, target, conditions, body.overwrite))


@router.delete(_ROUTE, summary="Delete a file or a folder")
async def delete_file(
    request: Request,
    path: str,
    recursive: Annotated[bool, Query(description="Also deletes a folder that is not empty.")] = False,
) -> Entry:
    target, conditions = FilePath.from_url(path), file_headers.conditions_of(request.headers)
    await _require_named_folder(request, path)
    return Entry.of(
        target, await services_of(request).files.delete(caller_of(request), target, recursive, conditions)
    )


class BareDownload(Route):
    """`GET /{path}`, for every path that is not, and never will be, one of our own."""

    def __init__(self) -> None:
        super().__init__("/{path:path}", _download_bare, methods=["GET"], include_in_schema=False)

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        path = scope["path"]
        if path.startswith(_RESERVED_FOLDERS) or path in _RESERVED_PATHS or _DISCOVERY.match(path):
            return Match.NONE, {}
        return super().matches(scope)


async def _download_bare(request: Request) -> Response:
    caller = await authenticate(request, with_cookie=True)
    return await send_file(request, caller, FilePath.from_url(request.path_params["path"]))


async def _require_named_folder(request: Request, path: str) -> None:
    if _names_a_folder(path):
        await services_of(request).files.list_page(caller_of(request), FilePath.from_url(path), limit=1)


def _names_a_folder(path: str) -> bool:
    return not path or path.endswith("/")


def _written(path: FilePath, stat: Stat) -> Response:
    entry = Entry.of(path, stat).model_dump(mode="json")
    return JSONResponse(entry, 201 if stat.created else 200, {"ETag": stat.etag})
