"""What an agent can ask about its executor and its jail. Asking starts nothing, and is not activity."""

import asyncio
import contextlib
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from execbay_api.auth.caller import Caller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.errors import ApiError
from execbay_api.core.fields import ReplyBody, StateWord, Time
from execbay_api.executors.calls import FAILURES
from execbay_api.executors.pod_finder import how_to_start
from execbay_api.executors.sandbox import Sandboxes
from execbay_api.features.jobs.models import RUN_SECONDS, WAIT_SECONDS
from execbay_api.features.kept_system import KeptSystem
from execbay_crds.duration import length
from execbay_crds.executor_state import ExecutorState
from execbay_crds.job import OUTPUT_BYTES
from execbay_crds.quantity import amount
from execbay_crds.workspace import BudgetStatus, Start
from execbay_executor.protocol.calls.sandbox import DescribeSandbox
from execbay_executor.protocol.jail import QUEUED_JOBS, RUNNING_JOBS, WORK

_ANSWER_SECONDS = 5
_JAIL = "Each run has a bubblewrap jail of its own: no root, a read-only system and a private /tmp."

Size = Annotated[int, Field(ge=0, lt=2**63)]


class Budget(ReplyBody):
    runtime_seconds: int
    window_seconds: int
    renews_at: Time | None
    """Null while no window is open."""

    @classmethod
    def of(cls, budget: BudgetStatus, renews_at: datetime | None) -> "Budget":
        return cls(
            runtime_seconds=int(length(budget.runtime).total_seconds()),
            window_seconds=int(length(budget.window).total_seconds()),
            renews_at=renews_at,
        )


class ExecutorReply(ReplyBody):
    available: bool
    """Whether the plan has an executor."""
    state: StateWord
    message: str | None
    """Why it is not running."""
    plan: str | None
    start: Start | None
    """With `OnApproval`, ask for `executor.start`. With `OnDemand`, a command starts it."""
    remaining_seconds: int | None
    """How long it may still run; null for no limit."""
    stop_at: Time | None
    budget: Budget | None
    outgoing_ip: str | None

    @classmethod
    def of(cls, standing: ExecutorState) -> "ExecutorReply":
        status, obstacle = standing.workspace.status, standing.obstacle
        running = status.condition("Running")
        cause = running.message if running and running.status != "True" else None
        if obstacle or not standing.switched_on:
            cause = obstacle.message if obstacle else how_to_start(standing)
        return cls(
            available=standing.available,
            state=standing.state,
            message=None if standing.running else cause,
            plan=status.plan,
            start=status.start,
            remaining_seconds=standing.seconds_left,
            stop_at=standing.stop_at,
            budget=Budget.of(standing.budget, standing.renews_at) if standing.budget else None,
            outgoing_ip=status.outgoing_ip,
        )


class _Measured(BaseModel):
    memory_bytes: Size | None = None
    max_processes: Size | None = None
    tmp_bytes: Size | None = None
    work_bytes: Size | None = None
    work_free_bytes: Size | None = None
    shares_workspace: bool | None = None


class JailLimits(ReplyBody):
    """The first four are the running container's, and null while there is none."""

    cpu: float | None
    memory_bytes: int | None
    """For all jails together."""
    max_processes: int | None
    tmp_bytes: int | None
    """The size of /tmp, whose files count as memory."""
    timeout_seconds: int = RUN_SECONDS
    wait_seconds: int = WAIT_SECONDS
    output_bytes: int = OUTPUT_BYTES
    running_jobs: int = RUNNING_JOBS
    queued_jobs: int = QUEUED_JOBS


class Work(ReplyBody):
    path: str = WORK
    size_bytes: int | None
    free_bytes: int | None
    survives_stop: bool
    """Whether it outlives a stop by the owner or for idleness. A used-up budget or a new plan erases it."""


class Sandbox(ReplyBody):
    executor: ExecutorReply
    available: bool | None
    """Whether jails can run; null while the executor is off."""
    message: str
    limits: JailLimits
    work: Work
    shares_workspace: bool
    """Whether jails can read /workspace, and commands /work."""
    system: KeptSystem | None = None
    """The saved changes to its system; null where none are kept."""


async def describe(view: WorkspaceView, sandboxes: Sandboxes, caller: Caller) -> Sandbox:
    workspace, measured = caller.workspace, _Measured()
    standing, ready, pod = (
        view.executor_state(workspace),
        sandboxes.readiness(workspace),
        view.pod(workspace),
    )
    if not standing.running:
        ready = pod = None
    if pod:
        with contextlib.suppress(ApiError, *FAILURES):
            async with asyncio.timeout(_ANSWER_SECONDS):
                container = await sandboxes.connect(workspace, pod, needs_jail=False)
                measured = _Measured.model_validate(await container.stream.call(DescribeSandbox()))
    shares = measured.shares_workspace
    return Sandbox(
        executor=ExecutorReply.of(standing),
        available=ready.status == "True" if ready else None,
        message=_JAIL if ready is None or ready.status == "True" else ready.message,
        limits=JailLimits(
            cpu=float(amount(pod.sandbox_cpu)) if pod and pod.sandbox_cpu else None,
            **measured.model_dump(include={"memory_bytes", "max_processes", "tmp_bytes"}),
        ),
        work=Work(
            size_bytes=measured.work_bytes,
            free_bytes=measured.work_free_bytes,
            survives_stop=workspace.status.keeps_work,
        ),
        shares_workspace=workspace.spec.share_with_sandbox if shares is None else shares,
        system=KeptSystem.of(workspace),
    )
