import gc
import logging
import signal
import socket
import sys

import uvicorn
import uvloop
from starlette.types import ASGIApp

from execbay_api.app import build_site
from execbay_api.core import heap
from execbay_api.core.settings import Settings
from execbay_api.core.shutdown import shutting_down
from execbay_api.services import Services
from execbay_api.web.wire import WiredProtocol
from execbay_executor.system.descriptors import raise_open_file_limit
from execbay_kube import cluster as kube
from execbay_kube import logs, metrics

# Longer than a load balancer keeps an idle connection, or it would send a request as we close.
_KEEP_ALIVE_SECONDS = 620
# After SIGTERM: serve on until the Service has dropped this pod, then finish the calls in hand.
_LAME_DUCK_SECONDS = 3
_DRAIN_SECONDS = 50


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        shutting_down.set()
        await super().shutdown(sockets)


async def serve(settings: Settings) -> None:
    async with kube.connect() as cluster:
        services = Services(cluster, settings)
        services.chores.append(heap.trim)
        await _serve_http(build_site(services), settings)


async def _serve_http(site: ASGIApp, settings: Settings) -> None:
    # One socket for each family: on a shared one, IPv4 peers would not match the ranges of trusted proxies.
    families = [socket.AF_INET, *([socket.AF_INET6] if socket.has_dualstack_ipv6() else [])]
    listeners = [socket.create_server(("", settings.http_port), family=family) for family in families]
    config = uvicorn.Config(
        site,
        http=WiredProtocol,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        forwarded_allow_ips=[str(network) for network in settings.trusted_proxies],
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_lame_duck=_LAME_DUCK_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    await _Server(config).serve(listeners)


if __name__ == "__main__":
    raise_open_file_limit()
    # The first logs every command, and the second every call.
    logs.configure(quiet=["asyncssh", "mcp"], below=logging.ERROR)
    metrics.serve()
    # uvicorn raises the signal again once it has drained, which would make a clean end look like a crash.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # What the imports made stays for good, and a collection that walks it holds up every call.
    gc.freeze()
    uvloop.run(serve(Settings()))
