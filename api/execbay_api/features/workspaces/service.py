"""What an account's key does with the workspaces that it has."""

import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from execbay_api.auth import audit
from execbay_api.auth.authorizer import Authorizer, no_workspace
from execbay_api.auth.caller import AccountCaller, Caller
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.executors.calls import IsOver
from execbay_api.executors.pod_finder import how_to_start, refusal
from execbay_api.features.workspaces import composing, marks, progress
from execbay_api.features.workspaces.models import (
    ListQuery,
    UpdateRequest,
    WorkspaceInfo,
    WorkspaceList,
    matches,
    state_of,
)
from execbay_api.features.workspaces.stored import StoredWorkspaces
from execbay_api.features.workspaces.templates import Templates
from execbay_crds.bounds import Bounds
from execbay_crds.executor_state import ExecutorState
from execbay_crds.meta import Manifest
from execbay_crds.workspace import Workspace
from execbay_kube import owner
from execbay_kube.cluster import Cluster

# For the operator to make a new workspace's Executor, or to put an allow-list in force.
_OPERATOR_SECONDS = 10
_LOOK_SECONDS = 1


class Revision(NamedTuple):
    ttl: int | None
    # Annotations of a door's own, which must change together with the end.
    notes: dict[str, str]
    for_the_audit: dict[str, object]


# From the Workspace, the present time and the latest end that its template allows. None changes nothing.
Reviser = Callable[[Workspace, datetime, datetime | None], Revision | None]


