"""One pass over an Account: its keys, its status, and what its workspaces have left behind."""

from datetime import UTC, datetime

from execbay_crds.account import Account
from execbay_crds.keys import ACCOUNT_KEY_LABEL
from execbay_crds.meta import ACCOUNT_LABEL
from execbay_crds.shared_ledger import LEDGER_LABEL
from execbay_crds.snapshot import WorkspaceSnapshot
from execbay_crds.workspace_template import templates_of
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster, unless_overtaken
from execbay_operator.accounts import metrics
from execbay_operator.adapters import failures, holders
from execbay_operator.adapters.roster import Roster
from execbay_operator.core.settings import Settings
from execbay_operator.core.workqueue import RESYNC_SECONDS, UNSERVED_SECONDS
from execbay_operator.decisions import accounts
from execbay_operator.manifests.egress.routes import provider_of, read_routes
from execbay_operator.manifests.ledger import BUDGET
from execbay_operator.model.ledgers import Amend, StoredBudget
from execbay_operator.model.observed import KeySecret


def account_named_by(kept: KeySecret | StoredBudget) -> str:
    return kept.metadata.labels.get(ACCOUNT_LABEL, "")


class AccountReconciler:
    def __init__(self, cluster: Cluster, roster: Roster, settings: Settings) -> None:
        self._cluster = cluster
        self._roster = roster
        self._settings = settings
        namespaces = settings.namespaces
        self.secrets = Cache(
            cluster,
            kinds.SECRET,
            namespaces,
            KeySecret.read,
            label_selector=ACCOUNT_KEY_LABEL,
            group_by=account_named_by,
        )
        self.ledgers = Cache(
            cluster,
            kinds.CONFIG_MAP,
            namespaces,
            StoredBudget.read,
            label_selector=LEDGER_LABEL,
            group_by=account_named_by,
        )
        self.snapshots = Cache(
            cluster,
            kinds.SNAPSHOT,
            namespaces,
            WorkspaceSnapshot.model_validate,
            group_by=lambda each: each.account or "",
        )

    async def reconcile(self, namespace: str, name: str) -> float | None:
        account, now = self._roster.accounts.get(namespace, name), datetime.now(UTC)
        if not self._roster.accounts.covers(namespace):
            return await self._out_of_reach(namespace, name)
        moments = [
            await self._clear_budget(each, name, account, now)
            for each in self.ledgers.grouped(namespace, name)
            if each.metadata.labels[LEDGER_LABEL] == BUDGET
        ]
        if not holders.keeps_address(account, self._settings):
            await self._clear_routes(namespace, name)
        if account:
            async with failures.reported(self._cluster, kinds.ACCOUNT, [account]):
                moments.append(await self._settle(account, now))
        else:
            metrics.forget(namespace, name)
        waits = [max(0.01, (each - datetime.now(UTC)).total_seconds()) for each in moments if each]
        return min(waits, default=RESYNC_SECONDS if account else None)

    async def _settle(self, account: Account, now: datetime) -> datetime | None:
        key = (account.metadata.namespace, account.metadata.name)
        templates = templates_of(account, self._roster.templates.get)
        seen = accounts.SeenAccount(
            account,
            now,
            self._roster.members(*key),
            templates,
            self.secrets.grouped(*key),
            self.ledgers.grouped(*key),
            sum(each.counts for each in self.snapshots.grouped(*key)),
        )
        for action in accounts.mint_keys(seen, self._settings):
            with unless_overtaken():
                await action.apply(self._cluster)
        status, next_change = accounts.settle(seen, self._settings)
        if status.manifest() != account.status.manifest():
            with unless_overtaken():
                await self._cluster.write_status(
                    kinds.ACCOUNT, account.metadata, status.manifest(), if_unchanged=True
                )
        metrics.observe(account, status)
        return next_change

    async def _clear_budget(
        self, stored: StoredBudget, name: str, account: Account | None, now: datetime
    ) -> datetime | None:
        """Takes the workspaces that have gone out of the run. The ledger stays while it holds a debt."""
        if (ledger := stored.content) is None:
            return None
        for workspace in ledger.serving:
            listed = self._roster.workspaces.get(stored.metadata.namespace, workspace)
            if listed is None or listed.holding.account != name:
                await Amend.leaving(stored, workspace, now).apply(self._cluster)
        if account or ledger.run:
            return None
        if (owed_until := ledger.owed_until(now)) is None:
            with unless_overtaken():
                await self._cluster.delete(kinds.CONFIG_MAP, stored.metadata, only_if_unchanged=True)
        return owed_until

    async def _out_of_reach(self, namespace: str, name: str) -> float | None:
        """Our rights in the namespace have gone. If it is still there, its pods may still use the address."""
        metrics.forget(namespace, name)
        if not await read_routes(self._cluster, namespace, name, self._settings, ACCOUNT_LABEL):
            return None
        if not await self._cluster.find(kinds.NAMESPACE, None, fieldSelector=f"metadata.name={namespace}"):
            await self._clear_routes(namespace, name)
        return UNSERVED_SECONDS

    async def _clear_routes(self, namespace: str, name: str) -> None:
        if provider := provider_of(self._settings):
            for route in await read_routes(self._cluster, namespace, name, self._settings, ACCOUNT_LABEL):
                await self._cluster.delete(provider.kind, route.metadata)
