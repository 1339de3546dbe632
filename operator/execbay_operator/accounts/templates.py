"""One pass over a WorkspaceTemplate, which has only a status to keep."""

from datetime import UTC, datetime

from execbay_crds.pool import WorkspacePool
from execbay_kube import kinds
from execbay_kube.cluster import Cluster, unless_overtaken
from execbay_operator.adapters.roster import Roster
from execbay_operator.core.settings import Settings
from execbay_operator.decisions.accounts import settle_template


class TemplateReconciler:
    def __init__(self, cluster: Cluster, roster: Roster, settings: Settings) -> None:
        self._cluster = cluster
        self._roster = roster
        self._settings = settings

    async def reconcile(self, namespace: str, name: str) -> None:
        if (template := self._roster.templates.get(namespace, name)) is None:
            return
        accounts = [each.metadata.name for each in self._roster.accounts_listing(namespace, name)]
        wanted = template.spec.workspace.pool
        found = await self._cluster.get(kinds.POOL, namespace, wanted) if wanted else None
        pool = WorkspacePool.model_validate(found) if found else None
        status = settle_template(template, accounts, pool, self._settings, datetime.now(UTC)).manifest()
        if status != template.status.manifest():
            with unless_overtaken():
                await self._cluster.write_status(kinds.TEMPLATE, template.metadata, status, if_unchanged=True)
