"""Assembles the HTTP application: each door gets the features that it uses."""

import contextlib
from collections.abc import AsyncIterator
from importlib.metadata import version

from fastapi import APIRouter, FastAPI
from starlette.types import ASGIApp

from execbay_api.dav import routes as dav
from execbay_api.e2b_site import with_e2b
from execbay_api.mcp.features import Features
from execbay_api.mcp.oauth import discovery, endpoints
from execbay_api.mcp.oauth.admission import Admission
from execbay_api.mcp.origins import Origins
from execbay_api.mcp.server import MCP
from execbay_api.pages import browser, consent, errors, forms, member_sign_in, passwords, rendering
from execbay_api.pages import ports as preview_sign_in
from execbay_api.pages.console import activity, servers, terminal
from execbay_api.pages.console import routes as console
from execbay_api.pages.console import snapshots as console_snapshots
from execbay_api.pages.console.frame import Frame as ConsoleFrame
from execbay_api.pages.console.overview import Overview
from execbay_api.pages.file_views import FileViews
from execbay_api.pages.fleet import access as fleet_access
from execbay_api.pages.fleet import entrance
from execbay_api.pages.fleet import usage as fleet_usage
from execbay_api.pages.fleet import workspaces as fleet_list
from execbay_api.pages.fleet.frame import Frame
from execbay_api.previews.door import Previews
from execbay_api.previews.proxy import Proxy
from execbay_api.rest import (
    about,
    access,
    anywhere,
    archives,
    commands,
    files,
    jobs,
    links,
    ports,
    reference,
    restart,
    snapshots,
    ssh,
    targets,
    workspaces,
)
from execbay_api.rest.bare_download import BareDownload
from execbay_api.rest.guide import routes as guide
from execbay_api.rest.plain_exec import PlainExec
from execbay_api.services import Services
from execbay_api.web import failures
from execbay_api.web.base_url import StripBaseURL
from execbay_api.web.observing import Observing
from execbay_kube.background import vital_tasks

# With the time for open calls, this fits the pod's grace period.
_DRAIN_SECONDS = 305

_respond_to_failure = failures.responder(errors.page)


def build_site(services: Services) -> ASGIApp:
    """All that the HTTP port serves: previews at their hosts, and the API at any other."""
    # Outside the application, so that it also sees the replies to unexpected errors.
    api = Observing(
        StripBaseURL(PlainExec(build_app(services), services.sign_in, services.commands, _respond_to_failure))
    )
    proxy = Proxy(services.tunnels)
    site = Previews(api, services.preview_hosts, services.ports, services.visitors, proxy, services.sign_in)
    return with_e2b(site, services, proxy) if services.settings.has_e2b else site


def build_app(services: Services) -> FastAPI:
    origins = Origins([services.settings.public_url, *services.settings.mcp_origins])
    admission = Admission(services.sign_in, services.client_tokens, services.oauth_addresses)
    mcp = MCP(admission, origins, _mcp_features(services))

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with vital_tasks() as launch, mcp.sessions.run():
            services.start(launch)
            yield
            await services.runner.drain(_DRAIN_SECONDS)

    app = FastAPI(
        title="execbay",
        summary="A durable Linux workspace for an agent.",
        version=version("execbay"),
        lifespan=lifespan,
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    for router in (
        *_rest(services),
        dav.router(services.sign_in, services.files, services.transfers),
        *_fleet(services),
        *_pages(services),
    ):
        app.include_router(router)
    app.router.routes += [
        mcp.route,
        *discovery.routes(services.oauth_addresses, bool(services.settings.oauth_client_hosts)),
        *endpoints.routes(services.token_exchange),
    ]
    app.mount(reference.ASSETS_PATH, reference.assets)
    app.mount("/static", rendering.assets)
    # Last, since it takes every path that is left.
    app.router.routes.append(BareDownload(services.sign_in, services.files, services.transfers))
    failures.install(app, _respond_to_failure)
    app.add_exception_handler(forms.FormError, forms.respond)
    return app


def _rest(services: Services) -> list[APIRouter]:
    """They are tried in this order, so the busiest come first."""
    sign_in, transfers = services.sign_in, services.transfers
    return [
        commands.router(sign_in, services.commands),
        anywhere.router(sign_in, transfers),
        files.router(sign_in, services.files, transfers),
        archives.router(sign_in, services.files, transfers),
        restart.router(sign_in, services.restarts),
        *snapshots.routers(sign_in, services.snapshots, services.restores, services.forks),
        jobs.router(sign_in, services.jobs, services.view, services.sandboxes),
        *links.routers(sign_in, services.links, services.files, transfers),
        ports.router(sign_in, services.ports, services.tunnels),
        *targets.routers(sign_in, services.targets),
        ssh.router(sign_in, services.ssh),
        access.router(sign_in, services.access),
        *workspaces.routers(
            sign_in, services.creation, services.workspaces, services.accounts, services.usage
        ),
        *about.routers(sign_in, services.about, services.caches),
        guide.router,
        reference.router,
    ]


def _fleet(services: Services) -> list[APIRouter]:
    frame, accounts = Frame(services.sign_in, services.inbox), services.accounts
    return [
        entrance.router(services.sign_in),
        *fleet_list.routers(frame, services.view, accounts, services.creation, services.bulk),
        *fleet_usage.routers(frame, accounts, services.usage),
        *fleet_access.routers(
            frame, services.account_keys, services.connected_clients, services.account_sessions
        ),
    ]


def _pages(services: Services) -> list[APIRouter]:
    sign_in = services.sign_in
    return [
        consent.router(sign_in, services.view, services.consents),
        member_sign_in.router(sign_in, services.identity_provider, services.settings.namespaces),
        passwords.router(sign_in, services.password_changes),
        *browser.routers(
            sign_in, FileViews(services.view, services.files, services.transfers, services.links)
        ),
        *_console(services),
        preview_sign_in.router(sign_in, services.ports, services.visitors),
    ]


def _console(services: Services) -> list[APIRouter]:
    frame = ConsoleFrame(services.sign_in, services.view, services.access)
    overview = Overview(
        frame,
        services.owner,
        services.activities,
        services.targets,
        services.links,
        services.ssh,
        services.ports,
        services.connected_clients,
    )
    return [
        *console.routers(overview, services.suspensions, services.workspace_keys),
        *activity.routers(frame, services.activities),
        *terminal.routers(frame, services.terminals),
        *console_snapshots.routers(frame, services.snapshots, services.restores, services.forks),
        *servers.routers(frame, services.owner, services.targets),
    ]


def _mcp_features(services: Services) -> Features:
    return Features(
        about=services.about,
        access=services.access,
        accounts=services.accounts,
        authorizer=services.authorizer,
        commands=services.commands,
        creation=services.creation,
        executors=services.executors,
        files=services.files,
        forks=services.forks,
        jobs=services.jobs,
        links=services.links,
        ports=services.ports,
        restarts=services.restarts,
        restores=services.restores,
        sandboxes=services.sandboxes,
        snapshots=services.snapshots,
        ssh=services.ssh,
        targets=services.targets,
        transfers=services.transfers,
        view=services.view,
        workspaces=services.workspaces,
    )
