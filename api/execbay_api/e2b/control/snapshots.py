"""The account's snapshots, which E2B's protocol knows as templates, by an id or by a name."""

from dataclasses import dataclass
from datetime import UTC, datetime

from execbay_api.auth.authorizer import Authorizer
from execbay_api.auth.caller import AccountCaller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.e2b.control import pages
from execbay_api.e2b.control.models import SnapshotQuery
from execbay_api.e2b.control.replies import Reply
from execbay_api.e2b.sandbox import Sandbox
from execbay_api.executors.calls import IsOver
from execbay_api.features.snapshots.models import SnapshotRequest
from execbay_api.features.snapshots.service import Snapshots, is_for_a_fork
from execbay_api.features.workspaces.templates import Templates
from execbay_crds.meta import GROUP
from execbay_crds.snapshot import WorkspaceSnapshot

# Not the description, which a workspace's own key can write.
_NAME_ANNOTATION = f"{GROUP}/e2b-name"
_SOURCE_ANNOTATION = f"{GROUP}/e2b-sandbox"
DEFAULT_TEMPLATE = "base"


@dataclass(frozen=True)
class SandboxSnapshots:
    authorizer: Authorizer
    snapshots: Snapshots
    templates: Templates

    async def take(self, caller: AccountCaller, sandbox: Sandbox, name: str | None, is_over: IsOver) -> Reply:
        if name == DEFAULT_TEMPLATE or name in self.templates.all_of(caller.account):
            raise ApiError(Code.NAME_TAKEN, f"name: {name} is a template's.")
        inside = self.authorizer.authorize(caller.principal, sandbox.ref)
        notes = {_SOURCE_ANNOTATION: sandbox.id} | ({_NAME_ANNOTATION: name} if name else {})
        taken = await self.snapshots.take(inside, SnapshotRequest(description=name), is_over, notes=notes)
        if taken.state != "ready":
            message = f"The snapshot {taken.name} is still being taken. It is listed once it is ready."
            raise ApiError(Code.SNAPSHOT_NOT_READY, message)
        return {"snapshotID": taken.name, "names": [name] if name else []}

    def list_own(self, caller: AccountCaller, query: SnapshotQuery) -> tuple[list[Reply], str | None]:
        wanted = [
            each
            for each in self._ready(caller)
            if query.sandbox_id in (None, each.metadata.annotations.get(_SOURCE_ANNOTATION))
            and query.name in (None, each.metadata.name, *_names(each))
        ]
        shown, token = pages.page_of(wanted, _place, query)
        return [{"snapshotID": each.metadata.name, "names": _names(each)} for each in shown], token

    async def find(self, caller: AccountCaller, id_or_name: str) -> WorkspaceSnapshot:
        """Of those that share a name, the newest."""
        named = self._named(caller, id_or_name)
        return max(named, key=_place) if named else await self.snapshots.find(caller, id_or_name)

    async def delete(self, caller: AccountCaller, id_or_name: str) -> None:
        """A name goes with all that have it, or it would come to mean an older one."""
        if id_or_name in self.templates.all_of(caller.account):
            raise ApiError(
                Code.FORBIDDEN, "That is a WorkspaceTemplate. Remove it with kubectl, or from Git."
            )
        named = sorted(self._named(caller, id_or_name), key=_place)
        for name in [each.metadata.name for each in named] or [id_or_name]:
            await self.snapshots.delete(caller, name)

    def _named(self, caller: AccountCaller, name: str) -> list[WorkspaceSnapshot]:
        return [each for each in self._ready(caller) if name in _names(each)]

    def _ready(self, caller: AccountCaller) -> list[WorkspaceSnapshot]:
        own = self.snapshots.records.of_account(caller.account)
        return [each for each in own if each.is_ready and not is_for_a_fork(each)]


def _names(snapshot: WorkspaceSnapshot) -> list[str]:
    return [name] if (name := snapshot.metadata.annotations.get(_NAME_ANNOTATION)) else []


def _place(snapshot: WorkspaceSnapshot) -> str:
    taken = snapshot.status.taken_at or snapshot.metadata.creation_timestamp
    return pages.place(taken or datetime.now(UTC), snapshot.metadata.name)
