"""Keeps the ledger in step with the pod, and tells what is left. Pure.

A run is recorded, and the pod given its deadline, before the status lets any command in. It is closed only
when the pod no longer serves. So wherever the operator dies, no second is served and not charged.

A restart on request leaves the run open. So it moves the stop neither way, whatever runs while the old pod
ends or the new one is set up. The loss of a node closes it, as of the earliest that it may have been.

An account's workspaces share one run: the first to serve opens it, and the last to stop closes it.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from execbay_crds.duration import written
from execbay_crds.ledger import Ledger, Run
from execbay_crds.meta import rfc3339
from execbay_crds.plans import Budget
from execbay_crds.workspace import BudgetStatus
from execbay_kube import kinds
from execbay_operator.manifests.ledger import build_ledger, ledger_entries
from execbay_operator.manifests.pod import STOP_AT_ANNOTATION
from execbay_operator.model.actions import Action, Create, Patch
from execbay_operator.model.ledgers import Amend
from execbay_operator.model.observed import Observed


def meter(seen: Observed) -> Iterator[Action]:
    yield from _set_deadline(seen)
    name = seen.workspace.metadata.name
    for stored in seen.shared_budgets:
        if stored.metadata.name != seen.clock_name and stored.content and name in stored.content.serving:
            yield Amend.leaving(stored, name, seen.served_until)
    if seen.shared_budget:
        yield from _meter_with_account(seen)
        if seen.ledger:
            yield from store(seen, seen.ledger.end(seen.served_until))
    elif seen.ledger:
        yield from store(seen, _metered_alone(seen, seen.ledger))


def _set_deadline(seen: Observed) -> Iterator[Action]:
    pod, run = seen.pod, seen.run
    if pod and run and pod.started_at and _is_fresh(seen):
        seconds = max(1, int((run.stop_at - pod.started_at).total_seconds()))
        changes = {
            "metadata": {"annotations": {STOP_AT_ANNOTATION: rfc3339(run.stop_at)}},
            "spec": {"activeDeadlineSeconds": min(seconds, pod.deadline_seconds or seconds)},
        }
        yield Patch(kinds.POD, pod.metadata, changes)


def _metered_alone(seen: Observed, ledger: Ledger) -> Ledger:
    container, budget = _ready_container(seen), seen.terms.plan.budget
    if seen.carried_run:
        return ledger.pass_to(container)
    if ledger.run:
        return ledger if seen.run else ledger.end(seen.served_until)
    if budget and container and _is_fresh(seen):
        return ledger.begin(container, seen.terms.name, budget, seen.now)
    return ledger


def _meter_with_account(seen: Observed) -> Iterator[Action]:
    name, container = seen.workspace.metadata.name, _ready_container(seen)
    metadata, plan, budget = seen.shared_budget, seen.terms.shared_plan, seen.terms.plan.budget
    if not (metadata and plan and budget and seen.clock):
        return
    if carried := seen.carried_run:
        if carried.container != container:
            yield Amend(metadata, lambda shared: shared.pass_on(name, container))
    elif seen.clock.run:
        if not seen.run:
            yield Amend(metadata, lambda shared: shared.leave(name, seen.served_until))
    elif container and _is_fresh(seen):
        yield Amend(metadata, lambda shared: shared.join(name, container, plan, budget, seen.now))


def _ready_container(seen: Observed) -> str:
    pod = seen.pod
    return pod.container_id if pod and pod.serving and seen.ready == pod.container_id else ""


def _is_fresh(seen: Observed) -> bool:
    """Whether a pod is wanted and there, and has not been given its deadline."""
    return seen.pod is not None and STOP_AT_ANNOTATION not in seen.pod.metadata.annotations and seen.wanted


def is_metered(seen: Observed) -> bool:
    """Whether the pod may serve, as far as the budget goes."""
    if seen.terms.plan.budget is None:
        return True
    return bool(seen.run and seen.pod and STOP_AT_ANNOTATION in seen.pod.metadata.annotations)


def budget_status(seen: Observed) -> BudgetStatus | None:
    ledger, budget, shared = seen.clock, seen.terms.plan.budget, seen.shared_ledger
    if budget is None or ledger is None:
        return None
    if shared and shared.run and seen.terms.shared_plan:
        return standing(shared, seen.terms.shared_plan, budget, shared.run, seen.now)
    return standing(ledger, seen.terms.name, budget, seen.charged_run, seen.now)


def standing(ledger: Ledger, plan: str, budget: Budget, run: Run | None, now: datetime) -> BudgetStatus:
    if run:
        seconds = max(0, int((run.stop_at - now).total_seconds()))
        seconds -= seconds % _step(seconds)
    else:
        seconds = int(ledger.left(plan, budget, now).total_seconds())
    # For a run, the window in which it will stop: the API must know that one if the operator is down by then.
    window = ledger.window(plan, run.stop_at if run else now)
    return BudgetStatus(
        runtime=budget.runtime,
        window=budget.window,
        seconds_left=seconds,
        renews_at=_next_second(window.closes_at) if window else None,
    )


def time_left(seen: Observed) -> str:
    if budget := budget_status(seen):
        return written(budget.seconds_left)
    return "unlimited" if seen.terms.plan.executor and not seen.terms.plan.budget else "none"


def next_change(seen: Observed) -> datetime | None:
    """When the budget's status changes by the clock alone."""
    return next_change_of(budget_status(seen), seen.charged_run)


def next_change_of(budget: BudgetStatus | None, run: Run | None) -> datetime | None:
    if run:
        return run.stop_at - timedelta(seconds=budget.seconds_left if budget else 0)
    return budget.renews_at if budget else None


def _step(seconds_left: int) -> int:
    """Every change of the figure is a write to Kubernetes."""
    return 60 if seconds_left >= 120 else 5 if seconds_left >= 10 else 1


def _next_second(moment: datetime) -> datetime:
    return (moment + timedelta(microseconds=999_999)).replace(microsecond=0)


def store(seen: Observed, ledger: Ledger) -> Iterator[Action]:
    """A workspace that has nothing to record gets no ConfigMap."""
    if seen.stored_ledger is None and ledger == Ledger():
        return
    ledger = ledger.model_copy(update={"when_deleted": seen.workspace.spec.storage.when_deleted})
    if seen.stored_ledger is None:
        yield Create(kinds.CONFIG_MAP, build_ledger(seen.workspace, ledger))
    elif ledger != seen.ledger:
        yield Patch(kinds.CONFIG_MAP, seen.stored_ledger.metadata, ledger_entries(ledger))
