"""Gives every failure the one error shape, or to a browser a page."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import BaseRoute, Match

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.web import refusals
from execbay_api.web.base_url import base_path
from execbay_api.web.sign_in import challenge
from execbay_kube.cluster import KubeError
from execbay_kube.owner import OwnerError
from execbay_kube.records import RecordsError

EXPECTED = (
    ApiError,
    RequestValidationError,
    HTTPException,
    ClientDisconnect,
    KubeError,
    OwnerError,
    RecordsError,
)
KINDS = (*EXPECTED, Exception)
_NAMED_PROBLEMS = 5
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
_JAVAS_DEFAULT = "text/html,image/gif"
_STRANGER = "execbay.stranger"
_NAMING_NOTHING = (Code.LINK_NOT_FOUND, Code.RANGE_NOT_SATISFIABLE, Code.RATE_LIMITED, Code.TOO_MANY_REQUESTS)


Respond = Callable[[Request, Exception], Awaitable[Response]]


def no_such_route() -> ApiError:
    return ApiError(Code.NOT_FOUND, "There is no such route. /docs lists them.")


def invalid(problems: Sequence[Mapping[str, Any]]) -> ApiError:
    return ApiError(Code.INVALID_REQUEST, " ".join(map(_describe, problems[:_NAMED_PROBLEMS])))


def wants_page(request: Request) -> bool:
    """Whether a browser is opening the address as a page."""
    accept = request.headers.get("accept", "").lower().replace(" ", "")
    has_a_key = request.headers.get("authorization", "").lower().startswith("bearer")
    return accept.startswith("text/html") and not accept.startswith(_JAVAS_DEFAULT) and not has_a_key


def address_a_stranger(request: Request) -> None:
    """For a link's holder: from here on an error keeps its code, and names nothing in the workspace."""
    request.scope[_STRANGER] = True


def is_for_a_stranger(request: Request) -> bool:
    return _STRANGER in request.scope


def responder(page: Callable[[Request, ApiError], Response]) -> Respond:
    async def respond(request: Request, exception: Exception) -> Response:
        error = as_api_error(request, exception)
        refusals.record(request, error.code)
        response = page(request, error) if wants_page(request) else _as_json(request, error)
        response.headers.add_vary_header("Accept")
        return response

    return respond


def install(app: FastAPI, respond: Respond) -> None:
    for kind in KINDS:
        app.add_exception_handler(kind, respond)


def _as_json(request: Request, error: ApiError) -> Response:
    headers, message = dict(error.headers), error.message
    if is_for_a_stranger(request) and error.code not in _NAMING_NOTHING:
        message = "The link's file can't be had now."
    if error.status == 401:
        guide = f"{base_path(request)}/agent"
        headers = {"WWW-Authenticate": challenge(request), "Link": f'<{guide}>; rel="help"'} | headers
        message += f" GET {guide} is a guide, and needs no key."
    return JSONResponse({"error": error.code, "message": message}, error.status, headers)


def as_api_error(request: Request, exception: Exception) -> ApiError:
    match exception:
        case ApiError():
            return exception
        case RequestValidationError():
            return invalid(exception.errors())
        case HTTPException(status_code=404):
            return no_such_route()
        case HTTPException(status_code=405):
            return _wrong_method(request)
        case HTTPException():
            return ApiError(Code.INVALID_REQUEST, str(exception.detail))
        case OwnerError():
            return ApiError(Code[exception.code.upper()], exception.message)
        case RecordsError():
            return ApiError(Code.RECORDS_UNREADABLE, str(exception))
        case KubeError():
            return ApiError(
                Code.CLUSTER_UNREACHABLE, f"Kubernetes did not take the change: {exception.message}"
            )
        case ClientDisconnect():
            return ApiError(Code.INVALID_REQUEST, "The connection closed before the body had arrived.")
        case _:
            return ApiError(Code.INTERNAL_ERROR, "The API failed. Its log has the details.")


def _wrong_method(request: Request) -> ApiError:
    """The router stops at the first route of the path, and knows only that one's methods."""
    routes = request.app.router.routes

    def takers(method: str) -> list[BaseRoute]:
        return [each for each in routes if each.matches({**request.scope, "method": method})[0] is Match.FULL]

    by_method = {method: found for method in _METHODS if (found := takers(method))}
    # The last route takes every path that is left, as a file's.
    own = [method for method, found in by_method.items() if found != routes[-1:]]
    allowed = ", ".join(own or by_method)
    advice = f"It takes {allowed}." if own else "A file is changed under /files/."
    return ApiError(
        Code.METHOD_NOT_ALLOWED, f"This route takes no {request.method}. {advice}", {"Allow": allowed}
    )


def _describe(problem: Mapping[str, Any]) -> str:
    """Names the field, and never repeats its value, which may be a secret."""
    source, *path = problem["loc"]
    field = ".".join(str(part)[:80] for part in path) or source
    text = "unknown field" if problem["type"] == "extra_forbidden" else problem["msg"]
    return f"{field}: {text.removeprefix('Value error, ')}."
