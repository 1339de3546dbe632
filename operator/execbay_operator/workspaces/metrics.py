import contextlib
from datetime import UTC, datetime

from prometheus_client import Gauge, Histogram

from execbay_crds.duration import length
from execbay_crds.pool import WARM_LABEL
from execbay_crds.workspace import WorkspaceStatus
from execbay_operator.model.observed import Observed

_WORKSPACE = ["workspace_namespace", "workspace"]

_STARTS = Histogram(
    "execbay_start_seconds",
    "From a pod's creation, or a warm pod's takeover, until the workspace is Running.",
    ["source"],
    buckets=(0.25, 1, 2, 4, 8, 15, 30, 60, 120, 300),
)
_RUNNING = Gauge("execbay_workspace_running", "1 while commands can run.", _WORKSPACE)
_STALLED = Gauge("execbay_workspace_stalled", "1 while a workspace needs a person.", _WORKSPACE)
_BUDGET = Gauge("execbay_budget_used_ratio", "The share of this window's time that is used.", _WORKSPACE)


def observe(seen: Observed, after: WorkspaceStatus, began: datetime) -> None:
    workspace, pod = seen.workspace, seen.pod
    key = (workspace.metadata.namespace, workspace.metadata.name)
    _RUNNING.labels(*key).set(after.holds("Running"))
    _STALLED.labels(*key).set(after.holds("Stalled"))
    budget = after.budget
    _BUDGET.labels(*key).set(
        1 - budget.seconds_left / length(budget.runtime).total_seconds() if budget else 0
    )
    has_started = after.holds("Running") and not workspace.status.holds("Running")
    if pod and has_started and not pod.shell.restart_count:
        is_warm = WARM_LABEL in pod.metadata.labels
        since = began if is_warm else pod.metadata.creation_timestamp or began
        _STARTS.labels("pool" if is_warm else "cold").observe((datetime.now(UTC) - since).total_seconds())


def forget(namespace: str, name: str) -> None:
    for gauge in (_RUNNING, _STALLED, _BUDGET):
        with contextlib.suppress(KeyError):
            gauge.remove(namespace, name)
