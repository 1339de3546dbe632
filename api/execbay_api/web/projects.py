"""The routes under /api/v1/projects name the caller's workspace a second time."""

from typing import Annotated

from fastapi import Path, Request

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.web.guard import caller_of

PROJECT = "/api/v1/projects/{project_id}"

ProjectId = Annotated[str, Path(description="The workspace's name, as in `GET /v1/me`.")]


def caller_in(request: Request, project_id: str) -> Caller:
    require_project(caller := caller_of(request), project_id)
    return caller


def require_project(caller: Caller, project_id: str) -> None:
    if project_id != caller.workspace_ref.name:
        raise ApiError(
            Code.PROJECT_NOT_FOUND, f"Your credential's project_id is {caller.workspace_ref.name}."
        )
