"""Stops the pod of a sandbox whose time-out pauses it. Every replica tries, and one records it."""

import asyncio
import logging
from dataclasses import dataclass
from datetime import UTC, datetime

from execbay_api.e2b.directory import Directory
from execbay_api.e2b.sandbox import Sandbox
from execbay_api.features.workspaces.service import Workspaces
from execbay_kube import kinds, logs, managers, owner
from execbay_kube.cluster import KubeError, unless_overtaken
from execbay_kube.owner import OwnerError

_LOOK_SECONDS = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AutoPause:
    directory: Directory
    workspaces: Workspaces

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            now = datetime.now(UTC)
            for sandbox in [each for each in self.directory.everyone() if _is_due(each, now)]:
                try:
                    await self._pause(sandbox)
                except (KubeError, OwnerError) as error:
                    log.warning("%s is not paused yet: %s", "/".join(sandbox.ref), error)

    async def _pause(self, cached: Sandbox) -> None:
        """The note comes last, so that another replica finishes what one that dies has begun."""
        cluster, live = self.workspaces.cluster, await self.workspaces.stored.read(cached.ref)
        if live is None or (sandbox := Sandbox.of(live)) is None or not _is_due(sandbox, datetime.now(UTC)):
            return
        who = sandbox.record.issuer.name
        with unless_overtaken():
            if (standing := self.workspaces.view.executor_state(live)).switched_on:
                await owner.stop(cluster, standing, who)
            changes = {
                "metadata": {"annotations": sandbox.record.model_copy(update={"is_paused": True}).notes}
            }
            await cluster.patch(kinds.WORKSPACE, live.metadata, changes, True, managers.of(who))
            logs.audit("workspace.update", who, "/".join(sandbox.ref), "ok", paused=True, reason="Timeout")


def _is_due(sandbox: Sandbox, now: datetime) -> bool:
    workspace, record = sandbox
    return not record.is_paused and record.paused(now) and not workspace.is_over(now)
