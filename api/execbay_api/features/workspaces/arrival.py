"""One call's wait for its new workspace, which is either handed over or deleted.

Until then the Workspace carries a lease, which the call renews. If the replica dies, the operator deletes it.
A retry joins the wait, so a caller's leaving deletes the workspace only if it was the last.
"""

import asyncio
import logging
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from execbay_api.auth import audit
from execbay_api.auth.caller import AccountCaller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.shutdown import shutting_down
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.executors.calls import IsOver
from execbay_api.features.workspaces import progress
from execbay_api.features.workspaces.stored import StoredWorkspaces
from execbay_crds.executor_state import ExecutorState
from execbay_crds.meta import GROUP, rfc3339
from execbay_crds.workspace import AWAITED_ANNOTATION, DELETER_ANNOTATION, Workspace
from execbay_kube.cluster import KubeError

# The calls that wait, with spaces between.
_WAITERS_ANNOTATION = f"{GROUP}/awaited-by"
_LEASE = timedelta(seconds=30)
_RENEW_SECONDS = 10
# Even with `wait` 0, the reply needs the key and the operator's word.
_OPERATOR_SECONDS = 45
_LOOK_SECONDS = 0.5

log = logging.getLogger(__name__)


def lease(*waiters: str) -> dict[str, str]:
    return {AWAITED_ANNOTATION: rfc3339(datetime.now(UTC) + _LEASE), _WAITERS_ANNOTATION: " ".join(waiters)}


def is_awaited(workspace: Workspace) -> bool:
    return AWAITED_ANNOTATION in workspace.metadata.annotations and not is_going(workspace)


def is_going(workspace: Workspace) -> bool:
    return DELETER_ANNOTATION in workspace.metadata.annotations or workspace.is_over(datetime.now(UTC))


@dataclass
class Arrival:
    view: WorkspaceView
    stored: StoredWorkspaces
    caller: AccountCaller
    # As this call last wrote or read it.
    workspace: Workspace
    call_id: str

    async def renew(self) -> bool:
        """False if the workspace is on its way out. One that was handed over gets no lease again."""

        def joined(present: Workspace) -> dict[str, str]:
            return lease(*self._others(present), self.call_id) if is_awaited(present) else {}

        present, _ = await self.stored.annotate(self.caller, self.workspace, joined)
        self.workspace = present or self.workspace
        return present is not None and not is_going(present)

    async def wait(self, seconds: float, starts: bool, is_abandoned: IsOver) -> str | None:
        """Returns the workspace's key."""
        began = renewed = time.monotonic()
        key, has_keys = None, bool(self.workspace.spec.keys)
        while True:
            if has_keys and key is None and self._has_key():
                key = await self.stored.first_key(self.workspace)
            if await is_abandoned():
                raise _LeftError(Code.EXECUTOR_NOT_READY, "The caller left before the workspace was ready.")
            standing, waited = self.standing(), time.monotonic() - began
            is_new = is_awaited(self.workspace)
            if is_new and (failure := progress.failure(standing, starts)):
                raise failure
            is_late = waited >= seconds or shutting_down.is_set()
            is_admitted = standing.workspace.status.account and (key or not has_keys)
            if (is_admitted or not is_new) and (is_late or progress.is_at_rest(standing)):
                return key
            if is_late and waited >= _OPERATOR_SECONDS:
                message = f"The operator has not taken the workspace up in {waited:.0f} seconds. Try again."
                raise ApiError(Code.CLUSTER_UNREACHABLE, message)
            if is_new and time.monotonic() - renewed > _RENEW_SECONDS:
                renewed = time.monotonic()
                if not await self.renew():
                    raise _gone()
            else:
                await self.view.change(WorkspaceRef.of(self.workspace), _LOOK_SECONDS)

    async def hold(self, until: asyncio.Future[None]) -> None:
        """Keeps the lease while the call waits for its other workspaces."""
        while not (await asyncio.wait([until], timeout=_RENEW_SECONDS))[0]:
            if not await self.renew():
                raise _gone()

    def standing(self) -> ExecutorState:
        self.caller.current()
        own = self.workspace.metadata
        cached = self.view.workspaces.get(own.namespace, own.name)
        if cached and cached.metadata.uid == own.uid and not is_going(cached):
            return self.view.executor_state(cached)
        if self.view.workspaces.has_passed(own.namespace, int(own.resource_version)):
            raise _gone()
        return self.view.executor_state(self.workspace)

    async def hand_over(self) -> None:
        if not is_awaited(self.workspace):
            self.standing()
            return
        changes = {
            "metadata": {"annotations": dict.fromkeys(lease())},
            "spec": {"storage": {"whenDeleted": "Delete"}},
        }
        written = await self.stored.patch(self.caller, self.workspace, changes)
        if written is None or is_going(Workspace.model_validate(written)):
            raise _gone()

    async def give_up(self, cause: BaseException) -> None:
        """If this fails, the lease runs out."""
        name = self.workspace.metadata.name
        has_failed = isinstance(cause, Exception) and not isinstance(cause, _LeftError)

        def left(present: Workspace) -> dict[str, str]:
            if not is_awaited(present):
                return {}
            if not has_failed and (others := self._others(present)):
                return {_WAITERS_ANNOTATION: " ".join(others)}
            return {DELETER_ANNOTATION: self.caller.name}

        try:
            present, notes = await self.stored.annotate(self.caller, self.workspace, left)
            if present and DELETER_ANNOTATION in notes:
                reason = "CreationFailed" if has_failed else "CreationAbandoned"
                with audit.recording_for(self.caller, name, "workspace.delete", reason=reason):
                    await self.stored.delete(self.caller, present)
        except (KubeError, ApiError) as error:
            log.warning("The operator must delete %s, which nobody waits for: %s", name, error)

    def _others(self, present: Workspace) -> list[str]:
        waiters = present.metadata.annotations.get(_WAITERS_ANNOTATION, "").split()
        return [each for each in waiters if each != self.call_id]

    def _has_key(self) -> bool:
        return bool(self.view.credentials(self.workspace).key_digest(self.workspace.spec.keys[0]))


class _LeftError(ApiError):
    pass


def _gone() -> ApiError:
    return ApiError(Code.EXECUTOR_NOT_READY, "The workspace was deleted, or expired, before it was ready.")
