"""Keeps the ledger in step with the pod, and tells what is left. Pure.

A run is recorded, and the pod given its deadline, before the status lets any command in. It is closed only
when the pod no longer serves. So wherever the operator dies, no second is served and not charged.

A restart on request leaves the run open. So it moves the stop neither way, whatever runs while the old pod
ends or the new one is set up. The loss of a node closes it, as of the earliest that it may have been.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from execbay_crds.duration import written
from execbay_crds.ledger import Ledger
from execbay_crds.meta import rfc3339
from execbay_crds.workspace import BudgetStatus
from execbay_kube import kinds
from execbay_operator.manifests.ledger import build_ledger, ledger_entries
from execbay_operator.manifests.pod import STOP_AT_ANNOTATION
from execbay_operator.model.actions import Action, Create, Patch
from execbay_operator.model.observed import Observed


def meter(seen: Observed) -> Iterator[Action]:
    ledger, pod, run, budget = seen.ledger, seen.pod, seen.run, seen.terms.plan.budget
    if ledger is None:
        return
    if seen.carried_run:
        is_ready = pod is not None and pod.serving and seen.ready == pod.container_id
        yield from store(seen, ledger.pass_to(pod.container_id if pod and is_ready else ""))
        return
    if run is None:
        ledger = ledger.end(seen.served_until)
    is_fresh = pod is not None and STOP_AT_ANNOTATION not in pod.metadata.annotations
    if pod and is_fresh and seen.wanted:
        if run and pod.started_at:
            seconds = max(1, int((run.stop_at - pod.started_at).total_seconds()))
            changes = {
                "metadata": {"annotations": {STOP_AT_ANNOTATION: rfc3339(run.stop_at)}},
                "spec": {"activeDeadlineSeconds": min(seconds, pod.deadline_seconds or seconds)},
            }
            yield Patch(kinds.POD, pod.metadata, changes)
        elif budget and seen.ledger == ledger and not run and seen.ready == pod.container_id:
            ledger = ledger.begin(pod.container_id, seen.terms.name, budget, seen.now)
    yield from store(seen, ledger)


def is_metered(seen: Observed) -> bool:
    """Whether the pod may serve, as far as the budget goes."""
    if seen.terms.plan.budget is None:
        return True
    return bool(seen.run and seen.pod and STOP_AT_ANNOTATION in seen.pod.metadata.annotations)


def budget_status(seen: Observed) -> BudgetStatus | None:
    ledger, budget, plan = seen.ledger, seen.terms.plan.budget, seen.terms.name
    if budget is None or ledger is None:
        return None
    if run := seen.charged_run:
        seconds = max(0, int((run.stop_at - seen.now).total_seconds()))
        seconds -= seconds % _step(seconds)
    else:
        seconds = int(ledger.left(plan, budget, seen.now).total_seconds())
    # For a run, the window in which it will stop: the API must know that one if the operator is down by then.
    window = ledger.window(plan, run.stop_at if run else seen.now)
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
    budget = budget_status(seen)
    if run := seen.charged_run:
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
