"""Gives every failure the shape and the status from which E2B's SDKs choose their exception."""

from collections.abc import Callable, Iterable

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.web import failures, refusals

Render = Callable[[Request, ApiError], Response]

_STATUSES = {422: 400}
# Those that an SDK repeats unless it is told not to.
_REPEATED = (429, 502, 503, 504)
_PASSING = (Code.RATE_LIMITED, Code.CLUSTER_UNREACHABLE, Code.EXECUTOR_UNREACHABLE, Code.EXECUTOR_NOT_READY)


class NotRunningError(ApiError):
    """For a call inside a sandbox. The SDKs look for this status, and for the words "was not found"."""

    def __init__(self, is_paused: bool = False) -> None:
        where = " among those that run: it is paused, and Sandbox.connect() resumes it" if is_paused else ""
        super().__init__(Code.WORKSPACE_NOT_FOUND, f"The sandbox was not found{where}")
        self.status = 502


def reply(_: Request, error: ApiError) -> Response:
    status, headers = _STATUSES.get(error.status, error.status), dict(error.headers)
    if status in _REPEATED and error.code not in _PASSING:
        headers["Should-Retry"] = "false"
    return JSONResponse({"code": status, "message": error.message, "error_code": error.code}, status, headers)


def new_app(routers: Iterable[APIRouter], render: Render = reply) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    for router in routers:
        app.include_router(router)

    async def respond(request: Request, exception: Exception) -> Response:
        error = _as_api_error(request, exception)
        refusals.record(request, error.code)
        return render(request, error)

    for kind in failures.KINDS:
        app.add_exception_handler(kind, respond)
    return app


def _as_api_error(request: Request, exception: Exception) -> ApiError:
    if isinstance(exception, HTTPException) and exception.status_code in (404, 405):
        message = (
            "execbay does not serve this part of E2B's protocol. docs/e2b-methods.md lists what it does."
        )
        error = ApiError(Code.NOT_FOUND, message)
        # An SDK would take 404 to mean that the thing is not there, and some calls then return False.
        error.status = 501
        return error
    return failures.as_api_error(request, exception)
