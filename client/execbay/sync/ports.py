# Written by hack/generate from execbay/aio. Do not edit.
import contextlib
from collections.abc import Iterator, Sequence
from typing import Literal
from urllib.parse import quote

from execbay.errors import UsageError
from execbay.models import Listener, Port
from execbay.sync.transport import Transport


class Ports:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def open(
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
        reply = self._transport.call("POST", "v1/ports", repeatable=False, final="too_many_ports", json=body)
        return Port(**reply)

    def list(self) -> Sequence[Port]:
        return [Port(**each) for each in (self._transport.call("GET", "v1/ports"))["ports"]]

    def listening(self) -> Sequence[Listener]:
        """The servers that a port or a forward can reach."""
        return [Listener(**each) for each in (self._transport.call("GET", "v1/ports"))["listening"]]

    def revoke(self, port_id: str) -> None:
        """Ends the URL, and closes its connections."""
        if not port_id.strip("."):
            raise UsageError(f"{port_id!r} is no port's id.")
        self._transport.remove(f"v1/ports/{quote(port_id, safe='')}")

    @contextlib.contextmanager
    def forward(
        self, port: int, *, local_port: int = 0, address: str = "127.0.0.1"
    ) -> Iterator[tuple[str, int]]:
        """Carries plain TCP from a local port, by default a free one. Gives its address and its number."""
        # Loaded late, which keeps the `execbay` command quick to start.
        from execbay.forwarding import Address, Remote, forwarding

        if not (1 <= port <= 65535 and 0 <= local_port <= 65535):
            raise UsageError("A port is a number from 1 to 65535.")
        # A wrong key or an old executor is an error now, and not at each connection.
        self.listening()
        remote = Remote(*self._transport.bare(f"v1/forward/{port}"))
        with forwarding(remote, Address(address, local_port)) as local:
            yield local
