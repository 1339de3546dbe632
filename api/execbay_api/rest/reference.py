"""/openapi.json and /docs. Everything that the page loads comes from this server."""

from importlib.resources import files

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from execbay_api.web.base_url import base_path

router = APIRouter(include_in_schema=False)

ASSETS_PATH = "/static/reference"
assets = StaticFiles(directory=str(files("fastapi_offline") / "static"))

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>execbay API</title>
<link rel="icon" href="{base}/static/logo.svg">
<link rel="stylesheet" href="{base}{assets}/swagger-ui.css">
<div id="swagger-ui"></div>
<script src="{base}{assets}/swagger-ui-bundle.js"></script>
<script src="{base}/static/reference.js"></script>
</html>
"""
_SECURITY_SCHEMES = {
    "key": {"type": "http", "scheme": "bearer", "description": "An API key"},
    "password": {
        "type": "http",
        "scheme": "basic",
        "description": "The user agent, and the workspace password",
    },
}


@router.get("/openapi.json")
async def schema(request: Request) -> Response:
    document = request.app.openapi()
    return JSONResponse(
        {
            **document,
            "servers": [{"url": base_path(request) or "/"}],
            "components": {**document["components"], "securitySchemes": _SECURITY_SCHEMES},
            "security": [{name: []} for name in _SECURITY_SCHEMES],
        }
    )


@router.get("/docs")
async def page(request: Request) -> Response:
    return HTMLResponse(_PAGE.format(base=base_path(request), assets=ASSETS_PATH))
