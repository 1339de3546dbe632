"""Copying folders: `/v1/archive` passes tar on, and `/v1/checksums` tells what needs no copy."""

from typing import Annotated
from urllib.parse import parse_qsl, unquote_to_bytes

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from execbay_api.core.fields import RequestBody
from execbay_api.features.files.models import Checksums, Unpacked
from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.service import Files
from execbay_api.features.files.transfers import Transfers
from execbay_api.web import file_headers
from execbay_api.web.file_replies import body_size
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.sign_in import SignIn
from execbay_api.web.streaming import Streamed

_TAR = {"application/x-tar": {"schema": {"type": "string", "format": "binary"}}}

Folder = Annotated[str, Query(description="A folder: relative to /workspace, or absolute and under it.")]


class Selection(RequestBody):
    members: Annotated[list[str], Field(min_length=1, max_length=10_000)]
    """URL-encoded, as in an entry's `href`, and relative to the folder."""

    def paths(self) -> list[FilePath]:
        return [FilePath.from_bytes(unquote_to_bytes(each)) for each in self.members]


def router(sign_in: SignIn, files: Files, transfers: Transfers) -> APIRouter:
    routes = guarded_router(sign_in.agent, "Files")

    @routes.get("/v1/archive", summary="Download a folder as tar", responses={200: {"content": _TAR}})
    async def download_archive(request: Request, path: Folder = "") -> Response:
        """With links, modes and times. Members are relative to the folder."""
        return _packed(request, None)

    @routes.post(
        "/v1/archive", summary="Download parts of a folder as tar", responses={200: {"content": _TAR}}
    )
    async def download_members(request: Request, body: Selection, path: Folder = "") -> Response:
        """Changes nothing. A folder comes empty, and a member that does not exist is left out."""
        return _packed(request, body.paths())

    @routes.put(
        "/v1/archive", summary="Unpack tar into a folder", openapi_extra={"requestBody": {"content": _TAR}}
    )
    async def upload_archive(request: Request, path: Folder) -> Unpacked:
        """Plain or gzipped. It merges into the folder, and a bad or cut archive replaces nothing."""
        size = body_size(request, may_be_gzip=True)
        return await transfers.unpack(caller_of(request), _folder(request), request.stream(), size)

    @routes.post("/v1/checksums", summary="Get the SHA-256 of small files in a folder")
    async def checksums(request: Request, body: Selection, path: Folder = "") -> Checksums:
        """Changes nothing."""
        return await files.checksums(caller_of(request), _folder(request), body.paths())

    def _packed(request: Request, members: list[FilePath] | None) -> Response:
        caller, folder = caller_of(request), _folder(request)
        reply = file_headers.attachment((folder.name or b"workspace") + b".tar")
        source = transfers.pack(caller, folder, members)
        return Streamed(source, 200, reply | {"Content-Type": "application/x-tar"})

    return routes


def _folder(request: Request) -> FilePath:
    """From the query as it was sent, since the parsed one has lost the bytes that are not UTF-8."""
    sent = request.scope["query_string"].decode("latin-1")
    query = dict(parse_qsl(sent, keep_blank_values=True, encoding="latin-1"))
    return FilePath.from_typed(query.get("path", "").encode("latin-1"))
