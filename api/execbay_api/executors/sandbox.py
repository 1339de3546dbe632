"""Reaches a workspace's sandbox container, and keeps the executor on for as long as it is used."""

import contextlib
from collections.abc import AsyncIterator
from typing import NamedTuple

from execbay_api.auth.caller import Caller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.executors.calls import Connection, Executors
from execbay_crds.meta import Condition
from execbay_crds.reasons import Reason
from execbay_crds.template import SANDBOX_IS_OFF
from execbay_crds.workspace import Workspace
from execbay_executor.protocol.calls.activity import Hold
from execbay_executor.protocol.calls.sandbox import TakeTurn
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_kube.pods import SANDBOX, Pod
from execbay_kube.stream import Stream
from execbay_kube.streams import Streams


class Container(NamedTuple):
    pod: Pod
    stream: Stream


class Turn(NamedTuple):
    channel: Channel
    is_queued: bool


class Sandboxes:
    def __init__(self, view: WorkspaceView, executors: Executors, streams: Streams) -> None:
        self._view = view
        self._executors = executors
        self._streams = streams

    def readiness(self, workspace: Workspace) -> Condition | None:
        executor = self._view.executor(workspace)
        return executor.status.condition("SandboxReady") if executor else None

    def is_up(self, workspace: Workspace) -> bool:
        """Otherwise `holding` waits for a start."""
        ready = self.readiness(workspace)
        return self._view.executor_state(workspace).running and ready is not None and not _is_starting(ready)

    async def connect(self, workspace: Workspace, pod: Pod, needs_jail: bool) -> Container:
        ready = self.readiness(workspace)
        if ready is None or _is_starting(ready):
            raise RefusalError(
                Refusal.EXECUTOR_NOT_READY, ready.message if ready else "The sandbox is starting."
            )
        if pod.sandbox is None:
            is_old = ready.reason == Reason.RESTART_REQUIRED
            raise ApiError(Code.RESTART_REQUIRED if is_old else Code.SANDBOX_UNAVAILABLE, ready.message)
        if needs_jail and ready.status != "True":
            raise ApiError(Code.SANDBOX_UNAVAILABLE, f"There is no jail here. {ready.message}")
        return Container(pod, await self._streams.to(pod, SANDBOX))

    @contextlib.asynccontextmanager
    async def holding(
        self, caller: Caller, needs_jail: bool, in_turn: bool = False
    ) -> AsyncIterator[tuple[Container, Turn | None]]:
        # A start would only spend the budget.
        if caller.workspace.spec.sandbox is False and self._view.pod(caller.workspace) is None:
            raise ApiError(Code.SANDBOX_UNAVAILABLE, SANDBOX_IS_OFF)
        with contextlib.ExitStack() as held:

            async def hold(shell: Connection) -> tuple[Container, Turn | None]:
                with contextlib.ExitStack() as on_failure:
                    container, turn = await self.connect(caller.workspace, shell.pod, needs_jail), None
                    # The shell's supervisor is the one that judges idleness.
                    busy = on_failure.enter_context(await shell.stream.open(Hold(is_activity=True)))
                    if in_turn:
                        channel = on_failure.enter_context(await container.stream.open(TakeTurn()))
                        turn = Turn(channel, (await channel.receive_reply()).get("queued") is True)
                    await busy.receive_reply()
                    held.push(on_failure.pop_all())
                return container, turn

            yield await self._executors.call_in_any_boot(caller, hold)

    def was_stopped(self, workspace: Workspace, pod: Pod) -> bool:
        current = self._view.workspaces.get(workspace.metadata.namespace, workspace.metadata.name)
        if current is None:
            return True
        standing, held = self._view.executor_state(current), self._view.pod(current)
        is_there = held is not None and held.metadata.uid == pod.metadata.uid and not held.finished
        return not (standing.wanted and held and is_there and not held.metadata.deletion_timestamp)


def _is_starting(ready: Condition) -> bool:
    return ready.reason in (Reason.STARTING, Reason.CONNECTING)
