"""Finds the pod that can take a call, and gets one started where the call may do that."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable

from execbay_api.auth.caller import Caller
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError, StartingError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds.executor import FILES_ANNOTATION, Executor
from execbay_crds.executor_state import NO_FILES, ExecutorState, Obstacle
from execbay_crds.meta import Manifest
from execbay_crds.reasons import Reason
from execbay_crds.workspace import Workspace
from execbay_executor.protocol.errors import StreamError
from execbay_executor.system.tasks import in_background
from execbay_kube import kinds, managers
from execbay_kube.cluster import Cluster, unless_overtaken
from execbay_kube.pods import Pod
from execbay_kube.streams import Streams

_ASK_AGAIN_SECONDS = 0.5
# The files may be what is needed to mend a `setup`, and they need no network.
_ONLY_COMMANDS_WAIT = (
    Reason.SYSTEM_NOT_APPLIED,
    Reason.SETUP_FAILED,
    Reason.OVER_PLAN,
    Reason.NO_ADDRESS_LEFT,
    Reason.WAITING_FOR_ADDRESS,
    Reason.PROVIDER_MISSING,
)
_A_RESTART_MAY_MEND = (
    Reason.SETUP_FAILED,
    Reason.SETTING_UP,
    Reason.CONNECTING,
    Reason.RESTARTING,
    Reason.OUT_OF_MEMORY,
    Reason.CONTAINER_FAILED,
)
# The operator gives these once the supervisor has answered.
_ALMOST_READY = (Reason.WAITING_FOR_ISOLATION, Reason.APPLYING_SYSTEM, Reason.SETTING_UP)
# An operator that is up begins on a pod far sooner.
_OPERATOR_SECONDS = 10


class PodFinder:
    def __init__(
        self, cluster: Cluster, view: WorkspaceView, reads: LiveReads, streams: Streams, start_seconds: int
    ) -> None:
        self._cluster = cluster
        self._view = view
        self._reads = reads
        self._streams = streams
        self._start_seconds = start_seconds
        self._asked: set[tuple[WorkspaceRef, str]] = set()

    def pod_for_commands(self, standing: ExecutorState) -> Pod | None:
        pod = self._view.pod(standing.workspace) if standing.running else None
        return pod if pod and pod.serving else None

    def pod_for_commands_in(self, workspace: Workspace) -> Pod | None:
        known, metadata = self._view.pods_for_commands, workspace.metadata
        question = metadata.uid, metadata.resource_version
        if pod := known.get(question):
            return pod
        if pod := self.pod_for_commands(standing := self._view.executor_state(workspace)):
            known.put(question, pod, standing.stop_at, workspace.spec.expires_at)
        return pod

    def pod_for_files(self, standing: ExecutorState) -> Pod | None:
        running = standing.workspace.status.condition("Running")
        is_up = standing.running or (standing.wanted and running and running.reason in _ONLY_COMMANDS_WAIT)
        pod = self._view.pod(standing.workspace, files_only=not is_up)
        return pod if pod and pod.serving else None

    def pod_for_records(self, standing: ExecutorState) -> Pod | None:
        """Any supervisor will do, also one that is still being set up."""
        pods = (self._view.pod(standing.workspace, files_only) for files_only in (False, True))
        return next((pod for pod in pods if pod and pod.serving), None)

    def require_node(self, standing: ExecutorState) -> None:
        """No wait would help. The pod tells too, since the operator may have gone with the same node."""
        for pod in (self._view.pod(standing.workspace, files_only) for files_only in (False, True)):
            if pod and pod.out_of_reach_since(standing.now):
                raise ApiError(Code.EXECUTOR_UNREACHABLE, pod.lost_node_message)
        running = standing.workspace.status.condition("Running")
        if running and running.reason == Reason.NODE_LOST:
            raise ApiError(Code.EXECUTOR_UNREACHABLE, running.message)

    async def await_pod_for_commands(self, caller: Caller) -> Pod:
        return await self._await(caller, self.pod_for_commands, self._change_for_commands)

    async def await_pod_for_files(self, caller: Caller) -> Pod:
        return await self._await(caller, self.pod_for_files, _change_for_files)

    async def await_pod_for_records(self, caller: Caller) -> Pod:
        """Gives up early when no pod is on its way, since a read has an answer without one."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_OPERATOR_SECONDS):
                return await self._await(caller, self.pod_for_records, _change_for_files)
        executor = self._view.executor(caller.workspace)
        if not (
            executor and (executor.status.files_pod_name or executor.status.state in ("Starting", "Stopping"))
        ):
            raise ApiError(Code.EXECUTOR_NOT_READY, "No pod of the workspace is starting.")
        return await self._await(caller, self.pod_for_records, _change_for_files)

    async def _await(
        self,
        caller: Caller,
        find: Callable[[ExecutorState], Pod | None],
        needed_change: Callable[[ExecutorState], Manifest | None],
    ) -> Pod:
        deadline, has_caught_up, opened = time.monotonic() + self._start_seconds, False, None
        while (pod := find(standing := self._view.executor_state(caller.current().workspace))) is None:
            if not (has_caught_up or self._only_waits(standing, needed_change)):
                # Someone who has just started the executor must not be told that it is off.
                await self._reads.catch_up(
                    caller.workspace_ref, self._view.workspaces, self._view.executors, self._view.requests
                )
                has_caught_up = True
                continue
            self.require_node(standing)
            if (coming := self._almost_ready(standing)) and coming.container_id != opened:
                opened = coming.container_id
                in_background(self._open_ahead(coming))
            if (change := needed_change(standing)) and standing.executor:
                await self._ask(caller, standing.executor, change)
            if time.monotonic() > deadline:
                raise not_ready(standing)
            await self._view.change(caller.workspace_ref, _ASK_AGAIN_SECONDS)
        return pod

    def _only_waits(
        self, standing: ExecutorState, needed_change: Callable[[ExecutorState], Manifest | None]
    ) -> bool:
        """Whether there is nothing to refuse or to ask for, so that a watch that lags does no harm."""
        try:
            self.require_node(standing)
            return needed_change(standing) is None
        except ApiError:
            return False

    def _almost_ready(self, standing: ExecutorState) -> Pod | None:
        pod = self._view.pod(standing.workspace) if standing.wanted else None
        running = standing.executor and standing.executor.status.condition("Running")
        return pod if pod and (pod.serving or (running and running.reason in _ALMOST_READY)) else None

    async def _open_ahead(self, pod: Pod) -> None:
        with contextlib.suppress(StreamError):
            await self._streams.to(pod)

    def _change_for_commands(self, standing: ExecutorState) -> Manifest | None:
        workspace = standing.workspace
        if not (standing.settled or standing.suspension):
            return None
        if obstacle := standing.obstacle:
            raise refusal(obstacle, standing)
        if standing.switched_on:
            if standing.state == "Failed":
                raise not_ready(standing)
            return None
        if workspace.status.start == "OnDemand":
            self._view.require_room_to_run(standing)
            return {"spec": {"replicas": 1}}
        requests = self._view.requests.grouped(*WorkspaceRef.of(workspace))
        if any(request.awaits_start(standing.now) for request in requests):
            return None
        raise ApiError(Code.EXECUTOR_NOT_READY, how_to_start(standing))

    async def _ask(self, caller: Caller, executor: Executor, change: Manifest) -> None:
        """Many calls wait for one start, and one write is enough for them all."""
        key = (WorkspaceRef.of(executor), str(change))
        if key in self._asked:
            return
        self._asked.add(key)
        asyncio.get_running_loop().call_later(_ASK_AGAIN_SECONDS, self._asked.discard, key)
        with unless_overtaken():
            await self._cluster.patch(
                kinds.EXECUTOR,
                executor.metadata,
                change,
                if_unchanged=False,
                manager=managers.of(caller.name),
            )


