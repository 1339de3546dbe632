"""A file as an HTTP reply, and a request's body as a file. Links and WebDAV use these too."""

from fastapi import Request, Response

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.files.models import Attributes, Stat
from execbay_api.features.files.paths import FilePath
from execbay_api.features.files.service import Files
from execbay_api.features.files.transfers import Transfers
from execbay_api.web import file_headers
from execbay_api.web.streaming import Streamed

BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


async def send_file(
    files: Files, transfers: Transfers, request: Request, caller: Caller, path: FilePath
) -> Response:
    stat, content = await files.read(caller, path, content=request.method == "GET")
    if stat.type != "file":
        listing = f"/files/{path.url}/" if path.names else "/files/"
        message = (
            f"{str(path) or '/workspace'!r} is a folder. GET {listing} lists it, and so does a WebDAV client."
        )
        raise ApiError(Code.IS_A_FOLDER, message)
    conditions = file_headers.conditions_of(request.headers)
    if conditions.if_match is not None and not file_headers.matches(conditions.if_match, stat):
        raise ApiError(Code.PRECONDITION_FAILED, f"{str(path)!r} has changed since you read it.")
    reply = {"ETag": stat.etag, "Last-Modified": file_headers.last_modified(stat), "Accept-Ranges": "bytes"}
    if file_headers.matches(conditions.if_none_match, stat):
        return Response(status_code=304, headers=reply)

    asked = file_headers.requested_part(request.headers, stat)
    part, status = (asked, 206) if asked else (range(stat.size), 200)
    reply |= {**file_headers.attachment(path.name), "Content-Length": str(len(part))}
    if asked:
        reply["Content-Range"] = f"bytes {part.start}-{part.stop - 1}/{stat.size}"
    if request.method == "HEAD":
        return Response(status_code=status, headers=reply)
    if content is not None:
        return Response(content[part.start : part.stop], status, reply)
    return Streamed(transfers.download(caller, path, stat, part), status, reply)


async def receive_file(
    transfers: Transfers, request: Request, caller: Caller, path: FilePath, attributes: Attributes
) -> Stat:
    size, conditions = body_size(request), file_headers.conditions_of(request.headers)
    return await transfers.upload(caller, path, request.stream(), size, conditions, attributes)


def body_size(request: Request, may_be_gzip: bool = False) -> int | None:
    """Refuses a body that is not the whole file, as it is."""
    if "content-range" in request.headers:
        raise ApiError(Code.INVALID_HEADER, "Content-Range: an upload replaces the whole file.")
    encoding = request.headers.get("content-encoding", "identity").strip().lower()
    if encoding != "identity" and not (may_be_gzip and encoding == "gzip"):
        raise ApiError(
            Code.UNSUPPORTED_MEDIA_TYPE, "Content-Encoding: the body is stored as it is, so send none."
        )
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise ApiError(Code.UNSUPPORTED_MEDIA_TYPE, "Send the file itself as the body (curl -T), not a form.")
    length = request.headers.get("content-length")
    return int(length) if length else None if "transfer-encoding" in request.headers else 0
