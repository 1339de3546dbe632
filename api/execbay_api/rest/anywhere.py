"""`/v1/fs`: any file of the container, as a command would reach it. So it needs `exec`, and not `files`."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from execbay_api.core.fields import NoNul, ReplyBody
from execbay_api.features.files.transfers import Transfers
from execbay_api.web import file_headers
from execbay_api.web.file_replies import BYTES, body_size
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.sign_in import SignIn
from execbay_api.web.streaming import Streamed
from execbay_executor.protocol.calls.files import ReadAnywhere, WriteAnywhere


class Place(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    path: Annotated[str, Field(min_length=1, max_length=4096), NoNul]
    """Absolute, relative to /workspace, or from `~/`, the user's home. Symbolic links are followed."""
    user: Annotated[str, Field(min_length=1, max_length=256), NoNul] | None = None
    """Whose rights apply, and who owns what is made; by default, root."""


class Written(ReplyBody):
    size: Annotated[int, Field(ge=0)]


def router(sign_in: SignIn, transfers: Transfers) -> APIRouter:
    routes = guarded_router(sign_in.agent, "Commands")

    @routes.get("/v1/fs", summary="Read any file, as a user", responses={200: {"content": BYTES}})
    async def read_anywhere(request: Request, place: Annotated[Place, Query()]) -> Response:
        source = transfers.read_anywhere(caller_of(request), ReadAnywhere(path=place.path, user=place.user))
        return Streamed(source, 200, file_headers.attachment(place.path.rpartition("/")[2].encode()))

    @routes.put(
        "/v1/fs", summary="Write any file, as a user", openapi_extra={"requestBody": {"content": BYTES}}
    )
    async def write_anywhere(request: Request, place: Annotated[Place, Query()]) -> Written:
        """Once the body has come it writes in place, as a shell's `>` does. It makes missing folders."""
        call, size = WriteAnywhere(path=place.path, user=place.user), body_size(request)
        return await transfers.write_anywhere(caller_of(request), call, request.stream(), size, Written)

    return routes
