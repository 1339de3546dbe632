"""Commands whose output is pushed to their followers, and whose background processes outlive them."""

import contextlib
import copy
import os
import signal
from collections import deque
from collections.abc import Iterator

from execbay_executor.commands import accounts
from execbay_executor.commands.command import Command
from execbay_executor.commands.launch import find_shell
from execbay_executor.protocol.calls.processes import (
    ENDING,
    FOLLOWER_WINDOW_BYTES,
    FOLLOWERS,
    OFFSET_BYTES,
    PIECE_BYTES,
    STDERR,
    STDOUT,
    FollowProcess,
    ListProcesses,
    LiveLaunch,
    ProcessCall,
    StartProcess,
    SteerProcess,
)
from execbay_executor.protocol.channels import Channel, Message
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import INPUT_BYTES, MIB, RECORDS
from execbay_executor.server.activity import Activity
from execbay_executor.shell.starter import Starter
from execbay_executor.system.tasks import first_of, in_background

# A follower whose stream broke is back within this time, and has then missed nothing.
_RETURN_SECONDS = 3
# Of the output of all that have ended. It is only for a follower that comes back.
_ENDED_BYTES = 16 * MIB
_JOB_CHECK_SECONDS = 1


class LiveProcess:
    def __init__(self, request: StartProcess, command: Command) -> None:
        self.id, self.owner, self.command = request.id, request.owner, command
        self.title, self.details, self.tty = request.title, request.details, request.launch.tty
        self.recent_inputs: deque[str] = deque(maxlen=256)
        # How far each follower has come.
        self._offsets: dict[Channel, int] = {}
        command.acknowledge(0, _RETURN_SECONDS)

    def summary(self) -> Message:
        command = self.command
        return {
            "id": self.id,
            "owner": self.owner,
            "pid": command.family.leader,
            "command": self.title,
            "tty": self.tty,
            "signal": command.ending_signal,
            **command.outcome(),
        }

    async def relay(self, channel: Channel, offset: int) -> None:
        """The process is held back for its slowest follower, as a pipe would hold it."""
        command, output = self.command, self.command.output
        self._offsets[channel] = offset
        command.let_go()
        try:
            self._pace()
            await channel.send_message({**self.summary(), "offset": offset})
            while command.running or offset < output.ring.end:
                if offset == output.ring.end:
                    await first_of(command.wait(None, offset), channel.failure())
                    continue
                offset = max(offset, output.ring.start)
                data, is_stderr = output.run_at(offset, PIECE_BYTES)
                await channel.send(STDERR if is_stderr else STDOUT)
                await channel.send_block(offset.to_bytes(OFFSET_BYTES) + data)
                offset = self._offsets[channel] = offset + len(data)
                self._pace()
            await channel.send(ENDING)
            await channel.send_message(self.summary())
        finally:
            del self._offsets[channel]
            if self._offsets:
                self._pace()
            else:
                command.acknowledge(offset, _RETURN_SECONDS)

    def _pace(self) -> None:
        self.command.acknowledge(min(self._offsets.values()))


