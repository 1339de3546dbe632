"""/openapi.json and /docs. Everything that the page loads comes from this server."""

from importlib.resources import files

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from execbay_api.web.base_url import base_path

router = APIRouter(include_in_schema=False)

ASSETS_PATH = "/static/reference"
assets = StaticFiles(directory=str(files("fastapi_offline") / "static"))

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
    base = base_path(request)
    return get_swagger_ui_html(
        openapi_url=f"{base}/openapi.json",
        title="execbay API",
        swagger_js_url=f"{base}{ASSETS_PATH}/swagger-ui-bundle.js",
        swagger_css_url=f"{base}{ASSETS_PATH}/swagger-ui.css",
        swagger_favicon_url="data:,",
        swagger_ui_parameters={"validatorUrl": None},
    )
