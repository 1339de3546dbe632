"""The parts for accounts, put together."""

from collections.abc import Callable
from typing import Any

from execbay_kube.background import Launch
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster
from execbay_operator.accounts.reconcile import AccountReconciler
from execbay_operator.accounts.templates import TemplateReconciler
from execbay_operator.accounts.usage import UsageMeter
from execbay_operator.accounts.waking import Waking
from execbay_operator.adapters.roster import Roster
from execbay_operator.core.settings import Settings
from execbay_operator.core.workqueue import Key, WorkQueue


class Accounts:
    def __init__(
        self,
        cluster: Cluster,
        roster: Roster,
        settings: Settings,
        wake_workspace: Callable[[Key], None],
        wake_issued: Callable[[Key], None],
    ) -> None:
        reconciler = AccountReconciler(cluster, roster, settings)
        self._meter = UsageMeter(cluster, roster, lambda key: self._usage.wake_soon(key))
        self._usage: WorkQueue = WorkQueue(self._meter.reconcile, "usage")
        self._waking = waking = Waking(
            roster,
            WorkQueue(reconciler.reconcile, "accounts"),
            WorkQueue(TemplateReconciler(cluster, roster, settings).reconcile, "templates"),
            wake_workspace,
            wake_issued,
        )
        roster.accounts.on_transition(waking.account_changed)
        roster.templates.on_transition(waking.template_changed)
        roster.workspaces.on_transition(waking.workspace_changed)
        reconciler.secrets.on_transition(waking.secret_changed)
        reconciler.ledgers.on_transition(waking.ledger_changed)
        reconciler.snapshots.on_transition(waking.snapshot_changed)
        self.caches: list[Cache[Any]] = [
            roster.accounts,
            roster.templates,
            roster.workspaces,
            reconciler.secrets,
            reconciler.ledgers,
            reconciler.snapshots,
        ]

    def wake_for_route(self, account: Key) -> None:
        self._waking.accounts.wake(account)
        self._waking.wake_members(account)

    def wake_for_pool(self, pool: Key) -> None:
        self._waking.pool_changed(pool)

    def act(self, launch: Launch) -> None:
        self._meter.take_over()
        launch(self._meter.prune())
        for queue in (self._waking.accounts, self._waking.templates, self._usage):
            launch(queue.run())
