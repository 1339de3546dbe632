import contextlib
from collections.abc import AsyncIterator, Sequence
from typing import Literal
from urllib.parse import quote

from execbay.aio.transport import AsyncTransport
from execbay.errors import UsageError
from execbay.models import Listener, Port


class AsyncPorts:
    def __init__(self, transport: AsyncTransport) -> None:
        self._transport = transport

    async def open(
        self,
        port: int,
        *,
        access: Literal["private", "link"] = "private",
        expires_in: int | None = None,
        keep_host: bool = False,
    ) -> Port:
        """Gives the web server on that port a URL. With `access="link"`, anyone who has it can visit."""
        body = {"port": port, "access": access, "expires_in": expires_in, "keep_host": keep_host}
        # A second attempt would leave a URL open that nobody knows of.
        reply = await self._transport.call(
            "POST", "v1/ports", repeatable=False, final="too_many_ports", json=body
        )
        return Port(**reply)

    async def list(self) -> Sequence[Port]:
        return [Port(**each) for each in (await self._transport.call("GET", "v1/ports"))["ports"]]

    async def listening(self) -> Sequence[Listener]:
        """The servers that a port or a forward can reach."""
        return [Listener(**each) for each in (await self._transport.call("GET", "v1/ports"))["listening"]]

    async def revoke(self, port_id: str) -> None:
        """Ends the URL, and closes its connections."""
        if not port_id.strip("."):
            raise UsageError(f"{port_id!r} is no port's id.")
        await self._transport.remove(f"v1/ports/{quote(port_id, safe='')}")

    @contextlib.asynccontextmanager
    async def forward(
        self, port: int, *, local_port: int = 0, address: str = "127.0.0.1"
    ) -> AsyncIterator[tuple[str, int]]:
        """Carries plain TCP from a local port, by default a free one. Gives its address and its number."""
        # Loaded late, which keeps the `execbay` command quick to start.
        from execbay.forwarding import Address, Remote, async_forwarding

        if not (1 <= port <= 65535 and 0 <= local_port <= 65535):
            raise UsageError("A port is a number from 1 to 65535.")
        # A wrong key or an old executor is an error now, and not at each connection.
        await self.listening()
        remote = Remote(*self._transport.bare(f"v1/forward/{port}"))
        async with async_forwarding(remote, Address(address, local_port)) as local:
            yield local
