"""A sandbox's time-out, pause and resume. A pause is a stop, with a note that no call may undo it."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from execbay_api.auth.caller import AccountCaller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.e2b.directory import no_sandbox
from execbay_api.e2b.sandbox import Record, Sandbox
from execbay_api.features.workspaces.models import WAIT_SECONDS
from execbay_api.features.workspaces.service import Revision, Workspaces
from execbay_crds.meta import rfc3339
from execbay_crds.workspace import Blueprint, Workspace
from execbay_executor.system.tasks import in_background
from execbay_kube.cluster import KubeError

# From the record, the present time and the template's latest end, to the new record.
Change = Callable[[Record, datetime, datetime | None], Record]


@dataclass(frozen=True)
class Lifetime:
    workspaces: Workspaces

    async def set_timeout(self, caller: AccountCaller, sandbox: Sandbox, seconds: int) -> Sandbox:
        def change(record: Record, now: datetime, latest: datetime | None) -> Record:
            if record.paused(now):
                raise not_running()
            if latest and now + timedelta(seconds=seconds) > latest:
                message = f"timeout: the template's maxTTL ends this sandbox at {rfc3339(latest)}."
                raise ApiError(Code.OVER_TEMPLATE, message)
            return record.running_for(seconds, now)

        return await self._revise(caller, sandbox, change)

    async def begin(self, caller: AccountCaller, sandbox: Sandbox) -> Sandbox:
        """The time-out counts from the end of the first start, however long that took."""

        def change(record: Record, now: datetime, latest: datetime | None) -> Record:
            return record.running_for(_within(record.timeout, now, latest), now)

        return await self._revise(caller, sandbox, change)

    async def set_retention(self, caller: AccountCaller, sandbox: Sandbox, seconds: int | None) -> None:
        await self._revise(
            caller, sandbox, lambda record, *_: record.model_copy(update={"retention": seconds})
        )

    async def pause(self, caller: AccountCaller, sandbox: Sandbox) -> bool:
        """False if it was paused already."""
        require_lasting_files(sandbox.workspace.spec)
        was_paused = False

        def change(record: Record, now: datetime, _: datetime | None) -> Record:
            nonlocal was_paused
            was_paused = record.paused(now)
            return record.model_copy(update={"is_paused": True, "ends_at": min(record.ends_at, now)})

        await self._revise(caller, sandbox, change)
        await self.workspaces.stop(caller, sandbox.ref.name, WAIT_SECONDS, _never)
        return not was_paused

    async def connect(self, caller: AccountCaller, sandbox: Sandbox, seconds: int) -> bool:
        """Whether it had to be resumed. The time-out of one that runs is never brought forward."""

        def change(record: Record, now: datetime, latest: datetime | None) -> Record:
            longer = record.running_for(_within(seconds, now, latest), now)
            return longer if record.paused(now) or longer.ends_at > record.ends_at else record

        await self.workspaces.reads.catch_up(sandbox.ref, self.workspaces.view.workspaces)
        present = _same(sandbox, self.workspaces.view.workspace(sandbox.ref))
        if not present.record.paused(datetime.now(UTC)):
            await self._revise(caller, sandbox, change)
            return False
        # Whoever leaves halfway must not leave a pod running for a sandbox that counts as paused.
        await asyncio.shield(in_background(self._resume(caller, present, change)))
        return True

    async def _resume(self, caller: AccountCaller, sandbox: Sandbox, change: Change) -> None:
        """It gets its time-out only once it runs: one that can't start must keep its files."""
        name = sandbox.ref.name
        try:
            await self.workspaces.start(caller, name, WAIT_SECONDS, _never)
            await self._revise(caller, sandbox, change)
        except (ApiError, KubeError):
            with contextlib.suppress(ApiError, KubeError):
                if _same(sandbox, await self.workspaces.stored.read(sandbox.ref)).record.is_paused:
                    await self.workspaces.stop(caller, name, 0, _never)
            raise

    async def _revise(self, caller: AccountCaller, sandbox: Sandbox, change: Change) -> Sandbox:
        def choose(present: Workspace, now: datetime, latest: datetime | None) -> Revision | None:
            before = _same(sandbox, present).record
            if (record := change(before, now, latest)) == before:
                return None
            return Revision(ttl_of(record, now, latest), record.notes, {"paused": record.is_paused})

        return _same(sandbox, await self.workspaces.revise(caller, sandbox.ref.name, choose))


def ttl_of(record: Record, now: datetime, latest: datetime | None) -> int | None:
    if (end := record.deleted_at) is None or (latest and end >= latest):
        return None
    return max(1, round((end - now).total_seconds()))


def require_lasting_files(spec: Blueprint) -> None:
    if spec.storage.kind == "Ephemeral" or not spec.storage.keep_system:
        message = (
            "A pause would lose files. It needs a template with storage.keepSystem, whose storage is not "
            "Ephemeral."
        )
        raise ApiError(Code.INVALID_REQUEST, message)


def not_running() -> ApiError:
    return ApiError(Code.WORKSPACE_NOT_FOUND, "The sandbox is paused. Sandbox.connect() resumes it.")


def _within(seconds: int, now: datetime, latest: datetime | None) -> int:
    return min(seconds, int((latest - now).total_seconds())) if latest else seconds


def _same(sandbox: Sandbox, workspace: Workspace | None) -> Sandbox:
    if workspace is None or (present := Sandbox.of(workspace)) is None or present.id != sandbox.id:
        raise no_sandbox()
    return present


async def _never() -> bool:
    return False
