"""The address of one of the release's Services, for those who can't or must not resolve its name."""

import asyncio
import logging
import socket

log = logging.getLogger(__name__)


async def address_of(host: str) -> str:
    """Waits for the name: the Service may be made at the same moment as this pod."""
    while True:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
            return str(found[0][4][0])
        except socket.gaierror as error:
            log.warning("Waiting for %s: %s", host, error)
            await asyncio.sleep(1)
