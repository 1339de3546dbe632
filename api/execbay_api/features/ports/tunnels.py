"""TCP connections to a workspace's loopback. They have an exec stream of their own, apart from commands."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import Self

from cachetools import TTLCache
from prometheus_client import Gauge

from execbay_api.auth.caller import Caller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError, StartingError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.executors.calls import Connection, Executors
from execbay_api.features.ports.models import Listener, Listeners
from execbay_crds.duration import length
from execbay_executor.protocol.calls.ports import AttendPorts, DialPort, ListListeners
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.limits import KIB
from execbay_executor.protocol.ports import Intake, WideWindows
from execbay_executor.system.tasks import in_background

# Both on each replica.
PORT_CONNECTIONS = 256
REPLICA_CONNECTIONS = 1024
# After a person's last page load, a tab's own traffic is activity for this many idle timeouts.
_ATTENDED_TIMEOUTS = 4
# A server that `setup` has left in the background needs a moment to listen.
_AFTER_WAKING_SECONDS = 10
_RETRY_SECONDS = 0.2
# Most requests are over by then, and need no watch.
_FIRST_CHECK_SECONDS = 0.25
_CHECK_SECONDS = 2

_OPEN = Gauge("execbay_port_connections", "Open requests to previews, and forwarded connections.")


class Tunnel:
    """One connection. Its calls raise StreamError once it has broken."""

    def __init__(self, channel: Channel, wide_windows: WideWindows) -> None:
        self._channel = channel
        self._intake = Intake(channel, wide_windows)
        self.send, self.receive, self.end_sending = channel.send, self._intake.receive, channel.close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_quiet(self) -> bool:
        return self._channel.is_quiet

    def close(self) -> None:
        self._intake.release()
        self._channel.__exit__()


class Tunnels:
    def __init__(self, view: WorkspaceView, executors: Executors) -> None:
        self._view = view
        self._executors = executors
        self._wide_windows = WideWindows(32)
        self._places: Counter[Hashable] = Counter()
        self._taken = 0
        self._attended: TTLCache[WorkspaceRef, bool] = TTLCache(10_000, ttl=0.5)
        _OPEN.set_function(lambda: self._taken)

    async def listeners(self, caller: Caller) -> list[Listener]:
        """It starts nothing, and is no activity."""

        async def ask(connection: Connection) -> list[Listener]:
            return Listeners.model_validate(await connection.stream.call(ListListeners())).listeners

        return await self._executors.look(caller, ask) or []

    async def open(self, caller: Caller, port: int, may_wake: bool, is_activity: bool = False) -> Tunnel:
        async def dial(connection: Connection) -> Tunnel:
            with contextlib.ExitStack() as on_failure:
                channel = await connection.stream.open(DialPort(port=port, is_activity=is_activity))
                tunnel = on_failure.enter_context(Tunnel(channel, self._wide_windows))
                await channel.receive_reply(4 * KIB)
                on_failure.pop_all()
            return tunnel

        if not may_wake:
            if tunnel := await self._executors.look(caller, dial):
                return tunnel
            if self._view.executor_state(caller.workspace).state == "Starting":
                raise StartingError("Its server follows.")
            raise ApiError(Code.EXECUTOR_NOT_READY, "The workspace is stopped.")
        was_running, deadline = self._view.executor_state(caller.workspace).running, None
        while True:
            try:
                return await self._executors.call_in_any_boot(caller, dial)
            except ApiError as error:
                deadline = deadline or time.monotonic() + _AFTER_WAKING_SECONDS
                may_come = error.code == Code.NOTHING_LISTENS and caller.workspace.spec.setup
                if was_running or not may_come or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(_RETRY_SECONDS)
            caller = caller.current()

    def attend(self, caller: Caller) -> None:
        """Says that somebody is there. Without that, no traffic of a preview keeps a workspace awake."""
        timeout = caller.workspace.spec.idle_timeout
        if timeout is None or caller.workspace_ref in self._attended:
            return
        self._attended[caller.workspace_ref] = True
        call = AttendPorts(seconds=length(timeout).total_seconds() * _ATTENDED_TIMEOUTS)

        async def tell() -> None:
            with contextlib.suppress(ApiError):
                await self._executors.look(caller, lambda connection: connection.stream.call(call))

        in_background(tell())

    @contextlib.contextmanager
    def place(self, caller: Caller, port: int) -> Iterator[None]:
        """One of the connections that a port may have open."""
        if self._places[key := (caller.workspace_ref, port)] >= PORT_CONNECTIONS:
            raise ApiError(Code.TOO_MANY_CONNECTIONS, f"Port {port} has {PORT_CONNECTIONS} connections open.")
        if self._taken >= REPLICA_CONNECTIONS:
            message = f"This replica of the API has {REPLICA_CONNECTIONS} connections to ports open."
            raise ApiError(Code.TOO_MANY_CONNECTIONS, message)
        self._places[key] += 1
        self._taken += 1
        try:
            yield
        finally:
            self._taken -= 1
            self._places[key] -= 1
            if not self._places[key]:
                del self._places[key]

    @contextlib.contextmanager
    def watching(
        self, caller: Caller, check: Callable[[], object], cut: Callable[[ApiError], None]
    ) -> Iterator[None]:
        """Calls `cut` as soon as `check` refuses, as it does after a revocation or an expiry."""
        watches: list[asyncio.Task[None]] = []

        async def watch() -> None:
            try:
                while True:
                    check()
                    await self._view.change(caller.workspace_ref, _CHECK_SECONDS)
            except ApiError as error:
                cut(error)

        timer = asyncio.get_running_loop().call_later(
            _FIRST_CHECK_SECONDS, lambda: watches.append(in_background(watch()))
        )
        try:
            yield
        finally:
            timer.cancel()
            for each in watches:
                each.cancel()
