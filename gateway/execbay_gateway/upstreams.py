"""Where the upstream proxies are now, and how to log in.

Squid is given addresses: it ignores the search list, and after one failed look-up of a name it takes that
proxy for down for an hour.
"""

import asyncio
import logging
import socket
import time
from ipaddress import ip_address
from typing import NamedTuple

from execbay_crds.upstream import Login, LoginError, UpstreamProxy

# A name may answer with some of its addresses at a time, and each change is a reload.
_KEPT_SECONDS = 60
_LOOK_UP_SECONDS = 5

log = logging.getLogger(__name__)


class Peer(NamedTuple):
    addresses: list[str]
    login: Login | None


class Upstream:
    def __init__(self, proxy: UpstreamProxy) -> None:
        self._proxy = proxy
        self._login = proxy.read_login()
        self._seen_at: dict[str, float] = {}

    async def look(self) -> Peer:
        """What can't be found out stays as it was."""
        try:
            self._login = self._proxy.read_login()
        except (LoginError, OSError) as error:
            log.error("%s", error)
        try:
            async with asyncio.timeout(_LOOK_UP_SECONDS):
                loop = asyncio.get_running_loop()
                found = await loop.getaddrinfo(self._proxy.host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            log.warning("The upstream proxy %s does not resolve: %r", self._proxy.host, error)
        else:
            now = time.monotonic()
            kept = {address: at for address, at in self._seen_at.items() if now - at < _KEPT_SECONDS}
            self._seen_at = kept | {str(each[4][0]): now for each in found}
        return Peer(sorted(self._seen_at, key=lambda each: (ip_address(each).version, each)), self._login)
