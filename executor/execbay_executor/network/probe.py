"""Shows that the pod's NetworkPolicy is in force, by failing to reach a listener that is known to be open."""

import asyncio
import contextlib
import socket

from execbay_executor.network import routes
from execbay_executor.protocol.calls.shell import ProbeNetwork
from execbay_executor.protocol.channels import Channel

# Several attempts, so that one lost packet is not taken for a policy. The kernel completes a handshake by
# itself, so a busy listener or a busy supervisor does not look like one either.
_PAUSES = (0.02, 0.03, 0.15)


class Probe:
    def __init__(self) -> None:
        self._blocked = False

    async def run(self, request: ProbeNetwork, channel: Channel) -> None:
        """Once it has been blocked, this container dials no more."""
        # Policies bind one interface, and dialling shows nothing about another.
        if routes.has_second_way_out(routes.read(), request.addresses):
            await channel.send_message({"blocked": False, "second_interface": True})
            return
        self._blocked = self._blocked or not await reaches(request.addresses, request.port)
        await channel.send_message({"blocked": self._blocked})


async def reaches(addresses: list[str], port: int) -> bool:
    with contextlib.ExitStack() as stack:
        attempts: list[socket.socket] = []
        for pause in _PAUSES:
            for address in addresses:
                family = socket.AF_INET6 if ":" in address else socket.AF_INET
                attempts.append(attempt := stack.enter_context(socket.socket(family)))
                attempt.setblocking(False)
                attempt.connect_ex((address, port))
            await asyncio.sleep(pause)
            if any(map(_is_connected, attempts)):
                return True
    return False


def _is_connected(attempt: socket.socket) -> bool:
    try:
        attempt.getpeername()
    except OSError:
        return False
    return True
