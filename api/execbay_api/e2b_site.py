"""Assembles the door for E2B's SDKs."""

from starlette.types import ASGIApp

from execbay_api.e2b import failures, interpreter
from execbay_api.e2b.addresses import DAEMON_PORT, INTERPRETER_PORT, Addresses
from execbay_api.e2b.auto_pause import AutoPause
from execbay_api.e2b.control.making import Making
from execbay_api.e2b.control.replies import Replies
from execbay_api.e2b.control.routes import Control
from execbay_api.e2b.control.snapshots import SandboxSnapshots
from execbay_api.e2b.directory import Directory
from execbay_api.e2b.door import Door
from execbay_api.e2b.entry import Entry
from execbay_api.e2b.inside import app as inside
from execbay_api.e2b.lifetime import Lifetime
from execbay_api.e2b.preview import Preview
from execbay_api.e2b.sandbox import variables_of
from execbay_api.e2b.tokens import Tokens
from execbay_api.features.kernels.service import Kernels
from execbay_api.features.metrics import Metrics
from execbay_api.previews.proxy import Proxy
from execbay_api.services import Services
from execbay_api.web.observing import Observing


def with_e2b(others: ASGIApp, services: Services, proxy: Proxy) -> Door:
    view, addresses = services.view, Addresses(services.preview_hosts)
    directory, lifetime = Directory(view), Lifetime(services.workspaces)
    entry = Entry(services.sign_in, view, services.reads, directory, Tokens(view, services.keys), lifetime)
    services.chores.append(AutoPause(directory, services.workspaces).run)
    kernels = Kernels(services.commands, services.tunnels, services.notes, variables_of)
    parts: dict[int | None, ASGIApp] = {
        None: _control(services, entry, addresses),
        INTERPRETER_PORT: failures.new_app([interpreter.routes(entry, kernels)]),
        DAEMON_PORT: inside.build(entry, services.processes, services.tree),
    }
    preview = Preview(entry, addresses, services.issuers, services.visitors, proxy)
    return Door(others, addresses, {port: Observing(app) for port, app in parts.items()}, preview)


def _control(services: Services, entry: Entry, addresses: Addresses) -> ASGIApp:
    snapshots = SandboxSnapshots(services.authorizer, services.snapshots, services.workspaces.templates)
    making = Making(services.view, services.creation, services.forks, snapshots, entry.lifetime)
    replies = Replies(addresses, entry.tokens)
    control = Control(entry, services.workspaces, making, snapshots, Metrics(services.executors), replies)
    return failures.new_app(control.routers())
