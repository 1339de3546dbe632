from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.files.models import (
    Attributes,
    Entry,
    JoinRequest,
    Listing,
    Mode,
    MoveRequest,
    Order,
    Second,
    Stat,
)
from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.service import PAGE_ENTRIES, Files
from execbay_api.features.files.transfers import Transfers
from execbay_api.web import file_headers
from execbay_api.web.bodies import has_body
from execbay_api.web.file_replies import BYTES, receive_file, send_file
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.sign_in import SignIn
from execbay_api.web.streaming import Streamed
from execbay_executor.protocol.limits import LISTING_ENTRIES
from execbay_executor.protocol.ordering import Sort

_ROUTE = "/files/{path:path}"


def router(sign_in: SignIn, files: Files, transfers: Transfers) -> APIRouter:
    routes = guarded_router(sign_in.agent_or_browser, "Files")

    @routes.get(
        _ROUTE,
        summary="Download a file, or list a folder",
        responses={200: {"model": Listing | Entry, "content": BYTES}, 206: {"content": BYTES}, 304: {}},
    )
    @routes.head(
        _ROUTE,
        summary="Describe a file",
        name="describe_file",
        responses={200: {"content": BYTES}, 206: {"content": BYTES}, 304: {}},
    )
    async def download_file(
        request: Request,
        path: str,
        cursor: Annotated[str, Query(pattern="^([0-9a-f]{2}){0,1024}$", description="A `next_cursor`.")] = "",
        limit: Annotated[
            int, Query(ge=1, le=LISTING_ENTRIES, description="Entries in a page.")
        ] = PAGE_ENTRIES,
        archive: Annotated[
            Literal["tar.gz"] | None, Query(description="The whole folder as one file.")
        ] = None,
        describe: Annotated[bool, Query(description="Only its entry, as in a listing.")] = False,
        sort: Annotated[
            Sort | None, Query(description="Orders the whole folder: folders first, and file2 before file10.")
        ] = None,
        descending: Annotated[bool, Query(description="Last, largest or newest first.")] = False,
        search: Annotated[str, Query(description="Only names that contain this, in any case.")] = "",
    ) -> Response:
        """A path with a last slash is a folder. Takes `Range`, `If-Range`, `If-Match` and `If-None-Match`."""
        caller, target = caller_of(request), FilePath.from_url(path)
        if describe:
            return JSONResponse(
                Entry.of(target, (await files.read(caller, target))[0]).model_dump(mode="json")
            )
        if archive:
            name = (target.name or caller.workspace_ref.name.encode()) + b".tar.gz"
            if request.method == "GET":
                return Streamed(transfers.archive(caller, target), 200, file_headers.attachment(name))
        elif not _names_a_folder(path):
            return await send_file(files, transfers, request, caller, target)
        after, order = bytes.fromhex(cursor), Order(sort or "name", descending, search)
        page = await (
            files.list_in_order(caller, target, order, after, limit)
            if sort or descending or search
            else files.list_page(caller, target, after, limit)
        )
        return Response(Listing.of(target, page).model_dump_json(), media_type="application/json")

    @routes.put(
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
        """The body replaces the file atomically. A path with a last slash, and no body, makes a folder."""
        caller, target = caller_of(request), FilePath.from_typed_url(path)
        if not _names_a_folder(path):
            return _written(
                target, await receive_file(transfers, request, caller, target, Attributes(modified, mode))
            )
        if has_body(request):
            raise ApiError(Code.INVALID_PATH, "A path that ends in a slash is a folder. Add the file's name.")
        conditions = file_headers.conditions_of(request.headers)
        return _written(target, await files.make_folder(caller, target, conditions))

    @routes.post(
        _ROUTE, summary="Make a file from parts", responses={200: {"model": Entry}, 201: {"model": Entry}}
    )
    async def join_file(request: Request, path: str, body: JoinRequest) -> Response:
        """For an upload that can be resumed: send the parts as files, join them, and delete them."""
        target, conditions = FilePath.from_typed_url(path), file_headers.conditions_of(request.headers)
        return _written(target, await files.join(caller_of(request), target, body, conditions))

    @routes.patch(_ROUTE, summary="Move a file or a folder")
    async def move_file(request: Request, path: str, body: MoveRequest) -> Entry:
        source, conditions = FilePath.from_url(path), file_headers.conditions_of(request.headers)
        target = FilePath.from_text(body.to)
        if body.to.endswith("/") or not target.names:
            target /= source.name
        await _require_named_folder(request, path)
        return Entry.of(
            target, await files.move(caller_of(request), source, target, conditions, body.overwrite)
        )

    @routes.delete(_ROUTE, summary="Delete a file or a folder")
    async def delete_file(
        request: Request,
        path: str,
        recursive: Annotated[bool, Query(description="Also deletes a folder that is not empty.")] = False,
    ) -> Entry:
        target, conditions = FilePath.from_url(path), file_headers.conditions_of(request.headers)
        await _require_named_folder(request, path)
        return Entry.of(target, await files.delete(caller_of(request), target, recursive, conditions))

    async def _require_named_folder(request: Request, path: str) -> None:
        if _names_a_folder(path):
            await files.list_page(caller_of(request), FilePath.from_url(path), limit=1)

    return routes


def _names_a_folder(path: str) -> bool:
    """A client that is made from the API's description encodes a path's slashes."""
    return not path or path.upper().endswith(("/", "%2F"))


def _written(path: FilePath, stat: Stat) -> Response:
    entry = Entry.of(path, stat).model_dump(mode="json")
    return JSONResponse(entry, 201 if stat.created else 200, {"ETag": stat.etag})
