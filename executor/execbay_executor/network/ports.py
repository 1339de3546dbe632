"""Carries connections to the servers that commands have started on the pod's loopback."""

import asyncio
import contextlib
import socket
import time

from execbay_executor.network import listeners
from execbay_executor.protocol.calls.ports import AttendPorts, DialPort, ListListeners
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import Refusal, RefusalError, StreamError
from execbay_executor.protocol.jail import JAIL_USER
from execbay_executor.protocol.limits import FRAME_BYTES
from execbay_executor.protocol.ports import CONNECTIONS, Intake, WideWindows
from execbay_executor.server.activity import Activity
from execbay_executor.system.tasks import first_of

# A server with a full backlog drops a connection's first packets.
_CONNECT_SECONDS = 20
# A page's connections come in a burst, and one look at the listeners does for them all.
_FRESH_SECONDS = 0.1
_LISTED = 1000


class Ports:
    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self._open = 0
        self._wide_windows = WideWindows(4)
        self._attended_until = 0.0
        self._seen: list[listeners.Listener] = []
        self._seen_at = 0.0

    async def describe(self, _: ListListeners, channel: Channel) -> None:
        found = [each for each in listeners.read() if each.loopback_addresses and not each.is_a_jails]
        rows = [{"port": each.port, "address": each.address} for each in found[:_LISTED]]
        await channel.send_message({"listeners": rows})

    async def attend(self, request: AttendPorts, channel: Channel) -> None:
        self._activity.require_open()
        self._activity.touch()
        self._attended_until = time.monotonic() + request.seconds
        await channel.send_message({})

    async def dial(self, request: DialPort, channel: Channel) -> None:
        intake = Intake(channel, self._wide_windows)
        self._activity.require_open()
        if self._open >= CONNECTIONS:
            message = f"The workspace's ports have {CONNECTIONS} connections open."
            raise RefusalError(Refusal.TOO_MANY_CONNECTIONS, message)
        self._open += 1
        try:
            with await self._connect(request.port) as connection:
                self._note_traffic(request)
                await channel.send_message({})
                await first_of(self._carry(request, connection, channel, intake), channel.failure())
        finally:
            self._open -= 1
            intake.release()

    async def _carry(
        self, request: DialPort, connection: socket.socket, channel: Channel, intake: Intake
    ) -> None:
        loop = asyncio.get_running_loop()

        async def to_server() -> None:
            # A server may answer and close before it has read everything, and its answer still counts.
            with contextlib.suppress(OSError):
                while data := await intake.receive():
                    self._note_traffic(request)
                    await loop.sock_sendall(connection, data)
                connection.shutdown(socket.SHUT_WR)

        async def from_server() -> None:
            try:
                while data := await loop.sock_recv(connection, FRAME_BYTES):
                    self._note_traffic(request)
                    await channel.send(data)
            except OSError as error:
                raise StreamError("the server reset the connection") from error
            channel.close()

        await first_of(to_server(), from_server(), until=asyncio.FIRST_EXCEPTION)

    def _note_traffic(self, request: DialPort) -> None:
        if request.is_activity or time.monotonic() < self._attended_until:
            self._activity.touch()

    async def _connect(self, port: int) -> socket.socket:
        cause = f"Nothing listens on port {port} of the workspace's loopback."
        for address in self._addresses(port):
            with contextlib.ExitStack() as on_failure:
                try:
                    family = socket.AF_INET6 if ":" in address else socket.AF_INET
                    connection = on_failure.enter_context(socket.socket(family))
                    connection.setblocking(False)
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    async with asyncio.timeout(_CONNECT_SECONDS):
                        await asyncio.get_running_loop().sock_connect(connection, (address, port))
                except TimeoutError:
                    cause = f"The server on port {port} accepts no connection."
                    break
                except OSError:
                    continue
                on_failure.pop_all()
                return connection
        raise RefusalError(Refusal.NOTHING_LISTENS, cause)

    def _addresses(self, port: int) -> list[str]:
        now = time.monotonic()
        if now - self._seen_at > _FRESH_SECONDS or all(each.port != port for each in self._seen):
            self._seen, self._seen_at = listeners.read(), now
        found = [each for each in self._seen if each.port == port]
        if any(each.is_a_jails for each in found):
            message = f"The server on port {port} runs as the jail's user, {JAIL_USER}, and is out of reach."
            raise RefusalError(Refusal.NOTHING_LISTENS, message)
        return list(dict.fromkeys(address for each in found for address in each.loopback_addresses))
