from pathlib import Path
from typing import Any

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from execbay_api.core.errors import ApiError
from execbay_api.pages.agent_text import visible
from execbay_api.pages.screen import screen
from execbay_api.web.base_url import addressed, base_path
from execbay_crds.duration import written

_HERE = Path(__file__).parent

assets = StaticFiles(directory=_HERE / "static")

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(duration=written, screen=screen, visible=visible)


def render(request: Request, template: str, error: ApiError | None = None, **values: Any) -> Response:
    """A page that reports an error has its status. A refused sign-in is a 403, which opens no prompt."""
    html = _templates.get_template(template).render(
        base=base_path(request), workspace_ref=addressed(request), problem=error and error.message, **values
    )
    status = 200 if error is None else 403 if error.status == 401 else error.status
    return HTMLResponse(html, status, {**_HEADERS, **(error.headers if error else {})})
