"""Carries a call to a workspace's supervisor: finds the pod, waits for it, and outlasts a broken stream."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeVar

from pydantic import ValidationError

from execbay_api import boots
from execbay_api.auth.caller import Caller
from execbay_api.boots import Boot, Loss
from execbay_api.directory import Directory
from execbay_api.errors import ApiError, bad_reply
from execbay_crds.workspace import Workspace
from execbay_executor.protocol.errors import ProtocolError, RefusalError, StreamError
from execbay_kube.pods import Pod
from execbay_kube.stream import Stream
from execbay_kube.streams import Streams

T = TypeVar("T")

START_SECONDS = 30
_RETRY_SECONDS = 0.1
# The kubelet tells how a container ended a moment after its successor answers.
_EXPLANATION_SECONDS = 2


class Connection(NamedTuple):
    pod: Pod
    stream: Stream
    boot: Boot


class BootOverError(Exception):
    def __init__(self, boot: Boot, loss: Loss) -> None:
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
            return ApiError("executor_unreachable", f"The executor can't be reached: {cause}. Try again.")


class Executors:
    def __init__(self, directory: Directory, streams: Streams) -> None:
        self._directory = directory
        self._streams = streams

    async def call(
        self, caller: Caller, exchange: Callable[[Connection], Awaitable[T]], wait: float, boot: Boot | None
    ) -> T:
        """Repeats `exchange` when the stream breaks, so it must be safe to repeat within one boot.

        It is never repeated in another: that, like the end of a given `boot`, raises BootOverError.
        """
        deadline = time.monotonic() + START_SECONDS + wait
        pinned = boot
        while True:
            try:
                connection = await (self._connect_to(caller, pinned) if pinned else self._connect(caller))
                pinned = connection.boot
                async with asyncio.timeout(wait + START_SECONDS):
                    return await exchange(connection)
            except FAILURES as error:
                failure = explain(error)
                if isinstance(error, RefusalError) and error.code == "executor_not_ready":
                    pinned = boot
                elif failure.code != "executor_unreachable":
                    raise failure from None
            if time.monotonic() > deadline:
                raise failure
            await self._directory.change(caller.address, _RETRY_SECONDS)
            caller = caller.current()

    async def connect(self, caller: Caller) -> Connection:
        async def nothing(connection: Connection) -> Connection:
            return connection

        return await self.call(caller, nothing, 0, None)

    def is_running(self, workspace: Workspace) -> bool:
        return self._running_pod(workspace) is not None

    async def _connect(self, caller: Caller) -> Connection:
        pod = self._running_pod(caller.workspace) or await self._await_start(caller)
        stream = await self._streams.to(pod)
        return Connection(pod, stream, Boot.of(pod, stream.started_ms))

    async def _await_start(self, caller: Caller) -> Pod:
        directory = self._directory
        deadline = time.monotonic() + START_SECONDS
        # Someone who has just started the executor must not be told that it is off.
        await directory.catch_up(caller.address, directory.workspaces, directory.executors)
        while (pod := self._running_pod(workspace := caller.current().workspace)) is None:
            left = deadline - time.monotonic()
            if left <= 0 or not self._is_wanted(workspace) or _has_failed(workspace):
                raise self._not_ready(workspace)
            await directory.change(caller.address, left)
        return pod

    async def _connect_to(self, caller: Caller, boot: Boot) -> Connection:
        directory, workspace = self._directory, caller.workspace
        if self._loss(workspace, boot):
            # Another replica may have seen the pod before this one.
            await directory.catch_up(caller.address, directory.executors, directory.pods)
            if loss := self._loss(workspace, boot):
                raise BootOverError(boot, loss)
        pod = directory.pod(workspace)
        assert pod is not None
        stream = await self._streams.to(pod)
        if stream.started_ms == boot.started_ms:
            return Connection(pod, stream, boot)

        def explanation() -> Loss | None:
            pod = directory.pod(workspace)
            return self._loss(workspace, boot) or (boot.container_loss(pod) if pod else None)

        await directory.until(caller.address, explanation, _EXPLANATION_SECONDS)
        raise BootOverError(boot, explanation() or boots.RESTARTED)

    def _loss(self, workspace: Workspace, boot: Boot) -> Loss | None:
        return boot.loss(self._directory.pod(workspace), self._is_wanted(workspace))

    def _is_wanted(self, workspace: Workspace) -> bool:
        executor = self._directory.executor(workspace)
        return not workspace.spec.suspend and (executor is None or executor.spec.replicas == 1)

    def _running_pod(self, workspace: Workspace) -> Pod | None:
        pod = self._directory.pod(workspace)
        running = workspace.status.holds("Running") and self._is_wanted(workspace)
        return pod if running and pod and pod.serving else None

    def _not_ready(self, workspace: Workspace) -> ApiError:
        running = workspace.status.condition("Running")
        if workspace.spec.suspend:
            message = "The workspace is suspended. Ask its owner to resume it."
        elif not self._is_wanted(workspace):
            message = "The executor is off. Ask the workspace's owner to start it."
        elif running and running.status != "True":
            message = f"The executor is not running ({running.reason}). {running.message}"
        else:
            message = "The executor is still starting. Try again."
        return ApiError("executor_not_ready", message)


def _has_failed(workspace: Workspace) -> bool:
    status = workspace.status
    return status.state == "Failed" and status.observed_generation == workspace.metadata.generation
