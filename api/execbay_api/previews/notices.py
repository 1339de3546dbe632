"""Our own replies on a preview's origin: a page for a browser, and the API's error for all else."""

from pathlib import Path

import jinja2
from fastapi import Response
from fastapi.responses import HTMLResponse, JSONResponse

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError, StartingError

_PAGE = jinja2.Template((Path(__file__).parent / "notice.html").read_text(), autoescape=True)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
}
# To a visitor, these are a site that is down.
_STATUSES = {Code.EXECUTOR_NOT_READY: 503, Code.NOTHING_LISTENS: 502}
# Each with a title, and what to do about it.
_WORDS = {
    Code.PORT_NOT_FOUND: ("This link has ended", "Ask whoever sent it for a new one."),
    Code.NOTHING_LISTENS: ("Nothing is listening", "Start the server in the workspace, then reload."),
    Code.EXECUTOR_NOT_READY: ("The workspace is stopped", "Reload once it runs again."),
    Code.BAD_APPLICATION_REPLY: ("The server gave no answer", "Its own output may say why."),
    Code.UNAUTHORIZED: ("This preview is private", ""),
    Code.FORBIDDEN: ("This preview is private", ""),
}
_OTHER_WORDS = ("This preview can't be shown", "")
_STARTING_WORDS = ("The workspace is starting", "This page tries again by itself.")


def notice(error: ApiError, accept: bytes) -> Response:
    status = _STATUSES.get(error.code, error.status)
    # The header tells our reply from the application's own.
    headers = {**_HEADERS, **error.headers, "X-Execbay-Error": error.code}
    if status == 401:
        headers["WWW-Authenticate"] = 'Bearer realm="execbay"'
    if b"text/html" not in accept:
        return JSONResponse({"error": error.code, "message": error.message}, status, headers)
    if isinstance(error, StartingError):
        page = _PAGE.render(words=_STARTING_WORDS, message="")
        return HTMLResponse(page, status, {**headers, "Refresh": "2"})
    page = _PAGE.render(words=_WORDS.get(error.code, _OTHER_WORDS), message=error.message)
    return HTMLResponse(page, status, headers)
