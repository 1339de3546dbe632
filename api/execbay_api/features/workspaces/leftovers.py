"""What a new workspace would inherit from an earlier one of its name. That must be its account's."""

import asyncio
import time

from execbay_api.auth.caller import AccountCaller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_crds import passwords
from execbay_crds.link import ShareLink
from execbay_crds.meta import ACCOUNT_LABEL, WORKSPACE_LABEL, Metadata
from execbay_crds.target import SSHTarget
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster

# For Kubernetes to collect what a workspace that was just deleted has owned.
_COLLECTION_SECONDS = 10
_LOOK_SECONDS = 0.2


class Leftovers:
    def __init__(self, cluster: Cluster, targets: Cache[SSHTarget], links: Cache[ShareLink]) -> None:
        self._cluster = cluster
        self._targets = targets
        self._links = links

    async def require_own(self, caller: AccountCaller, name: str) -> bool:
        """Whether there are retained files, which are this account's."""
        namespace, account = caller.account.metadata.namespace, caller.account.metadata.name
        deadline = time.monotonic() + _COLLECTION_SECONDS
        while True:
            claims, records, gates = await self._find(namespace, name)
            retained = [each for each in claims if not each.owner_references and not each.deletion_timestamp]
            foreign = [each for each in claims if each.labels.get(ACCOUNT_LABEL) != account]
            foreign += gates if retained else [*gates, *records]
            if not foreign:
                return bool(retained)
            is_going = all(each.owner_references or each.deletion_timestamp for each in foreign)
            is_late = time.monotonic() > deadline
            if not is_going or is_late or await self._cluster.get(kinds.WORKSPACE, namespace, name):
                raise name_taken(name)
            await asyncio.sleep(_LOOK_SECONDS)

    async def _find(self, namespace: str, name: str) -> tuple[list[Metadata], list[Metadata], list[Metadata]]:
        """Volumes; ledgers, pins and tables; and what lets someone in or out."""
        selector = f"{WORKSPACE_LABEL}={name}"
        secret_name = passwords.secret_name(Workspace(metadata=Metadata(name=name)))
        claims, records, secret = await asyncio.gather(
            self._cluster.find(kinds.CLAIM, namespace, labelSelector=selector),
            self._cluster.find(kinds.CONFIG_MAP, namespace, labelSelector=selector),
            self._cluster.get(kinds.SECRET, namespace, secret_name),
        )
        declared = [*self._targets.grouped(namespace, name), *self._links.grouped(namespace, name)]
        return (
            [Metadata.model_validate(each["metadata"]) for each in claims],
            [Metadata.model_validate(each["metadata"]) for each in records],
            [each.metadata for each in declared]
            + ([Metadata.model_validate(secret["metadata"])] if secret else []),
        )


def name_taken(name: str) -> ApiError:
    """One refusal for every cause, so that it tells nothing of who holds the name."""
    message = f"The name {name} is taken, by a workspace or by what one has left. Choose another, or none."
    return ApiError(Code.NAME_TAKEN, message)
