"""A workspace's record of the time that its executor has served, and of its address.
Pure: the clock is an argument.

It is stored as JSON in a ConfigMap, which outlives the Workspace, so every release must read this form.
"""

from datetime import datetime, timedelta
from typing import Literal, Self

from pydantic import AwareDatetime

from execbay_crds.duration import length
from execbay_crds.meta import Model
from execbay_crds.plans import Budget

ENTRY = "ledger.json"

# `stopAt` is in whole seconds, so less than one is nothing.
_LEAST = timedelta(seconds=1)


def config_map_name(workspace: str) -> str:
    return f"{workspace}.ledger"


class Window(Model):
    closes_at: AwareDatetime
    used_seconds: float = 0


class Run(Model):
    """One life of a container, from the moment at which it could serve. A restart on request continues it."""

    # Empty between the two pods of such a restart.
    container: str
    plan: str
    budget: Budget
    started_at: AwareDatetime
    stop_at: AwareDatetime


class Ledger(Model):
    version: Literal[1] = 1
    # One for each plan, so that a change of plan and back finds the old one as it was left.
    windows: dict[str, Window] = {}
    run: Run | None = None
    # The fixed address, as the world sees it.
    address: str | None = None
    # The Workspace's `whenDeleted`. Even with `Delete` the ledger stays until its windows have closed.
    when_deleted: Literal["Retain", "Delete"] = "Retain"

    def begin(self, container: str, plan: str, budget: Budget, now: datetime) -> Self:
        ledger = self.end(now)
        window = ledger.window(plan, now) or Window(closes_at=now + length(budget.window))
        stop_at = now + ledger.left(plan, budget, now)
        if stop_at > window.closes_at:
            # It runs on into the next window. A pod's deadline can only shrink, so that is settled now.
            stop_at = window.closes_at + length(budget.runtime)
        run = Run(
            container=container,
            plan=plan,
            budget=budget,
            started_at=now,
            stop_at=stop_at.replace(microsecond=0),
        )
        still_open = {name: each for name, each in ledger.windows.items() if each.closes_at > now}
        return ledger.model_copy(update={"run": run, "windows": {**still_open, plan: window}})

    def pass_to(self, container: str) -> Self:
        """The open run goes on, with the same `stop_at`."""
        run = self.run and self.run.model_copy(update={"container": container})
        return self.model_copy(update={"run": run})

    def end(self, now: datetime) -> Self:
        """Charges the open run up to now, and never past its `stop_at`."""
        if (run := self.run) is None:
            return self
        window, since, until = self.windows[run.plan], run.started_at, min(now, run.stop_at)
        if until > window.closes_at:
            since, window = window.closes_at, Window(closes_at=window.closes_at + length(run.budget.window))
        used = window.used_seconds + max(0, (until - since).total_seconds())
        charged = Window(closes_at=window.closes_at, used_seconds=round(used, 6))
        return self.model_copy(update={"run": None, "windows": {**self.windows, run.plan: charged}})

    def window(self, plan: str, now: datetime) -> Window | None:
        """The one that is open now, with the open run charged to it."""
        window = self.end(now).windows.get(plan)
        return window if window and window.closes_at > now else None

    def left(self, plan: str, budget: Budget, now: datetime) -> timedelta:
        window = self.window(plan, now)
        left = length(budget.runtime) - timedelta(seconds=window.used_seconds if window else 0)
        return left if left >= _LEAST else timedelta(0)

    def owed_until(self, now: datetime) -> datetime | None:
        """When the last window that is open now closes."""
        ends = [window.closes_at for window in self.end(now).windows.values()]
        return max((end for end in ends if end > now), default=None)
