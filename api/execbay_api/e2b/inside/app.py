"""All that is served at the daemon's port."""

from fastapi import APIRouter, FastAPI, Request, Response

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.e2b import failures
from execbay_api.e2b.entry import Entry
from execbay_api.e2b.inside import connect, files, filesystem, processes
from execbay_api.features.files.tree import Tree
from execbay_api.features.processes.service import Processes

# Where the SDKs expect another status than ours, to choose their exception by.
_STATUSES = {Code.IS_A_FOLDER: 400, Code.NOT_A_FOLDER: 400, Code.SPECIAL_FILE: 400, Code.USER_NOT_FOUND: 401}


def build(entry: Entry, live: Processes, tree: Tree) -> FastAPI:
    health = APIRouter()

    @health.get("/health")
    async def is_running(request: Request) -> Response:
        await entry.admit_without_resuming(request)
        return Response(status_code=204)

    routers = [
        processes.routes(entry, live),
        files.routes(entry, tree),
        filesystem.routes(entry, tree),
        health,
    ]
    return failures.new_app(routers, _render)


def _render(request: Request, error: ApiError) -> Response:
    if not request.url.path.endswith(("/files", "/health")):
        return connect.failure(request, error)
    error.status = _STATUSES.get(error.code, error.status)
    return failures.reply(request, error)
