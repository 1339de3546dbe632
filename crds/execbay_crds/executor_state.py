"""Whether an executor is on, and what keeps it off, as its two resources and the clock tell. Pure.

The clock matters: the operator may be down when a budget runs out or a window renews.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from execbay_crds.account import Account
from execbay_crds.duration import length
from execbay_crds.executor import Executor
from execbay_crds.meta import rfc3339
from execbay_crds.reasons import Reason
from execbay_crds.workspace import BudgetStatus, State, Workspace

_UNAVAILABLE = (
    Reason.NO_EXECUTOR,
    Reason.UNKNOWN_PLAN,
    Reason.PLAN_NOT_ALLOWED,
    Reason.ACCOUNT_MISSING,
    Reason.ACCOUNT_REQUIRED,
    Reason.OVER_TEMPLATE,
    Reason.FILES_OF_ANOTHER,
)

NO_FILES = "The workspace's storage is ephemeral, so it has no files while its executor is off."


class Obstacle(NamedTuple):
    code: Literal["executor_not_ready", "executor_unavailable", "quota_exceeded"]
    message: str
    ends_at: datetime | None = None


def budget_used(plan: str | None, renews_at: datetime) -> str:
    return f"The time of the plan {plan} is used up. The window renews at {rfc3339(renews_at)}."


def expired(workspace: Workspace) -> str:
    assert workspace.spec.expires_at
    kept = "" if workspace.is_ephemeral else " Its files are kept."
    return f"The workspace expired at {rfc3339(workspace.spec.expires_at)}.{kept}"


@dataclass(frozen=True)
class ExecutorState:
    workspace: Workspace
    executor: Executor | None
    now: datetime
    account: Account | None = None

    @property
    def budget(self) -> BudgetStatus | None:
        """The status of a workspace that is off does not follow what the others of its account use."""
        own = self.workspace.status.budget
        return (own and not self.stop_at and self.account and self.account.status.budget) or own

    @property
    def settled(self) -> bool:
        """Whether the operator has seen the present spec."""
        return self.workspace.status.observed_generation == self.workspace.metadata.generation

    @property
    def available(self) -> bool:
        """Whether the plan has an executor."""
        running = self.workspace.status.condition("Running")
        return not (running and running.reason in _UNAVAILABLE)

    @property
    def stop_at(self) -> datetime | None:
        return self.executor.status.stop_at if self.executor else None

    @property
    def switched_on(self) -> bool:
        return self.executor is not None and self.executor.spec.replicas == 1

    @property
    def suspension(self) -> str | None:
        """Why it is held off, by an owner or by `spec.suspend`. None if it is not."""
        if self.workspace.spec.suspend:
            return "The workspace is suspended. Its owner can resume it, by setting spec.suspend to false."
        return self.executor.suspension if self.executor else None

    @property
    def wanted(self) -> bool:
        spec, status = self.workspace.spec, self.workspace.status
        same_plan = spec.plan in (None, status.plan) or status.plan is None
        is_held = self.suspension or self._is_past_stop or self.workspace.expired(self.now)
        return self.switched_on and same_plan and not is_held

    @property
    def has_no_files(self) -> bool:
        """Whether it is ephemeral, and no pod of it runs or is on its way."""
        will_run = self.running or (self.wanted and self.obstacle is None)
        return self.workspace.is_ephemeral and self.settled and self.executor is not None and not will_run

    @property
    def running(self) -> bool:
        return self.wanted and self.executor is not None and self.executor.status.holds("Running")

    @property
    def state(self) -> State:
        state = self.workspace.status.state or "Starting"
        if self.running:
            return "Running"
        if self.wanted:
            return "Failed" if state == "Failed" else "Starting"
        return "Stopping" if state == "Running" else "Stopped" if state == "Expired" else state

    @property
    def renews_at(self) -> datetime | None:
        """None while no window is open."""
        budget = self.budget
        return budget.renews_at if budget and budget.renews_at and budget.renews_at > self.now else None

    @property
    def seconds_left(self) -> int | None:
        """None for no limit."""
        budget = self.budget
        if budget is None:
            return None if self.available else 0
        if self.renews_at is None:
            return int(length(budget.runtime).total_seconds())
        return max(0, int((self.stop_at - self.now).total_seconds())) if self.stop_at else budget.seconds_left

    @property
    def obstacle(self) -> Obstacle | None:
        """Why the executor can't be started."""
        status = self.workspace.status
        running = status.condition("Running")
        if self.workspace.expired(self.now):
            return Obstacle("executor_not_ready", expired(self.workspace))
        if running and running.reason == Reason.OVER_LIMIT:
            return Obstacle("quota_exceeded", running.message)
        if running and not self.available:
            return Obstacle("executor_unavailable", running.message)
        if self.suspension:
            return Obstacle("executor_not_ready", self.suspension)
        if running and running.reason in (Reason.OVER_PLAN, Reason.LEDGER_UNREADABLE, Reason.MOUNT_REFUSED):
            return Obstacle("executor_not_ready", running.message)
        ready = status.condition("Ready")
        if ready and ready.reason == Reason.NO_ADDRESS_LEFT and not self.switched_on:
            return Obstacle("executor_not_ready", ready.message)
        used_up = self._is_past_stop if self.stop_at else self.seconds_left == 0
        if used_up and self.renews_at:
            return Obstacle("executor_not_ready", budget_used(status.plan, self.renews_at), self.renews_at)
        return None

    @property
    def _is_past_stop(self) -> bool:
        return self.stop_at is not None and self.stop_at <= self.now
