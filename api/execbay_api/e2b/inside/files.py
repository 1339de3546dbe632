"""`/files`: reading and writing, with the sandbox's token or by a URL that an SDK has signed with it."""

import base64
import contextlib
import hashlib
import hmac
import os
import time
from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from execbay_api.auth.caller import Caller
from execbay_api.auth.principal import unauthorized
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.e2b.addresses import ACCESS_HEADER
from execbay_api.e2b.entry import Entry
from execbay_api.e2b.inside.connect import Json, validated
from execbay_api.e2b.inside.uploads import Form, gunzipped
from execbay_api.e2b.inside.users import USUAL_USER, Path, UserName
from execbay_api.features.files.transfers import Chunks
from execbay_api.features.files.tree import Tree, joined
from execbay_api.web import file_headers
from execbay_api.web.streaming import Streamed
from execbay_executor.protocol.calls.tree import ReadFile, WriteFile

FILES_IN_A_FORM = 10_000

_METADATA_HEADER = "x-metadata-"
# No cookie counts here, so a page of any origin may use a URL that it was given.
_ANY_ORIGIN = {"Access-Control-Allow-Origin": "*"}


class _Query(BaseModel):
    path: Path = ""
    username: UserName = ""
    signature: Annotated[str, Field(max_length=100)] = ""
    signature_expiration: Annotated[int, Field(ge=0, lt=10**12)] | None = None

    def is_signed_with(self, token: str, operation: str) -> bool:
        expiry = [] if self.signature_expiration is None else [str(self.signature_expiration)]
        digest = hashlib.sha256(":".join([self.path, operation, self.username, token, *expiry]).encode())
        expected = b"v1_" + base64.b64encode(digest.digest()).rstrip(b"=")
        return hmac.compare_digest(expected, self.signature.replace(" ", "+").encode())


def routes(entry: Entry, tree: Tree) -> APIRouter:
    router = APIRouter()

    async def admit(request: Request, operation: Literal["read", "write"]) -> tuple[Caller, _Query]:
        if ACCESS_HEADER in request.headers or "signature" not in request.query_params:
            return await entry.admit(request), validated(_Query, dict(request.query_params))
        query = validated(_Query, dict(request.query_params))
        if query.signature_expiration is not None and query.signature_expiration < time.time():
            raise unauthorized("The URL's signature has expired.")
        return await entry.admit_signed(request, lambda token: query.is_signed_with(token, operation)), query

    @router.get("/files")
    async def read(request: Request) -> Response:
        caller, query = await admit(request, "read")
        call = ReadFile(path=query.path, user=query.username or None, preferred_user=USUAL_USER)

        @contextlib.asynccontextmanager
        async def source() -> AsyncIterator[Chunks]:
            async with tree.read(caller, call) as chunks:
                # The TypeScript SDK knows an empty file only by its length.
                if not (first := await anext(chunks, b"")):
                    response.headers["Content-Length"] = "0"
                async with contextlib.aclosing(joined(first, chunks)) as whole:
                    yield whole

        headers = {**file_headers.attachment(os.path.basename(query.path).encode()), **_ANY_ORIGIN}
        response = Streamed(source(), 200, headers)
        return response

    @router.post("/files")
    async def write(request: Request) -> Response:
        caller, query = await admit(request, "write")
        labels = {
            name.removeprefix(_METADATA_HEADER): value
            for name, value in request.headers.items()
            if name.startswith(_METADATA_HEADER) and name != _METADATA_HEADER
        }

        async def store(path: str, content: Chunks) -> Json:
            if not path:
                raise ApiError(Code.INVALID_REQUEST, "path: name the file.")
            user, path = query.username or None, validated(_Query, {"path": path}).path
            call = WriteFile(path=path, user=user, preferred_user=USUAL_USER, labels=labels)
            path = await tree.write(caller.current(), call, content)
            written = {"name": os.path.basename(path), "type": "file", "path": path}
            return written | {"metadata": labels} if labels else written

        content_type = request.headers.get("content-type", "")
        body = _decoded(request)
        if not content_type.lower().startswith("multipart/form-data"):
            return JSONResponse([await store(query.path, body)], headers=_ANY_ORIGIN)
        form = Form(body, content_type)
        files: list[Json] = []
        while part := await form.next_part():
            if part.field == "file":
                _require_room(len(files), query)
                files.append(await store(query.path or part.file_name, form.content()))
        if not files:
            raise ApiError(Code.INVALID_REQUEST, "The form has no part with the name `file`.")
        return JSONResponse(files, headers=_ANY_ORIGIN)

    return router


def _decoded(request: Request) -> Chunks:
    match request.headers.get("content-encoding", "identity").strip().lower():
        case "identity":
            return request.stream()
        case "gzip":
            return gunzipped(request.stream())
    raise ApiError(Code.INVALID_HEADER, "Content-Encoding: send gzip, or none.")


def _require_room(written: int, query: _Query) -> None:
    if written and query.path:
        raise ApiError(Code.INVALID_REQUEST, "With `path` a form holds one file. The first was written.")
    if written == FILES_IN_A_FORM:
        message = f"A form holds at most {FILES_IN_A_FORM:,} files. Those were written, and no more."
        raise ApiError(Code.INVALID_REQUEST, message)
