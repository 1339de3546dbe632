"""TCP connections that the API has made from here, so that they come from the workspace's address."""

import asyncio
import contextlib
import socket
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from execbay_executor.jail.layout import Surroundings
from execbay_executor.network.dial import dial
from execbay_executor.protocol.calls.sandbox import OpenConnection
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import FRAME_BYTES
from execbay_executor.system.tasks import first_of


class Connections:
    def __init__(self, around: Surroundings) -> None:
        self._around = around
        self._closed: list[IPv4Network | IPv6Network] = []
        self._refusal = ""

    def restrict(self, closed: list[str], refusal: str) -> None:
        self._closed, self._refusal = list(map(ip_network, closed)), refusal

    async def open(self, request: OpenConnection, channel: Channel) -> None:
        loop = asyncio.get_running_loop()

        async def outward() -> None:
            while data := await channel.receive(FRAME_BYTES):
                await loop.sock_sendall(connection, data)

        async def inward() -> None:
            while data := await loop.sock_recv(connection, FRAME_BYTES):
                await channel.send(data)

        with await asyncio.to_thread(self._dial, request.host, request.port) as connection:
            connection.setblocking(False)
            await channel.send_message({})
            with contextlib.suppress(OSError):
                await first_of(outward(), inward(), channel.failure())

    def _dial(self, host: str, port: int) -> socket.socket:
        """A policy only drops packets, so without the gateway the refusal is worked out here."""
        if self._around.proxy:
            return dial(host, port, self._around.proxy)
        try:
            found = socket.getaddrinfo(host.encode(), port, type=socket.SOCK_STREAM)
        except OSError as error:
            raise RefusalError(
                Refusal.DESTINATION_UNREACHABLE, f"{host} can't be resolved: {error}"
            ) from None
        addresses = [ip_address(each[4][0]) for each in found]
        unmapped = [getattr(each, "ipv4_mapped", None) or each for each in addresses]
        if any(address in closed for address in unmapped for closed in self._closed):
            raise RefusalError(Refusal.DESTINATION_CLOSED, self._refusal.replace("{host}", host))
        # By address, so that a second look-up can't give another. A pod seldom has a way out by IPv6.
        return dial(str(min(addresses, key=lambda each: each.version)), port, None)
