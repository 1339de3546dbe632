"""What an agent can ask about its executor. Asking starts nothing, and is not activity."""

from fastapi import Request

from execbay_api.fields import ReplyBody, StateWord, Time
from execbay_api.projects import PROJECT, ProjectId, caller_in
from execbay_api.web.guard import guarded_router
from execbay_api.web.state import services_of
from execbay_crds.duration import length
from execbay_crds.standing import Standing
from execbay_crds.workspace import Start

router = guarded_router("Executor")


class Budget(ReplyBody):
    runtime_seconds: int
    window_seconds: int
    renews_at: Time | None
    """Null while no window is open."""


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
    def of(cls, standing: Standing) -> "ExecutorReply":
        status, obstacle = standing.workspace.status, standing.obstacle
        running = status.condition("Running")
        cause = (
            obstacle.message
            if obstacle
            else running.message
            if running and running.status != "True"
            else None
        )
        return cls(
            available=standing.available,
            state=standing.state,
            message=None if standing.running else cause,
            plan=status.plan,
            start=status.start,
            remaining_seconds=standing.seconds_left,
            stop_at=standing.stop_at,
            budget=Budget(
                runtime_seconds=int(length(status.budget.runtime).total_seconds()),
                window_seconds=int(length(status.budget.window).total_seconds()),
                renews_at=standing.renews_at,
            )
            if status.budget
            else None,
            outgoing_ip=status.outgoing_ip,
        )


class Sandbox(ReplyBody):
    executor: ExecutorReply


@router.get(f"{PROJECT}/executor/sandbox", summary="The executor's state, time left and address")
async def describe_sandbox(request: Request, project_id: ProjectId) -> Sandbox:
    workspace = caller_in(request, project_id).workspace
    return Sandbox(executor=ExecutorReply.of(services_of(request).directory.standing(workspace)))