class LiveProcesses:
    def __init__(self, starter: Starter, activity: Activity) -> None:
        self._starter = starter
        self._activity = activity
        self._records: dict[str, LiveProcess] = {}
        self._followers = 0

    async def start(self, request: StartProcess, channel: Channel) -> None:
        channel.narrow(FOLLOWER_WINDOW_BYTES)
        self._require_room()
        process = self._records.get(request.id) or self._create(request)
        if process.owner != request.owner:
            raise _not_found()
        with self._following():
            await process.command.wait(request.linger)
            await process.relay(channel, 0)

    async def follow(self, request: FollowProcess, channel: Channel) -> None:
        channel.narrow(FOLLOWER_WINDOW_BYTES)
        process = self._find(request)
        self._require_room()
        end = process.command.output.ring.end
        if request.offset is not None and request.offset > end:
            raise RefusalError(Refusal.INVALID_REQUEST, f"offset: {request.offset} is past the end, {end}.")
        with self._following():
            await process.relay(channel, end if request.offset is None else request.offset)

    async def steer(self, request: SteerProcess, channel: Channel) -> None:
        data = await channel.receive_block(INPUT_BYTES)
        process = self._find(request)
        command = process.command
        if request.input_id not in process.recent_inputs:
            await command.await_room(len(data), request.wait)
        if request.input_id not in process.recent_inputs:
            if not command.running:
                raise RefusalError(Refusal.NOT_RUNNING, "The process has ended.")
            # A window that changes its size is nobody's work.
            if data or request.eof or request.signal:
                self._activity.require_open()
                self._activity.touch()
            if request.cols or request.rows:
                command.resize(request.cols, request.rows)
            command.send(data, request.eof)
            if request.signal:
                command.signal(signal.Signals["SIG" + request.signal])
            process.recent_inputs.append(request.input_id)
        await channel.send_message(process.summary())

    async def list(self, request: ListProcesses, channel: Channel) -> None:
        listed = [
            {**each.summary(), "details": each.details}
            for each in self._records.values()
            if each.command.running and request.owner in (None, each.owner)
        ]
        await channel.send_message({"processes": listed})

    def _find(self, request: ProcessCall) -> LiveProcess:
        """A process id may be used again, so it names only a process that runs."""
        for each in self._records.values():
            has_pid = each.command.running and each.command.family.leader == request.pid
            if each.owner == request.owner and (each.id == request.id or has_pid):
                return each
        raise _not_found()

    def _create(self, request: StartProcess) -> LiveProcess:
        # The image's users may come with a saved system, or from `setup`.
        self._starter.require_ready()
        launch = _settled(request.launch)
        command = self._starter.start(
            launch, request.timeout, not request.has_input, launch.is_terminal, keeps_leftovers=True
        )
        self._activity.touch()
        if launch.is_terminal:
            in_background(self._note_jobs(command))
        self._evict()
        process = self._records[request.id] = LiveProcess(request, command)
        return process

    async def _note_jobs(self, terminal: Command) -> None:
        while terminal.running:
            await terminal.wait(_JOB_CHECK_SECONDS)
            if terminal.runs_a_job and not terminal.waiting_for_input:
                self._activity.touch()

    def _require_room(self) -> None:
        if self._followers >= FOLLOWERS:
            message = f"The workspace's processes have {FOLLOWERS} followers. Disconnect one."
            raise RefusalError(Refusal.TOO_MANY_CONNECTIONS, message)

    @contextlib.contextmanager
    def _following(self) -> Iterator[None]:
        self._followers += 1
        try:
            yield
        finally:
            self._followers -= 1

    def _evict(self) -> None:
        ended = [each for each in self._records.values() if not each.command.running]
        count, held = len(ended), sum(each.command.output.held_bytes for each in ended)
        for each in sorted(ended, key=lambda each: each.command.ended_at or 0):
            if count < RECORDS and held <= _ENDED_BYTES:
                return
            count, held = count - 1, held - each.command.output.held_bytes
            del self._records[each.id]


def _settled(launch: LiveLaunch) -> LiveLaunch:
    """With what only the image can tell filled in."""
    account = accounts.choose(launch.user, launch.preferred_user)
    launch = copy.copy(launch)
    launch.user = account.name
    if launch.from_home:
        launch.cwd = accounts.from_home(launch.cwd, account)
        # A user such as `nobody` has no home.
        if launch.cwd == account.home and not os.path.isdir(account.home):
            launch.cwd = "/"
    if launch.argv and launch.any_shell and not os.access(launch.argv[0], os.X_OK):
        launch.argv = [find_shell() or launch.argv[0], *launch.argv[1:]]
    return launch


def _not_found() -> RefusalError:
    return RefusalError(Refusal.SESSION_NOT_FOUND, "No such process of yours is running.")
