"""Assembles the HTTP application."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from importlib.metadata import version

from fastapi import FastAPI

from execbay_api import services
from execbay_api.core.settings import Settings
from execbay_api.dav import routes as dav
from execbay_api.executors import warm_streams
from execbay_api.mcp.server import MCP
from execbay_api.pages import browser, rendering
from execbay_api.pages.console import routes as console
from execbay_api.pages.console import servers
from execbay_api.rest import (
    about,
    access,
    anywhere,
    commands,
    files,
    jobs,
    links,
    reference,
    restart,
    ssh,
    targets,
)
from execbay_api.rest.guide import routes as guide
from execbay_api.web import failures
from execbay_api.web.base_url import StripBaseURL


def build_app(settings: Settings) -> FastAPI:
    mcp = MCP()

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, services.Services]]:
        async with services.running(settings) as running, mcp.sessions.run():
            cluster = running.directory.cluster
            warming = asyncio.create_task(
                warm_streams.keep_streams(cluster, running.streams, settings.namespaces)
            )
            yield {"services": running}
            warming.cancel()

    app = FastAPI(
        title="execbay",
        summary="A durable Linux workspace for an agent.",
        version=version("execbay"),
        lifespan=lifespan,
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    for module in (
        commands,
        restart,
        anywhere,
        files,
        links,
        jobs,
        targets,
        ssh,
        access,
        about,
        guide,
        reference,
        dav,
        browser,
        console,
        servers,
    ):
        app.include_router(module.router)
    for router in (
        targets.owner_router,
        links.open_router,
        about.open_router,
        browser.actions,
        console.actions,
        servers.actions,
    ):
        app.include_router(router)
    app.router.routes.append(mcp.route)
    app.mount(reference.ASSETS_PATH, reference.assets)
    app.mount("/static", rendering.assets)
    # Last, since it takes every path that is left.
    app.router.routes.append(files.BareDownload())
    app.add_middleware(StripBaseURL)
    failures.install(app)
    return app
