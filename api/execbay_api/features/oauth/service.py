"""An owner's view of the clients that are connected."""

from datetime import UTC, datetime

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.oauth.models import Connection
from execbay_crds.account import Account
from execbay_crds.meta import is_object_name
from execbay_crds.workspace import Workspace


class ConnectedClients:
    def __init__(self, view: WorkspaceView, reads: LiveReads, writes: Writes) -> None:
        self._view = view
        self._reads = reads
        self._writes = writes

    def of_workspace(self, workspace: Workspace) -> list[Connection]:
        """The newest first."""
        return self._of([workspace])

    def of_account(self, account: Account) -> list[Connection]:
        return self._of(self._view.workspaces_of(account))

    async def revoke(self, owner: Caller, connection_id: str) -> None:
        owner.require_owner()
        home, clients = owner.workspace_ref, self._view.clients
        if clients.get(home.namespace, connection_id) is None and is_object_name(connection_id):
            await self._reads.confirm_miss(home, clients, name=connection_id)
        record = clients.get(home.namespace, connection_id)
        if record is None or record.spec.workspace != home.name:
            raise ApiError(Code.NOT_FOUND, "No such client is connected to this workspace.")
        await self._writes.delete(home, clients, record.metadata)
        audit.record(owner, "client.revoke", id=connection_id, client=record.spec.client.name)

    def _of(self, workspaces: list[Workspace]) -> list[Connection]:
        now = datetime.now(UTC)
        found = [
            Connection.of(record)
            for workspace in workspaces
            for record in self._view.credentials(workspace).connected(now)
        ]
        return sorted(found, key=lambda each: each.connected_at, reverse=True)
