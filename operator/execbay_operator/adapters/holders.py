"""Finds the workspaces and accounts whose ledgers have a fixed address."""

import asyncio

from execbay_crds.account import Account
from execbay_crds.executor import Executor
from execbay_crds.ledger import Ledger
from execbay_crds.meta import ACCOUNT_LABEL, WORKSPACE_LABEL, Metadata
from execbay_crds.plans import Plan
from execbay_crds.shared_ledger import LEDGER_LABEL
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_operator.core.settings import Settings
from execbay_operator.manifests.ledger import ADDRESS
from execbay_operator.model.ledgers import Holder, StoredLedger


async def others(
    cluster: Cluster, asker: Workspace, scopes: list[str | None], settings: Settings
) -> list[Holder]:
    """All but the asker and its account."""

    async def holder(stored: StoredLedger) -> Holder | None:
        metadata, ledger = stored.metadata, stored.content
        if not (ledger and ledger.address):
            return None
        is_near = metadata.namespace == asker.metadata.namespace
        if name := metadata.labels.get(WORKSPACE_LABEL):
            is_own = is_near and name == asker.metadata.name
            return None if is_own else await _workspace(cluster, metadata, ledger, name)
        name = metadata.labels.get(ACCOUNT_LABEL)
        if name is None or (is_near and name == asker.spec.account):
            return None
        return await _account(cluster, metadata, ledger, name, settings)

    lists = await asyncio.gather(
        *(
            cluster.find(kinds.CONFIG_MAP, scope, labelSelector=selector)
            for scope in scopes
            for selector in (WORKSPACE_LABEL, f"{LEDGER_LABEL}={ADDRESS}")
        )
    )
    holders = await asyncio.gather(*(holder(StoredLedger.read(each)) for found in lists for each in found))
    return [each for each in holders if each]


def keeps_address(account: Account | None, settings: Settings) -> bool:
    """Also while it has no workspace, and while its plan is mistyped."""
    if account is None:
        return False
    _, plan = settings.catalogue.choose(account.metadata.namespace, account.spec.plan)
    return plan.fixed_ip if isinstance(plan, Plan) else True


async def _workspace(cluster: Cluster, metadata: Metadata, ledger: Ledger, name: str) -> Holder:
    workspace, executor = await asyncio.gather(
        *(cluster.get(kind, metadata.namespace, name) for kind in (kinds.WORKSPACE, kinds.EXECUTOR))
    )
    shown = Executor.model_validate(executor).status.outgoing_ip if executor else None
    return Holder(metadata, ledger, exists=workspace is not None, is_shown=shown == ledger.address)


async def _account(
    cluster: Cluster, metadata: Metadata, ledger: Ledger, name: str, settings: Settings
) -> Holder:
    found = await cluster.get(kinds.ACCOUNT, metadata.namespace, name)
    account = Account.model_validate(found) if found else None
    is_shown = account is not None and account.status.outgoing_ip == ledger.address
    return Holder(metadata, ledger, exists=keeps_address(account, settings), is_shown=is_shown)
