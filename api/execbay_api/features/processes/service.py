import functools
from collections.abc import Callable
from typing import TypeVar

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.executors.boot_id import BootId
from execbay_api.executors.calls import BootOverError, Connection, Exchange, Executors, IsOver
from execbay_api.features.commands import handles
from execbay_api.features.processes.following import Following, Opened, open_following
from execbay_api.features.processes.models import Process, ProcessList, ProcessRef, Signal
from execbay_api.features.vault.command_notes import CommandNotes
from execbay_executor.protocol.calls.processes import (
    DETAILS_CHARACTERS,
    FollowProcess,
    ListProcesses,
    LiveLaunch,
    StartProcess,
    SteerProcess,
)
from execbay_executor.protocol.limits import INPUT_BYTES, MIB

T = TypeVar("T")

_LINGER_SECONDS = 0.02
_TITLE_CHARACTERS = 200
_NOT_FOUND = 127


class Processes:
    """As with a session, only the credential that started a process reaches it."""

    def __init__(self, executors: Executors, notes: CommandNotes) -> None:
        self._executors = executors
        self._notes = notes

    async def start(
        self,
        caller: Caller,
        launch: LiveLaunch,
        *,
        timeout: float | None = None,
        has_input: bool = True,
        text: str | None = None,
        details: str = "",
        is_over: IsOver | None = None,
    ) -> Following:
        """Starts the executor where the caller may, and follows the process from its first byte.

        After `timeout` it is killed with all that it started. `text` is what the caller asked to be run,
        where `launch` wraps that in a shell. `details` come back in lists.
        """
        argv = launch.argv if text is None else None
        text = text if text is not None else launch.command or " ".join(launch.argv or [])
        token = handles.token_for(caller.identity, None)
        if len(details) > DETAILS_CHARACTERS:
            raise ApiError(Code.INVALID_REQUEST, f"details: at most {DETAILS_CHARACTERS} characters.")

        async def exchange(connection: Connection) -> Opened:
            call = StartProcess(
                id=handles.build(connection.boot, token, caller.identity),
                owner=caller.identity,
                launch=launch,
                timeout=timeout,
                has_input=has_input,
                title=text[:_TITLE_CHARACTERS] or "(interactive shell)",
                details=details,
                linger=0 if launch.tty else _LINGER_SECONDS,
            )
            return await open_following(connection, call)

        notes = await self._notes.of(caller, text, argv)
        trail = _Trail(caller, {**notes, "user": launch.user, "terminal": launch.tty})
        try:
            opened = await self._call(caller, exchange, None, is_over=is_over)
        except BaseException as error:
            trail.refused(getattr(error, "code", "interrupted"))
            raise
        return self._following(caller, opened, trail.note)

    async def attach(self, caller: Caller, process: ProcessRef, offset: int | None = None) -> Following:
        """From `offset` on, as far as the last 4 MiB reach, or else from now on. It starts no executor."""
        call = FollowProcess(owner=caller.identity, id=_id(process), pid=_pid(process), offset=offset)
        boot = await self._boot_of(caller, process)
        opened = await self._call(caller, functools.partial(open_following, call=call), boot)
        return self._following(caller, opened, _Trail(caller, None).note)

    async def steer(
        self,
        caller: Caller,
        process: ProcessRef,
        *,
        data: bytes = b"",
        eof: bool = False,
        signal: Signal | None = None,
        cols: int | None = None,
        rows: int | None = None,
        wait: float = 0,
    ) -> Process:
        """In this order: the size, the input, its end, the signal. `wait` is for room for the input."""
        if len(data) > INPUT_BYTES:
            raise ApiError(Code.BODY_TOO_LARGE, f"One call may send {INPUT_BYTES // MIB} MiB of input.")
        call = SteerProcess(
            owner=caller.identity,
            id=_id(process),
            pid=_pid(process),
            input_id=handles.token_for(caller.identity, None),
            eof=eof,
            signal=signal,
            cols=cols,
            rows=rows,
            wait=wait,
        )

        async def exchange(connection: Connection) -> Process:
            with await connection.stream.open(call) as channel:
                await channel.send_block(data)
                channel.close()
                return Process.model_validate(await channel.receive_reply())

        steered = await self._call(caller, exchange, await self._boot_of(caller, process), wait)
        # A shell takes each line as a command. Single keystrokes would only flood the trail.
        if lines := max(data.count(b"\n"), data.count(b"\r")):
            audit.record(caller, "command.input", id=steered.id, lines=lines)
        if signal:
            audit.record(caller, "command.cancel", id=steered.id, signal=signal)
        return steered

    async def list_running(self, caller: Caller, everyones: bool = False) -> list[Process]:
        """It starts nothing, and is no activity. `everyones` is for a door that has checked for an owner."""
        if not everyones:
            caller.require("exec")

        async def exchange(connection: Connection) -> list[Process]:
            reply = await connection.stream.call(ListProcesses(owner=None if everyones else caller.identity))
            return ProcessList.model_validate(reply).processes

        return await self._executors.look(caller, exchange) or []

    def _following(
        self, caller: Caller, opened: Opened, on_news: Callable[[Process, bool], None]
    ) -> Following:
        async def reopen(offset: int) -> Opened:
            call = FollowProcess(owner=caller.identity, id=opened.process.id, offset=offset)
            return await self._call(
                caller.current(), functools.partial(open_following, call=call), opened.boot
            )

        following = Following(caller, opened, reopen, on_news)
        try:
            # A key that was revoked during a long wait gets none of what came of it.
            caller.current().require("exec")
        except ApiError:
            following.__exit__()
            raise
        return following

    async def _boot_of(self, caller: Caller, process: ProcessRef) -> BootId:
        async def present(connection: Connection) -> BootId:
            return connection.boot

        caller.require("exec")
        if isinstance(process, str):
            boot = handles.boot_of(process, caller.identity)
        else:
            boot = await self._executors.look(caller, present)
        if boot is None:
            raise ApiError(Code.SESSION_NOT_FOUND, "No such process of yours is running.")
        return boot

    async def _call(
        self,
        caller: Caller,
        exchange: Exchange[T],
        boot: BootId | None,
        wait: float = 0,
        is_over: IsOver | None = None,
    ) -> T:
        caller.require("exec")
        try:
            return await self._executors.call(caller, exchange, wait, boot, is_over)
        except BootOverError as over:
            raise ApiError(Code.NOT_RUNNING, f"The process is not running. {over.loss.message}") from None


class _Trail:
    """As for a session: one audit line for a process that ends at once, and else one more at its end."""

    def __init__(self, caller: Caller, start: dict[str, object] | None) -> None:
        self._caller = caller
        self._start = start

    def refused(self, result: str) -> None:
        audit.record(self._caller, "command.start", result, **self._start or {})

    def note(self, process: Process, is_last: bool) -> None:
        state = "lost" if process.error == "executor_stopped" else "exited" if process.ended_at else "running"
        if self._start is not None:
            what, self._start = self._start, None
            if process.exit_code == _NOT_FOUND:
                # A word that names no program may be a password that was pasted by mistake.
                what["program"] = None
            what.update(id=process.id, state=state, exit_code=process.exit_code)
            audit.record(self._caller, "command.start", **what)
        elif is_last and process.ended_at:
            audit.record(self._caller, "command.end", state, id=process.id, exit_code=process.exit_code)


def _id(process: ProcessRef) -> str | None:
    return process if isinstance(process, str) else None


def _pid(process: ProcessRef) -> int | None:
    return process if isinstance(process, int) else None
