"""Copies of a workspace: one snapshot, and from it all of the new workspaces or none."""

import asyncio
import logging
import secrets
from dataclasses import dataclass, replace

from execbay_api.auth.authorizer import Authorizer
from execbay_api.auth.caller import AccountCaller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.executors.calls import IsOver
from execbay_api.features.snapshots.records import failure
from execbay_api.features.snapshots.service import Snapshots
from execbay_api.features.workspaces import composing, marks
from execbay_api.features.workspaces.creation import Creation
from execbay_api.features.workspaces.models import Forked, ForkRequest
from execbay_crds.snapshot import WorkspaceSnapshot
from execbay_executor.system.tasks import in_background
from execbay_kube.cluster import KubeError

# A fork is of the moment before the reply, so this wait does not depend on the caller's.
_SNAPSHOT_SECONDS = 120

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Forks:
    authorizer: Authorizer
    creation: Creation
    snapshots: Snapshots

    async def fork(
        self,
        caller: AccountCaller,
        name: str,
        request: ForkRequest,
        idempotency_key: str | None,
        is_abandoned: IsOver,
        notes: dict[str, str] | None = None,
    ) -> Forked:
        source = await self.authorizer.enter(caller, name)
        template = await self.creation.templates.find(caller, source.workspace.spec.template)
        wish, body = composing.copy_of(source.workspace, template, request), request.fingerprint(name)
        # No header can hold a line break, so these are no creation's keys.
        keys = [f"{idempotency_key or secrets.token_hex(16)}\n{number}" for number in range(request.count)]
        orders = [self.creation.order(caller, wish, key, body) for key in keys]
        if not (missing := [each for each in orders if not self.creation.is_repeat(each)]):
            return Forked(workspaces=await self.creation.carry_out(orders, is_abandoned))
        await self.creation.require_room(missing[0], template, len(missing))
        snapshot = await self.snapshots.begin_for_a_fork(source, marks.retry_id(caller.account, keys[0]))
        is_needed_again = False
        try:
            snapshot = await self.snapshots.records.await_end(snapshot, _SNAPSHOT_SECONDS, is_abandoned)
            if not snapshot.is_settled:
                is_needed_again = idempotency_key is not None
                message = f"{name} is still being copied. Repeat the call with its Idempotency-Key."
                raise ApiError(Code.EXECUTOR_UNREACHABLE, f"{message} {snapshot.cause[1]}")
            if not snapshot.is_ready:
                raise failure(Code.SNAPSHOT_FAILED, *snapshot.cause)
            orders = [replace(each, origin=snapshot, notes=notes or {}) for each in orders]
            return Forked(workspaces=await self.creation.carry_out(orders, is_abandoned))
        finally:
            if not is_needed_again:
                await asyncio.shield(in_background(self._let_go(snapshot)))

    async def _let_go(self, snapshot: WorkspaceSnapshot) -> None:
        try:
            await self.snapshots.records.let_go(snapshot)
        except KubeError as error:
            log.warning("The snapshot %s stays until it expires: %s", snapshot.metadata.name, error)
