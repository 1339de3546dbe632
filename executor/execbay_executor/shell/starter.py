"""What every command of a caller must pass before it starts, whichever call brings it."""

from execbay_executor.commands.command import Command
from execbay_executor.commands.runner import Runner
from execbay_executor.commands.watchdog import Watchdog
from execbay_executor.protocol.calls.launch import Launch
from execbay_executor.protocol.calls.processes import TERMINALS
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import RUNNING_COMMANDS
from execbay_executor.server.activity import Activity
from execbay_executor.server.routes import C, Handler
from execbay_executor.shell.configuration import Configuration
from execbay_executor.shell.essentials import Essentials


class Starter:
    def __init__(
        self,
        runner: Runner,
        configuration: Configuration,
        watchdog: Watchdog,
        activity: Activity,
        essentials: Essentials,
    ) -> None:
        self._runner = runner
        self._configuration = configuration
        self._watchdog = watchdog
        self._activity = activity
        self._essentials = essentials
        self._commands: list[Command] = []
        self._terminals: list[Command] = []

    def require_ready(self) -> None:
        self._activity.require_open()
        if not self._configuration.ready:
            raise RefusalError(Refusal.EXECUTOR_NOT_READY, "The workspace's container is being set up.")

    def once_ready(self, handler: Handler[C]) -> Handler[C]:
        """For a call that needs the image's users and files, which a saved system or `setup` may bring."""

        async def checked(request: C, channel: Channel) -> None:
            self.require_ready()
            await handler(request, channel)

        return checked

    def start(
        self,
        launch: Launch,
        timeout: float | None,
        no_input: bool,
        is_terminal: bool = False,
        keeps_leftovers: bool = False,
    ) -> Command:
        """A person's terminal has a count of its own, so that it opens however busy the agent is."""
        self.require_ready()
        peers = self._terminals if is_terminal else self._commands
        peers[:] = [each for each in peers if each.running]
        if len(peers) >= (TERMINALS if is_terminal else RUNNING_COMMANDS):
            raise RefusalError(
                Refusal.TOO_MANY_COMMANDS,
                f"{TERMINALS} terminals are open. End one."
                if is_terminal
                else f"{RUNNING_COMMANDS} commands are running. Wait for one, or cancel it.",
            )
        self._essentials.mend_null()
        command = self._runner.start(launch, timeout, no_input, not is_terminal, keeps_leftovers)
        self._watchdog.alert()
        peers.append(command)
        return command
