"""An error as a page, for a browser that opened the address. A program gets the same error as JSON."""

from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlencode

from fastapi import Request, Response

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError, StartingError
from execbay_api.pages import sessions
from execbay_api.pages.rendering import render
from execbay_api.web.base_url import addressed
from execbay_api.web.failures import is_for_a_stranger
from execbay_kube import logs

_RETRY_SECONDS = "3"


class Words(NamedTuple):
    icon: str
    title: str
    advice: str
    # Whether the API's own message adds nothing for a person.
    suffice: bool = True


_GONE = "It may have been moved, renamed or deleted."
_BY_CODE = {
    Code.NOT_FOUND: Words("search", "There is no page here", "Check the address for a slip."),
    Code.FILE_NOT_FOUND: Words("search", "There is nothing by that name", _GONE),
    Code.NOT_A_FOLDER: Words("file", "That is not a folder", "Open it from the folder that it is in."),
    Code.IS_A_FOLDER: Words("folder", "That is a folder", "Open it in the file browser."),
    Code.SYMLINK_REFUSED: Words("link", "That is a symbolic link", "Open what it points to instead."),
    Code.SPECIAL_FILE: Words("file", "That is not an ordinary file", "Only a command can read it."),
    Code.INVALID_PATH: Words("warning", "That is no path in the workspace", "", suffice=False),
    Code.METHOD_NOT_ALLOWED: Words("plug", "This address is for programs", "A browser can't open it."),
    Code.EXECUTOR_NOT_READY: Words("pause", "The workspace is not running", "", suffice=False),
    Code.EXECUTOR_UNREACHABLE: Words("plug", "The workspace does not answer", "Try again soon.", False),
    Code.INTERNAL_ERROR: Words(
        "warning", "Something went wrong", "If it happens again, pass on the id below."
    ),
}
_BY_STATUS = {
    401: Words("lock", "This needs a key", "", suffice=False),
    403: Words("lock", "You can't open this", "", suffice=False),
    404: Words("search", "That was not found", "", suffice=False),
    429: Words("clock", "That was too much at once", "", suffice=False),
}
_REFUSED = Words("warning", "That did not work", "", suffice=False)
_FAILED = Words("warning", "Something went wrong", "Try again soon.", suffice=False)
_STARTING = Words("clock", "The workspace is waking up", "This page tries again by itself.")

_DEAD_LINK = Words(
    "link", "This link does not work", "It has expired, was revoked, or its file is gone. Ask for a new one."
)
_WAITING_LINK = Words("clock", "The file is on its way", "This page tries again by itself.")
_STALLED_LINK = Words("clock", "The file can't be had right now", "Try again later.")
_LINK_IS_OVER = (403, 404)


def words_for(error: ApiError) -> Words:
    if isinstance(error, StartingError):
        return _STARTING
    return _BY_CODE.get(error.code) or _BY_STATUS.get(
        error.status, _FAILED if error.status >= 500 else _REFUSED
    )


def page(request: Request, error: ApiError) -> Response:
    if error.status == 401 and "WWW-Authenticate" not in error.headers and (way_in := _signing_in(request)):
        return way_in
    is_stranger, is_starting = is_for_a_stranger(request), isinstance(error, StartingError)
    response = render(
        request,
        "error.html",
        error,
        error_code=error.code,
        words=_words_for_a_link(error) if is_stranger else words_for(error),
        is_stranger=is_stranger,
        is_in_console=_is_in_console(request),
        may_pass=request.method == "GET" and (error.status >= 500 or error.status == 429),
        request_id=logs.request_id.get(),
    )
    if is_starting and request.method == "GET":
        response.headers["Refresh"] = _RETRY_SECONDS
    if error.status == 401:
        # Basic would open the browser's own prompt.
        response.status_code = 401
        response.headers.setdefault("WWW-Authenticate", 'Bearer realm="execbay"')
    return response


def _words_for_a_link(error: ApiError) -> Words:
    if isinstance(error, StartingError):
        return _WAITING_LINK
    return _DEAD_LINK if error.status in _LINK_IS_OVER or error.code == Code.IS_A_FOLDER else _STALLED_LINK


def _signing_in(request: Request) -> Response | None:
    """None for a route that no session opens."""
    path: str = request.scope["path"]
    if addressed(request) is None:
        return (
            sessions.to_sign_in(request) if path.startswith("/console/") and request.method == "GET" else None
        )
    if _is_in_console(request):
        response = sessions.sign_in_page(request, "owner")
    elif "path" in request.path_params:
        # A download would leave the form on the screen, so the form leads to the file's page.
        query = urlencode({"view": unquote_to_bytes(request.path_params["path"].encode("latin-1"))})
        at_home = Request({**request.scope, "path": "/", "query_string": query.encode()})
        response = sessions.sign_in_page(at_home, "agent")
    elif path.startswith("/api/browser/"):
        response = sessions.sign_in_page(request, "agent")
    else:
        return None
    # Only the form has this status. A member is led on, or told that there is no such workspace.
    if response.status_code == 200:
        response.status_code = 401
        response.headers["WWW-Authenticate"] = 'Bearer realm="execbay"'
    return response


def _is_in_console(request: Request) -> bool:
    return addressed(request) is None or request.scope["path"].split("/")[1:2] == ["console"]
