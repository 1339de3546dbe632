"""What the operator tells the supervisor: the environment, the network, the process limit and `setup`."""

import asyncio

from execbay_executor.archives.lasting import LastingSystem
from execbay_executor.commands import environment
from execbay_executor.commands.command import Command
from execbay_executor.commands.runner import Runner
from execbay_executor.commands.watchdog import Watchdog
from execbay_executor.network import clients
from execbay_executor.network.trust import TrustStore
from execbay_executor.protocol.calls.launch import Launch
from execbay_executor.protocol.calls.shell import ConfigureShell
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import RefusalError
from execbay_executor.server.activity import Activity
from execbay_executor.system.tasks import in_background

_SETUP_SECONDS = 3600
_FIRST_RETRY_SECONDS = 10
_LAST_RETRY_SECONDS = 300
_REPORTED_BYTES = 600
# Most saved systems are applied within one call.
_APPLY_WAIT_SECONDS = 2


class Configuration:
    def __init__(self, runner: Runner, watchdog: Watchdog, activity: Activity, system: LastingSystem) -> None:
        self.ready = False
        self.proxy: str | None = None
        self._runner = runner
        self._activity = activity
        self._watchdog = watchdog
        self._system = system
        self._last: ConfigureShell | None = None
        self._trust = TrustStore(environment.of_container())
        self._script = ""
        self._failure: str | None = None
        self._setup: asyncio.Task[None] | None = None

    async def configure(self, request: ConfigureShell, channel: Channel) -> None:
        """Safe to repeat. Once a script has succeeded, another waits for the container's next start."""
        system = self._system
        if not await system.open(request.system, max(request.wait, _APPLY_WAIT_SECONDS)):
            await channel.send_message(
                {"ready": False, "failure": system.failure, "setup_outdated": False, "awaits_system": True}
            )
            return
        self._write_settings(request, has_leftovers=self._last is None and bool(system.record.image))
        env = self._trust.variables | clients.environment(self.proxy, request.env)
        changed = (request.setup, env) != (self._script, self._runner.env)
        self._runner.env = env
        self._watchdog.limit_processes(request.max_processes)
        if not self.ready and (changed or self._setup is None):
            if self._setup:
                self._setup.cancel()
            self._script, self._failure = request.setup, None
            self._setup = in_background(self._set_up())
        if self._setup and not self.ready and not self._failure:
            await asyncio.wait([self._setup], timeout=request.wait)
        await channel.send_message(
            {
                "ready": self.ready,
                "failure": self._failure,
                "setup_outdated": request.setup != self._script,
            }
        )

    def resume(self) -> bool:
        """After a restore. What `setup` started has been killed, and only a new container runs it again."""
        if self._last is None or self._last.setup or self._script:
            return False
        self._write_settings(self._last, has_leftovers=True)
        return True

    def _write_settings(self, request: ConfigureShell, has_leftovers: bool) -> None:
        """A saved system has the settings of the container that it came from."""
        if has_leftovers:
            self._trust.take_out_leftovers()
        if request.proxy != self.proxy or has_leftovers:
            clients.configure_ssh(request.proxy_command)
        self._trust.hold(request.certificates or [])
        self._last, self.proxy = request, request.proxy

    async def _set_up(self) -> None:
        """The retries are no activity, or a script that always fails would keep the container up for good."""
        with self._activity.occupied():
            failure = await self._attempt() if self._script else None
        self._activity.touch()
        pause = _FIRST_RETRY_SECONDS
        while failure:
            self._failure = failure
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LAST_RETRY_SECONDS)
            failure = await self._attempt()
        self._activity.touch()
        self.ready, self._failure = True, None

    async def _attempt(self) -> str | None:
        try:
            launch = Launch(command=f"set -e; {self._script}")
            command = self._runner.start(launch, _SETUP_SECONDS, no_input=True, is_activity=False)
        except RefusalError as refusal:
            return f"setup could not start: {refusal.message}"
        self._watchdog.alert()
        try:
            await command.wait(None)
        finally:
            command.cancel()
        return self._describe(command) if command.exit_code else None

    def _describe(self, command: Command) -> str:
        if command.timed_out:
            return f"setup did not finish within {_SETUP_SECONDS} seconds."
        if command.failure:
            return f"setup failed. {command.failure.message}"
        ring = command.output.ring
        # This text ends up in an Event. Masking comes first, so that the cut leaves no half of a value.
        output = ring.read(ring.start, ring.end)
        chosen = [value for _, value in self._runner.env.items() - self._trust.variables.items()]
        for value in sorted([*chosen, *clients.secrets(self.proxy)], key=len, reverse=True):
            if len(value) >= 6:
                output = output.replace(value.encode(), b"***")
        tail = output[-_REPORTED_BYTES:].decode(errors="replace").strip()
        return f"setup exited with code {command.exit_code}." + (f" Its output ends: {tail}" if tail else "")
