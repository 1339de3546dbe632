"""Counts the uses of secrets. A use is taken before anything runs, so there are never more runs than uses."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterator, Mapping
from weakref import WeakValueDictionary

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds.records import Records
from execbay_kube import records
from execbay_kube.cluster import Cluster, KubeError

log = logging.getLogger(__name__)


class Use:
    """It is given back unless it has been spent."""

    def __init__(self) -> None:
        self.is_spent = False

    @contextlib.contextmanager
    def spent_unless(self, proof_that_nothing_ran: type[Exception]) -> Iterator[None]:
        self.is_spent = True
        try:
            yield
        except proof_that_nothing_ran:
            self.is_spent = False
            raise


class Counts:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._changing: WeakValueDictionary[WorkspaceRef, asyncio.Lock] = WeakValueDictionary()

    async def take(self, caller: Caller, limits: Mapping[str, int]) -> None:
        """One use of each, or none of any."""

        def one_more(ref: str, used: int) -> int:
            if used >= limits[ref]:
                message = f"{caller.name} has had all {limits[ref]} uses of {ref}. Ask for secrets.use."
                raise ApiError(Code.SECRET_USED_UP, message)
            return used + 1

        await self._change(caller, limits, one_more)

    async def give_back(self, caller: Caller, limits: Mapping[str, int]) -> None:
        """A write whose answer was lost is not repeated, since that could give back two."""
        try:
            await self._change(caller, limits, lambda _, used: max(0, used - 1))
        except (KubeError, records.RecordsError) as error:
            log.warning(
                "A use of a secret in %s was not given back: %s", "/".join(caller.workspace_ref), error
            )

    async def _change(
        self, caller: Caller, limits: Mapping[str, int], count: Callable[[str, int], int]
    ) -> None:
        def counted(before: Records) -> Records:
            changed = {ref: count(ref, before.used(caller.holder, ref)) for ref in limits}
            own = before.uses.get(caller.holder, {}) | changed
            return before.model_copy(update={"uses": before.uses | {caller.holder: own}})

        if limits:
            async with self._changing.setdefault(caller.workspace_ref, asyncio.Lock()):
                await records.change(self._cluster, caller.workspace, counted)
