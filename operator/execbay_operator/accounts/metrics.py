import contextlib
import math

from prometheus_client import Counter, Gauge

from execbay_crds.account import Account, AccountStatus, Used
from execbay_crds.quantity import amount
from execbay_crds.usage import Amounts

_ACCOUNT = ["workspace_namespace", "account"]
_RESOURCES = ("workspaces", "running", "storage_bytes")

_USED = Gauge("execbay_account_used", "What an account uses of a limit.", [*_ACCOUNT, "resource"])
_LIMIT = Gauge(
    "execbay_account_limit", "An account's limit; infinite where it has none.", [*_ACCOUNT, "resource"]
)
# In the order of `Amounts`.
_USAGE = [
    Counter("execbay_usage_running_seconds", "The time that an account's workspaces have run.", _ACCOUNT),
    Counter("execbay_usage_cpu_seconds", "That time, multiplied by their limits in cores.", _ACCOUNT),
    Counter("execbay_usage_memory_gib_seconds", "That time, multiplied by their limits in GiB.", _ACCOUNT),
    Counter("execbay_usage_storage_gib_seconds", "The life of their volumes, multiplied by GiB.", _ACCOUNT),
]


def observe(account: Account, status: AccountStatus) -> None:
    key, limits = (account.metadata.namespace, account.metadata.name), account.spec.limits
    used = status.used or Used()
    figures = [
        (used.workspaces, limits.workspaces),
        (used.running, limits.running),
        (int(amount(used.storage)), None if limits.storage is None else int(amount(limits.storage))),
    ]
    for resource, (taken, most) in zip(_RESOURCES, figures, strict=True):
        _USED.labels(*key, resource).set(taken)
        _LIMIT.labels(*key, resource).set(math.inf if most is None else most)


def count(namespace: str, account: str, amounts: Amounts) -> None:
    for counter, figure in zip(_USAGE, amounts, strict=True):
        counter.labels(namespace, account).inc(figure)


def forget(namespace: str, account: str) -> None:
    series = [(gauge, [resource]) for gauge in (_USED, _LIMIT) for resource in _RESOURCES]
    for metric, more in [*series, *((counter, []) for counter in _USAGE)]:
        with contextlib.suppress(KeyError):
            metric.remove(namespace, account, *more)