@dataclass(frozen=True)
class Workspaces:
    cluster: Cluster
    view: WorkspaceView
    reads: LiveReads
    writes: Writes
    authorizer: Authorizer
    stored: StoredWorkspaces
    templates: Templates
    public_url: str

    def list_own(self, caller: AccountCaller, query: ListQuery) -> WorkspaceList:
        labelled = (
            self.view.executor_state(each)
            for each in self.view.workspaces_of(caller.account)
            if each.metadata.name > query.cursor and matches(each.spec.labels or {}, query.label)
        )
        wanted = (each for each in labelled if query.state in (None, state_of(each)))
        page = [WorkspaceInfo.of(each, self.public_url) for each in itertools.islice(wanted, query.limit)]
        return WorkspaceList(workspaces=page, next_cursor=page[-1].name if next(wanted, None) else None)

    async def describe(self, caller: AccountCaller, name: str) -> WorkspaceInfo:
        return self._info((await self.authorizer.enter(caller, name)).workspace)

    async def update(self, caller: AccountCaller, name: str, wish: UpdateRequest) -> WorkspaceInfo:
        inside = await self.authorizer.enter(caller, name)
        with audit.recording(inside, "workspace.update", **wish.model_dump(exclude_unset=True)):
            workspace = _made_by_us(inside.workspace)
            changes = composing.label_changes(workspace, wish)
            if wish.model_fields_set - {"labels"}:
                template = await self.templates.find(caller, workspace.spec.template)
                changes |= composing.bounded_changes(workspace, template, wish, datetime.now(UTC))
            if (written := await self.stored.patch(caller, workspace, {"spec": changes})) is None:
                raise no_workspace()
        await self.writes.await_write(inside.workspace_ref, self.view.workspaces, written)
        if "egress" in changes:
            await self.view.until(inside.workspace_ref, lambda: self._now(inside).settled, _OPERATOR_SECONDS)
        return self._info(Workspace.model_validate(written))

    async def revise(self, caller: AccountCaller, name: str, choose: Reviser) -> Workspace:
        """Like an update of `ttl`, but it writes to the very version from which it chose."""
        inside = await self.authorizer.enter(caller, name)
        template = await self.templates.find(caller, inside.workspace.spec.template)
        what: dict[str, object] = {}

        def changes(present: Workspace) -> Manifest:
            now = datetime.now(UTC)
            latest = Bounds(template.spec, present.metadata.creation_timestamp or now).latest_end
            what.clear()
            if (revision := choose(_made_by_us(present), now, latest)) is None:
                return {}
            what.update(revision.for_the_audit, ttl=revision.ttl)
            spec = composing.bounded_changes(present, template, UpdateRequest(ttl=revision.ttl), now)
            return {"metadata": {"annotations": revision.notes}, "spec": spec}

        try:
            revised, written = await self.stored.change(caller, inside.workspace, changes)
        except ApiError as refusal:
            audit.record(inside, "workspace.update", refusal.code, **what)
            raise
        if revised is None:
            raise no_workspace()
        if written:
            audit.record(inside, "workspace.update", **what)
            await self.writes.await_write(inside.workspace_ref, self.view.workspaces, written)
        return revised

    async def delete(self, caller: AccountCaller, name: str) -> WorkspaceInfo:
        inside = await self.authorizer.enter(caller, name)
        with audit.recording(inside, "workspace.delete"):
            last = self._info(inside.workspace)
            await self.stored.delete(caller, _made_by_us(inside.workspace))
        return last

    async def undo(self, caller: AccountCaller, idempotency_key: str) -> WorkspaceInfo:
        """Deletes what a creation with that key has made, also if its answer never came."""
        retry_id = marks.retry_id(caller.account, idempotency_key)

        def made() -> Workspace | None:
            return marks.made_by(retry_id, self.view.workspaces_of(caller.account))

        if made() is None:
            likely = caller.ref_of(marks.generated_name(caller.account, idempotency_key))
            await self.reads.confirm_miss(likely, self.view.workspaces)
        if (workspace := made()) is None:
            raise ApiError(
                Code.WORKSPACE_NOT_FOUND, "No workspace exists that this Idempotency-Key has made."
            )
        return await self.delete(caller, workspace.metadata.name)

    async def start(self, caller: AccountCaller, name: str, wait: float, is_over: IsOver) -> WorkspaceInfo:
        inside = await self._with_switch(caller, name)
        if obstacle := (standing := self._now(inside)).obstacle:
            raise refusal(obstacle, standing)
        if not standing.switched_on:
            if standing.workspace.status.start != "OnDemand":
                raise ApiError(Code.EXECUTOR_NOT_READY, how_to_start(standing))
            self.view.require_room_to_run(standing)
            changed = await owner.start(self.cluster, standing, caller.name)
            await self.writes.await_write(inside.workspace_ref, self.view.executors, changed)

        def has_started(standing: ExecutorState) -> bool:
            if failure := progress.failure(standing, starts=True):
                raise failure
            return progress.is_at_rest(standing)

        return await self._await(inside, has_started, wait, is_over)

    async def stop(self, caller: AccountCaller, name: str, wait: float, is_over: IsOver) -> WorkspaceInfo:
        inside = await self._with_switch(caller, name)
        if (standing := self._now(inside)).switched_on or standing.executor is None:
            changed = await owner.stop(self.cluster, standing, caller.name)
            await self.writes.await_write(inside.workspace_ref, self.view.executors, changed)
        return await self._await(inside, progress.is_at_rest, wait, is_over)

    async def _with_switch(self, caller: AccountCaller, name: str) -> Caller:
        inside = await self.authorizer.enter(caller, name)
        await self.reads.catch_up(inside.workspace_ref, self.view.workspaces, self.view.executors)
        await self.view.until(
            inside.workspace_ref,
            lambda: (now := self._now(inside)).settled and now.executor,
            _OPERATOR_SECONDS,
        )
        return inside

    async def _await(
        self, inside: Caller, holds: Callable[[ExecutorState], bool], wait: float, is_over: IsOver
    ) -> WorkspaceInfo:
        deadline = time.monotonic() + wait
        while (
            not await is_over() and not holds(self._now(inside)) and (left := deadline - time.monotonic()) > 0
        ):
            await self.view.change(inside.workspace_ref, min(left, _LOOK_SECONDS))
        return self._info(inside.current().workspace)

    def _now(self, inside: Caller) -> ExecutorState:
        return self.view.executor_state(inside.current().workspace)

    def _info(self, workspace: Workspace) -> WorkspaceInfo:
        return WorkspaceInfo.of(self.view.executor_state(workspace), self.public_url)


def _made_by_us(workspace: Workspace) -> Workspace:
    if workspace.creator is None:
        message = f"The Workspace {workspace.metadata.name} was declared. Change it with kubectl, or in Git."
        raise ApiError(Code.WORKSPACE_DECLARED, message)
    return workspace
