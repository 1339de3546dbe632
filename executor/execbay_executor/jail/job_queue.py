"""The queue of jobs. It is kept here, so that its bounds hold across the API's replicas."""

import asyncio

from execbay_executor.protocol.calls.sandbox import TakeTurn
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.jail import QUEUED_JOBS, RUNNING_JOBS
from execbay_executor.server.activity import Activity
from execbay_executor.system.tasks import first_of


class JobQueue:
    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self._slots = asyncio.Semaphore(RUNNING_JOBS)
        self._takers = 0

    async def take(self, _: TakeTurn, channel: Channel) -> None:
        """Says whether the job must wait, then that its turn has come. That lasts until the caller leaves."""
        self._activity.require_open()
        if self._takers >= RUNNING_JOBS + QUEUED_JOBS:
            message = f"{RUNNING_JOBS} jobs are running and {QUEUED_JOBS} are queued. Wait for one to end."
            raise RefusalError(Refusal.TOO_MANY_JOBS, message)

        async def occupy() -> None:
            await channel.send_message({"queued": self._slots.locked()})
            async with self._slots:
                self._activity.require_open()
                await channel.send_message({})
                await asyncio.Future()

        self._takers += 1
        try:
            await first_of(occupy(), channel.failure())
        finally:
            self._takers -= 1
