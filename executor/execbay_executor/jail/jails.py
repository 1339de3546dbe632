"""The calls that start and steer jails, and the probe that shows whether the container can have any."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator

from execbay_executor.commands.command import Failure
from execbay_executor.commands.runner import Runner
from execbay_executor.commands.watchdog import Watchdog
from execbay_executor.jail import agents
from execbay_executor.jail.layout import Surroundings, shares_workspace
from execbay_executor.jail.process import Jail
from execbay_executor.jail.shown import ShownJails
from execbay_executor.protocol.calls.sandbox import DescribeSandbox, Layout, RunJail, SteerJail, Terminal
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.jail import JAILS, WORK
from execbay_executor.protocol.limits import MIB
from execbay_executor.server.activity import Activity
from execbay_executor.system.memory import Memory

_PROBE = ["test", "-w", WORK]


class Jails:
    def __init__(self, runner: Runner, watchdog: Watchdog, memory: Memory, activity: Activity) -> None:
        # Files in /tmp count as memory, and leave the rest to processes.
        self.around = Surroundings(tmp_bytes=(memory.limit or 2048 * MIB) // 2)
        self.shown = ShownJails()
        self._runner = runner
        self._watchdog = watchdog
        self._memory = memory
        self._activity = activity
        self._proven = False
        self._by_id: dict[str, Jail] = {}

    async def probe(self) -> str | None:
        """Why there can be no jail, as a real one shows."""
        said = bytearray()

        async def keep(block: bytes) -> None:
            said.extend(block[1:])

        if not self._proven:
            try:
                async with self._started(Layout(argv=_PROBE, network=False)) as jail:
                    await jail.relay_output(keep)
            except RefusalError as refusal:
                return refusal.message
            except KeyError:
                return f"There is no system call filter for {os.uname().machine}."
            if jail.exit_code:
                return said.decode(errors="replace").strip() or f"{WORK} can't be written."
        self._proven = True
        return None

    async def run(self, request: RunJail, channel: Channel) -> None:
        self._activity.require_open()
        if not self._proven:
            raise RefusalError(
                Refusal.SANDBOX_UNAVAILABLE, "This container has not been shown to have a jail."
            )
        if len(self._by_id) >= JAILS:
            raise RefusalError(Refusal.TOO_MANY_JAILS, f"{JAILS} jails are running. Wait for one to end.")
        agent = agents.path(request.id) if request.agent else None
        async with self._started(request.layout, agent, request.terminal, request.split) as jail:
            self._by_id[request.id] = jail
            late = Failure("timed_out", f"The command was killed after {request.timeout or 0:g} seconds.")
            timer = asyncio.get_running_loop().call_later(request.timeout or 10**9, jail.abort, late)
            try:
                await channel.send_message({})
                with self.shown.showing(request.id, request.shown) as note:
                    await jail.serve(channel, request.most_output, note)
            finally:
                timer.cancel()
                del self._by_id[request.id]
        await channel.send_block(jail.ending())

    async def steer(self, request: SteerJail, channel: Channel) -> None:
        """A call of its own, so that it does not wait behind input which the command is not reading."""
        if jail := self._by_id.get(request.id):
            if request.signal is not None:
                jail.signal(request.signal)
            else:
                jail.resize(request.cols, request.rows)
        await channel.send_message({})

    async def describe(self, _: DescribeSandbox, channel: Channel) -> None:
        volume = await asyncio.to_thread(os.statvfs, WORK)
        await channel.send_message(
            {
                "memory_bytes": self._memory.limit,
                "max_processes": self._watchdog.max_processes,
                "tmp_bytes": self.around.tmp_bytes,
                "work_bytes": volume.f_blocks * volume.f_frsize,
                "work_free_bytes": volume.f_bavail * volume.f_frsize,
                "shares_workspace": shares_workspace(),
            }
        )

    @contextlib.asynccontextmanager
    async def _started(
        self, layout: Layout, agent: str | None = None, terminal: Terminal | None = None, split: bool = False
    ) -> AsyncIterator[Jail]:
        jail = self._runner.track(lambda: Jail(layout, self.around, agent, terminal, split))
        self._watchdog.alert()
        try:
            yield jail
        finally:
            await jail.close()
            self._runner.release(jail)
