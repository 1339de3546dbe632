"""An owner's shells. One outlasts its connection, but not the sign-in that last used it."""

import asyncio
import contextlib
import time

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.executors.calls import IsOver
from execbay_api.features.processes.following import Following
from execbay_api.features.processes.models import Process
from execbay_api.features.processes.service import Processes
from execbay_executor.protocol.calls.processes import LiveLaunch
from execbay_executor.protocol.limits import KIB
from execbay_executor.system.tasks import in_background

# A terminal's details are this, and who opened it.
OPENED_BY = "terminal of "

_LIFETIME_SECONDS = 12 * 3600
_REPLAYED_BYTES = 256 * KIB
_CHECK_SECONDS = 1
_LOOK_SECONDS = 60
_HANG_UP_SECONDS = 2
_ENVIRONMENT = {"TERM": "xterm-256color", "COLORTERM": "truecolor"}


class Terminals:
    def __init__(self, processes: Processes) -> None:
        self.processes = processes
        self._guards: dict[str, asyncio.Task[None]] = {}

    async def open(self, owner: Caller, cols: int, rows: int, is_over: IsOver) -> Process:
        """The only call here that may start the executor."""
        owner.require_owner()
        launch = LiveLaunch(tty=True, is_terminal=True, cols=cols, rows=rows, env=_ENVIRONMENT)
        with await self.processes.start(
            owner, launch, timeout=_LIFETIME_SECONDS, details=OPENED_BY + owner.name, is_over=is_over
        ) as following:
            self._guard(owner, following.process.id)
            return following.process

    async def list_own(self, owner: Caller) -> list[Process]:
        """The oldest first."""
        owner.require_owner()
        return [each for each in await self.processes.list_running(owner) if each.tty]

    async def attach(self, owner: Caller, id: str, offset: int | None) -> Following:
        """Without an `offset`, it starts with enough of the past to fill a screen and its scrollback."""
        owner.require_owner()
        with audit.recording(owner, "terminal.attach", id=id[:64]):
            if offset is None:
                known = next((each for each in await self.list_own(owner) if each.id == id), None)
                if known is None:
                    raise ApiError(Code.NOT_RUNNING, "This terminal has ended.")
                offset = max(0, known.available_offset - _REPLAYED_BYTES)
            following = await self.processes.attach(owner, id, offset)
        self._guard(owner, id)
        return following

    async def close(self, owner: Caller, id: str) -> None:
        """As when a window is closed: the shell hangs up on its jobs. One that won't go is killed."""
        owner.require_owner()
        await self.processes.steer(owner, id, signal="HUP")
        deadline = time.monotonic() + _HANG_UP_SECONDS
        while await self._runs(owner, id):
            if time.monotonic() > deadline:
                with contextlib.suppress(ApiError):
                    await self.processes.steer(owner, id, signal="KILL")
                return
            await asyncio.sleep(0.1)

    def _guard(self, owner: Caller, id: str) -> None:
        async def guard() -> None:
            with contextlib.suppress(ApiError):
                while not await await_sign_out(owner, _LOOK_SECONDS):
                    if not await self._runs(owner, id):
                        return
                await self.close(owner, id)

        if earlier := self._guards.get(id):
            earlier.cancel()
        task = self._guards[id] = in_background(guard())
        task.add_done_callback(lambda _: self._guards.get(id) is task and self._guards.pop(id))

    async def _runs(self, owner: Caller, id: str) -> bool:
        """An executor that does not answer may well have it."""
        with contextlib.suppress(ApiError):
            return any(each.id == id for each in await self.list_own(owner))
        return True


async def await_sign_out(owner: Caller, seconds: float) -> bool:
    """Whether they stopped being an owner within that time."""
    deadline = time.monotonic() + seconds
    try:
        while time.monotonic() < deadline:
            owner.current().require_owner()
            await asyncio.sleep(_CHECK_SECONDS)
    except ApiError:
        return True
    return False