def how_to_start(standing: ExecutorState) -> str:
    if standing.workspace.status.start == "OnDemand":
        return "The executor is off. A command starts it."
    route = f"/api/v1/projects/{standing.workspace.metadata.name}/access-requests"
    return f"The executor is off. Ask its owner: POST {route} with the capability executor.start."


def refusal(obstacle: Obstacle, standing: ExecutorState) -> ApiError:
    seconds = obstacle.ends_at and math.ceil((obstacle.ends_at - standing.now).total_seconds())
    return ApiError(
        Code[obstacle.code.upper()], obstacle.message, {"Retry-After": str(seconds)} if seconds else None
    )


def require_files(standing: ExecutorState) -> None:
    if standing.has_no_files:
        way_on = standing.obstacle.message if standing.obstacle else how_to_start(standing)
        raise ApiError(Code.EXECUTOR_NOT_READY, f"{NO_FILES} {way_on}")


def _change_for_files(standing: ExecutorState) -> Manifest | None:
    """A file call never starts the executor: anyone with a link could otherwise spend its budget."""
    if not standing.settled or standing.executor is None:
        return None
    require_files(standing)
    will_run = standing.wanted and standing.obstacle is None
    if standing.state == "Failed" and (will_run or standing.workspace.status.volume_claim_name is None):
        raise not_ready(standing)
    if will_run or FILES_ANNOTATION in standing.executor.metadata.annotations:
        return None
    return {"metadata": {"annotations": {FILES_ANNOTATION: "true"}}}


def not_ready(standing: ExecutorState) -> ApiError:
    running = standing.workspace.status.condition("Running")
    if running and standing.workspace.status.state in ("Starting", "Failed"):
        message = f"The executor is not running ({running.reason}). {running.message}"
        if running.reason in _A_RESTART_MAY_MEND:
            message += " POST /v1/restart starts over in a new container."
    else:
        message = "No pod of it is up yet."
    return (
        ApiError(Code.EXECUTOR_NOT_READY, message) if standing.state == "Failed" else StartingError(message)
    )
