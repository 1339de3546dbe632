"""ShareLinks: gives each its URL, and clears away the dead ones that the API made.

The API judges a link by itself, so none depends on this to stop working.
"""

from datetime import UTC, datetime

from execbay_crds.link import ShareLink, ShareLinkStatus
from execbay_crds.workspace import Workspace, base_url
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster
from execbay_kube.credentials import Credentials
from execbay_operator.adapters import failures
from execbay_operator.adapters.observe import read_credentials
from execbay_operator.core.conditions import Verdict, conditions
from execbay_operator.core.settings import Settings
from execbay_operator.core.workqueue import RESYNC_SECONDS


class LinkReconciler:
    def __init__(self, cluster: Cluster, links: Cache[ShareLink], settings: Settings) -> None:
        self._cluster = cluster
        self._links = links
        self._settings = settings

    async def reconcile(self, namespace: str, workspace_name: str) -> float | None:
        if not (links := self._links.grouped(namespace, workspace_name)):
            return None
        async with failures.reported(self._cluster, kinds.LINK, links):
            credentials = await self._credentials(namespace, workspace_name)
        now = datetime.now(UTC)

        async def apply(link: ShareLink) -> None:
            status = settle(link, credentials, self._settings.public_url, now)
            if status is None:
                await self._cluster.delete(kinds.LINK, link.metadata)
            elif status.manifest() != link.status.manifest():
                await self._cluster.write_status(kinds.LINK, link.metadata, status.manifest())

        await failures.settle_each(self._cluster, kinds.LINK, links, apply)
        ends = [link.spec.expires_at for link in links if link.spec.expires_at and not link.expired(now)]
        return min([RESYNC_SECONDS, *((end - now).total_seconds() for end in ends)])

    async def _credentials(self, namespace: str, name: str) -> Credentials | None:
        manifest = await self._cluster.get(kinds.WORKSPACE, namespace, name)
        return await read_credentials(self._cluster, Workspace.model_validate(manifest)) if manifest else None


def _knows_account(credentials: Credentials) -> bool:
    """After a restore, it may come later than its workspaces."""
    if credentials.workspace.spec.account is None:
        return True
    return credentials.account is not None and credentials.account.account.status.observed_generation >= 1


def settle(
    link: ShareLink, credentials: Credentials | None, public_url: str, now: datetime
) -> ShareLinkStatus | None:
    """None for a link that is to be deleted."""
    issuer, generation = link.spec.issuer, link.metadata.generation
    if credentials and credentials.workspace.status.observed_generation < 1:
        # After a restore, the keys are not the Workspace's until its first pass has adopted them.
        credentials = None
    if credentials and issuer and issuer.name.startswith("account:") and not _knows_account(credentials):
        credentials = None
    if issuer and (link.expired(now) or (credentials and not credentials.may_share(issuer, now))):
        return None

    def status(verdict: Verdict, **fields: str) -> ShareLinkStatus:
        settled = conditions([verdict], link.status, generation, now)
        return ShareLinkStatus.model_validate(
            {"observed_generation": generation, "conditions": settled, **fields}
        )

    if link.expired(now):
        return status(("Ready", True, "Expired", "The link has expired."), state="Expired")
    if credentials is None or credentials.signing_key is None:
        message = f"Waiting for the Workspace {link.spec.workspace} in this namespace."
        return status(("Ready", False, "WaitingForWorkspace", message), state="Pending")
    url = link.url(
        base_url(public_url, link.metadata.namespace, link.spec.workspace), credentials.signing_key
    )
    return status(("Ready", True, "Active", "The link is in status.url."), state="Active", url=url)
