"""Clears away what Kubernetes does not, once a Workspace or its whole namespace has gone."""

from datetime import UTC, datetime

from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_operator.adapters.bindings import Bindings
from execbay_operator.adapters.observe import read_ledger, read_network
from execbay_operator.adapters.ssh_service import SSHService
from execbay_operator.core.settings import Settings
from execbay_operator.manifests.common import pod_labels
from execbay_operator.manifests.egress.routes import Placed, provider_of, read_routes
from execbay_operator.manifests.ledger import ledger_entries
from execbay_operator.workspaces import metrics


class Cleanup:
    def __init__(
        self, cluster: Cluster, ssh_service: SSHService, bindings: Bindings, settings: Settings
    ) -> None:
        self._cluster = cluster
        self._ssh_service = ssh_service
        self._bindings = bindings
        self._settings = settings

    async def after_deletion(self, namespace: str, name: str) -> float | None:
        """Returns the seconds until there is more to clear."""
        self._forget(namespace, name)
        await self._clear_network(namespace, name)
        return await self._close_ledger(namespace, name)

    async def out_of_reach(self, namespace: str, name: str) -> None:
        """Our rights in the namespace have gone. If it is still there, its pods may still use the address."""
        self._forget(namespace, name)
        if routes := await read_routes(self._cluster, namespace, name, self._settings):
            named = f"metadata.name={namespace}"
            if not await self._cluster.find(kinds.NAMESPACE, None, fieldSelector=named):
                await self._delete(routes)

    def _forget(self, namespace: str, name: str) -> None:
        self._ssh_service.release((namespace, name))
        self._bindings.forget((namespace, name))
        metrics.forget(namespace, name)

    async def _clear_network(self, namespace: str, name: str) -> None:
        """The last commands stay fenced in until their pod has gone too."""
        selector = ",".join(map("=".join, pod_labels(name).items()))
        if await self._cluster.find_recent(kinds.POD, namespace, selector):
            return
        policy, routes = await read_network(self._cluster, namespace, name, self._settings)
        if policy:
            await self._cluster.delete(kinds.POLICY, policy.metadata)
        await self._delete(routes)

    async def _delete(self, routes: list[Placed]) -> None:
        if provider := provider_of(self._settings):
            for route in routes:
                await self._cluster.delete(provider.kind, route.metadata)

    async def _close_ledger(self, namespace: str, name: str) -> float | None:
        """It stays for at least as long as it holds a debt."""
        stored, now = await read_ledger(self._cluster, namespace, name), datetime.now(UTC)
        if stored is None or (ledger := stored.content) is None:
            return None
        if ledger.run:
            await self._cluster.patch(kinds.CONFIG_MAP, stored.metadata, ledger_entries(ledger.end(now)))
        elif ledger.when_deleted == "Delete":
            if owed_until := ledger.owed_until(now):
                return (owed_until - now).total_seconds()
            await self._cluster.delete(kinds.CONFIG_MAP, stored.metadata, only_if_unchanged=True)
        return None
