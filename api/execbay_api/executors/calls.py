"""Carries a call to a workspace's supervisor, and outlasts a broken stream or a change of pod."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import NamedTuple, TypeVar

from pydantic import ValidationError

from execbay_api.auth.caller import Caller
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError, StartingError, bad_reply
from execbay_api.executors.boot_id import BootId, Loss
from execbay_api.executors.losses import Losses
from execbay_api.executors.pod_finder import PodFinder
from execbay_crds.executor_state import ExecutorState
from execbay_executor.protocol.calls.activity import Hold
from execbay_executor.protocol.errors import ProtocolError, Refusal, RefusalError, StreamError
from execbay_kube.cluster import Cluster
from execbay_kube.pods import Pod
from execbay_kube.stream import Stream
from execbay_kube.streams import Streams

T = TypeVar("T")

_PATIENCE_SECONDS = 30
_PASSING = (Code.EXECUTOR_NOT_READY, Code.EXECUTOR_UNREACHABLE)
_RETRY_SECONDS = 0.1


class Connection(NamedTuple):
    pod: Pod
    stream: Stream
    boot: BootId


Exchange = Callable[[Connection], Awaitable[T]]
# Whether the caller has stopped waiting for the answer.
IsOver = Callable[[], Awaitable[bool]]


class BootOverError(Exception):
    def __init__(self, boot: BootId, loss: Loss) -> None:
        super().__init__(loss.message)
        self.boot = boot
        self.loss = loss


FAILURES = (RefusalError, StreamError, ValidationError, TimeoutError)


def explain(error: Exception) -> ApiError:
    """What went wrong in an exchange with a supervisor, for the caller."""
    match error:
        case RefusalError():
            return ApiError.from_refusal(error)
        case ValidationError():
            return bad_reply("a reply is malformed")
        case ProtocolError():
            return bad_reply(str(error))
        case _:
            cause = str(error) or "it did not answer"
            advice = "Try again. If this lasts, POST /v1/restart replaces the container."
            return ApiError(Code.EXECUTOR_UNREACHABLE, f"The executor can't be reached: {cause}. {advice}")


class Executors:
    def __init__(
        self, cluster: Cluster, view: WorkspaceView, reads: LiveReads, streams: Streams, start_seconds: int
    ) -> None:
        self._view = view
        self._reads = reads
        self._streams = streams
        self._pod_finder = PodFinder(cluster, view, reads, streams, start_seconds)
        self.losses = Losses(view)

    async def call(
        self,
        caller: Caller,
        exchange: Exchange[T],
        wait: float,
        boot: BootId | None,
        is_over: IsOver | None = None,
    ) -> T:
        """Repeats `exchange` when the stream breaks, so it must be safe to repeat within one boot.

        It is never repeated in another: that, like the end of a given `boot`, raises BootOverError.
        After any wait for a pod, it is given up if `is_over`.
        """
        pinned, queued_until, attempts = boot, 0.0, 0

        async def attempt(caller: Caller) -> T:
            nonlocal pinned, queued_until, attempts
            attempts += 1
            if pinned:
                connection = await self._connect_to(caller, pinned)
            elif pod := self._pod_finder.pod_for_commands_in(caller.workspace):
                connection = await self._connect(pod)
            else:
                connection = await self._connect(await self._pod_finder.await_pod_for_commands(caller))
                queued_until = time.monotonic() + _PATIENCE_SECONDS
            if (queued_until or attempts > 1) and is_over and await is_over():
                raise ApiError(Code.EXECUTOR_NOT_READY, "The caller left before the executor was ready.")
            pinned = connection.boot
            try:
                async with asyncio.timeout(wait + _PATIENCE_SECONDS):
                    return await exchange(connection)
            except RefusalError as refusal:
                pinned = boot
                # Calls that waited for one start all arrive at once, which is no fault of theirs.
                if refusal.code == Refusal.TOO_MANY_COMMANDS and time.monotonic() < queued_until:
                    raise RefusalError(Refusal.EXECUTOR_NOT_READY, refusal.message) from None
                raise

        return await self._persist(caller, attempt)

    async def look(self, caller: Caller, exchange: Exchange[T], for_files: bool = False) -> T | None:
        """One attempt, which starts nothing. None if there is no pod for commands, or for files."""
        find = self._pod_finder.pod_for_files if for_files else self._pod_finder.pod_for_commands
        standing = self._view.executor_state(caller.workspace)
        if (pod := find(standing)) is None:
            self._pod_finder.require_node(standing)
            return None
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return await exchange(await self._connect(pod))
        except FAILURES as error:
            raise explain(error) from None

    async def call_in_any_boot(self, caller: Caller, exchange: Exchange[T]) -> T:
        """Starts the executor where the caller may. `exchange` must be safe to repeat in another boot."""
        return await self._call_any(
            caller, exchange, self._pod_finder.pod_for_commands, self._pod_finder.await_pod_for_commands
        )

    async def call_for_files(self, caller: Caller, exchange: Exchange[T]) -> T:
        """Goes to whichever pod has the volume, so `exchange` must be safe to repeat in any."""
        return await self._call_any(
            caller, exchange, self._pod_finder.pod_for_files, self._pod_finder.await_pod_for_files
        )

    async def call_for_records(self, caller: Caller, exchange: Exchange[T]) -> T:
        """Like a file call, it starts no executor and spends no budget."""
        return await self._call_any(
            caller, exchange, self._pod_finder.pod_for_records, self._pod_finder.await_pod_for_records
        )

    @contextlib.asynccontextmanager
    async def holding_files(self, caller: Caller, in_the_shell: bool = False) -> AsyncIterator[Connection]:
        """For work that can't be repeated: the pod has agreed to stay for it."""
        with contextlib.ExitStack() as held:

            async def hold(connection: Connection) -> Connection:
                with contextlib.ExitStack() as on_failure:
                    channel = on_failure.enter_context(await connection.stream.open(Hold()))
                    await channel.receive_reply()
                    held.push(on_failure.pop_all())
                return connection

            yield await (self.call_in_any_boot if in_the_shell else self.call_for_files)(caller, hold)

    async def _call_any(
        self,
        caller: Caller,
        exchange: Exchange[T],
        find: Callable[[ExecutorState], Pod | None],
        await_pod: Callable[[Caller], Awaitable[Pod]],
    ) -> T:
        async def attempt(caller: Caller) -> T:
            pod = find(self._view.executor_state(caller.workspace)) or await await_pod(caller)
            connection = await self._connect(pod)
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return await exchange(connection)

        return await self._persist(caller, attempt)

    async def _persist(self, caller: Caller, attempt: Callable[[Caller], Awaitable[T]]) -> T:
        deadline = None
        while True:
            try:
                return await attempt(caller)
            except FAILURES as error:
                failure = explain(error)
            deadline = deadline or time.monotonic() + _PATIENCE_SECONDS
            if failure.code not in _PASSING or time.monotonic() > deadline:
                raise StartingError(failure.message) if failure.code == Code.EXECUTOR_NOT_READY else failure
            await self._view.change(caller.workspace_ref, _RETRY_SECONDS)
            caller = caller.current()

    async def _connect(self, pod: Pod) -> Connection:
        stream = await self._streams.to(pod)
        return Connection(pod, stream, BootId.of(pod, stream.started_ms))

    async def _connect_to(self, caller: Caller, boot: BootId) -> Connection:
        workspace = caller.workspace
        if self.losses.of(workspace, boot):
            # Another replica may have seen the pod before this one.
            await self._reads.confirm_miss(
                caller.workspace_ref, self._view.workspaces, self._view.executors, self._view.pods
            )
            if loss := self.losses.of(workspace := caller.current().workspace, boot):
                raise BootOverError(boot, loss)
        pod = self._view.pod(workspace)
        assert pod is not None
        if not pod.serving:
            self._pod_finder.require_node(self._view.executor_state(workspace))
        if (connection := await self._connect(pod)).boot == boot:
            return connection
        raise BootOverError(boot, await self.losses.await_past(caller, boot))
