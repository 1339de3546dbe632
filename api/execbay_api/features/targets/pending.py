"""The Hosts table as the documents have it now, for an agent. Looking starts nothing, and is not activity."""

import asyncio
import contextlib

from cachetools import LRUCache

from execbay_api.auth.caller import Caller
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.executors.calls import Connection, Executors
from execbay_crds.routes import Table
from execbay_kube import hosts

_ANSWER_SECONDS = 5
_REMEMBERED = 100


class WrittenTables:
    """Reading Markdown is slow, so a workspace has one look at a time, which skips unchanged documents."""

    def __init__(self, executors: Executors) -> None:
        self._executors = executors
        self._looks: dict[WorkspaceRef, asyncio.Task[Table | None]] = {}
        self._last: LRUCache[str, tuple[list[hosts.Document], Table]] = LRUCache(_REMEMBERED)

    async def of(self, caller: Caller) -> Table | None:
        """None if no pod has the files, or it can't be asked so quietly, or it takes too long."""
        workspace_ref = caller.workspace_ref
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_ANSWER_SECONDS):
                # It may have begun before the caller's last change.
                if earlier := self._looks.get(workspace_ref):
                    await asyncio.wait([earlier])
                if workspace_ref not in self._looks:
                    self._looks[workspace_ref] = asyncio.create_task(self._look(caller))
                return await asyncio.shield(self._looks[workspace_ref])
        return None

    async def _look(self, caller: Caller) -> Table | None:
        uid = caller.workspace.metadata.uid

        async def read(connection: Connection) -> Table:
            documents = await hosts.documents(connection.stream, is_activity=False)
            if (last := self._last.get(uid)) is None or last[0] != documents:
                written = await hosts.table_of(connection.stream, documents, is_activity=False)
                table = await asyncio.to_thread(Table.read, caller.workspace_ref.name, written)
                last = self._last[uid] = (documents, table)
            return last[1]

        try:
            return await self._executors.look(caller, read, for_files=True)
        except ApiError:
            return None
        finally:
            del self._looks[caller.workspace_ref]
