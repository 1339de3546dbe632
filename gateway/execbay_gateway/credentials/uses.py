"""Counts a request as one use of each secret in it, in the same records as the API counts jobs."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from weakref import WeakValueDictionary

from execbay_crds import header_grants
from execbay_crds.header_grants import Grant
from execbay_crds.records import Records
from execbay_crds.workspace import Workspace
from execbay_gateway.credentials.refusal import RefusalError
from execbay_kube import records
from execbay_kube.cluster import Cluster, KubeError

log = logging.getLogger(__name__)


class Uses:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._changing: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def take(self, workspace: Workspace, grants: Mapping[str, list[Grant]]) -> dict[str, Grant]:
        """One of each, or none of any. Returns the grant that each was taken from."""
        taken = {ref: each[0] for ref, each in grants.items()}

        def spend(before: Records) -> Records:
            for ref, choices in grants.items():
                if (
                    grant := next((each for each in choices if each.uses_left(ref, before) != 0), None)
                ) is None:
                    raise RefusalError(403, "secret_used_up", header_grants.used_up(ref))
                taken[ref] = grant
            return _counted(before, taken, 1)

        try:
            await self._change(workspace, taken, spend)
        except (KubeError, records.RecordsError) as error:
            raise RefusalError(503, "unavailable", f"The use can't be counted. {error}") from None
        return taken

    async def give_back(self, workspace: Workspace, taken: Mapping[str, Grant]) -> None:
        try:
            await self._change(workspace, taken, lambda before: _counted(before, taken, -1))
        except (KubeError, records.RecordsError) as error:
            log.warning("A use of a secret in %s was not given back: %s", workspace.metadata.name, error)

    async def _change(
        self, workspace: Workspace, grants: Mapping[str, Grant], edit: Callable[[Records], Records]
    ) -> None:
        if any(each.max_uses is not None for each in grants.values()):
            async with self._changing.setdefault(workspace.metadata.uid, asyncio.Lock()):
                await records.change(self._cluster, workspace, edit)


def _counted(before: Records, taken: Mapping[str, Grant], step: int) -> Records:
    uses = dict(before.uses)
    for ref, (holder, most, _) in taken.items():
        if most is not None:
            uses[holder] = uses.get(holder, {}) | {ref: max(0, before.used(holder, ref) + step)}
    return before.model_copy(update={"uses": uses})
