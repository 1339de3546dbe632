"""The listener for stand-in URLs, and what it needs to run."""

import asyncio
import logging
from collections import Counter

from aiohttp import web

from execbay_crds import gateway
from execbay_gateway.credentials.admission import Admission
from execbay_gateway.credentials.forwarding import Forwarder
from execbay_gateway.credentials.tunnels import BUFFER_BYTES, Tunnels
from execbay_gateway.credentials.uses import Uses
from execbay_gateway.judge import Judge
from execbay_gateway.settings import Settings
from execbay_kube.cluster import Cluster

CONNECTIONS_OF_ONE = 256

# Longer than clients keep an idle connection, so that it is they who close it.
_IDLE_SECONDS = 120
_LINE_BYTES, _HEADERS = 8190, 64

# aiohttp would log a bad request's text.
_unheard = logging.getLogger(f"{__name__}.http")
_unheard.disabled = True


class _Server(web.Server):
    def __init__(self, forwarder: Forwarder) -> None:
        super().__init__(
            forwarder.handle,
            handler_cancellation=True,
            logger=_unheard,
            access_log=None,
            auto_decompress=False,
            keepalive_timeout=_IDLE_SECONDS,
            read_bufsize=BUFFER_BYTES,
            max_line_size=_LINE_BYTES,
            max_field_size=_LINE_BYTES,
            max_headers=_HEADERS,
        )
        self._peers: dict[web.RequestHandler, str] = {}
        self._counts: Counter[str] = Counter()

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        peer = self._peers[handler] = (transport.get_extra_info("peername") or [""])[0]
        self._counts[peer] += 1
        if self._counts[peer] > CONNECTIONS_OF_ONE:
            transport.abort()

    def connection_lost(self, handler: web.RequestHandler, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        self._counts[peer := self._peers.pop(handler)] -= 1
        if not self._counts[peer]:
            del self._counts[peer]


class StandIns:
    def __init__(self, cluster: Cluster, settings: Settings, judge: Judge) -> None:
        self._address = str(settings.pod_ip)
        self._admission = Admission(cluster, settings.namespaces, judge)
        self._tunnels = Tunnels(settings)
        self._forwarder = Forwarder(self._admission, Uses(cluster), self._tunnels)

    async def run(self) -> None:
        server, loop = _Server(self._forwarder), asyncio.get_running_loop()
        listener = await loop.create_server(server, self._address, gateway.STAND_IN_PORT, backlog=1024)
        try:
            await asyncio.gather(self._tunnels.run(), *(each.run() for each in self._admission.caches))
        finally:
            listener.close()

    async def loaded(self) -> None:
        await asyncio.gather(*(each.loaded() for each in self._admission.caches))
