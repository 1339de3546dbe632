"""The service `process.Process`: commands and terminals."""

import contextlib
import os
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Response

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError, bad_reply
from execbay_api.e2b.entry import Entry
from execbay_api.e2b.inside import process_messages as messages
from execbay_api.e2b.inside.connect import TICK_SECONDS, Call, Json, Message, Service, overdue, whole_stream
from execbay_api.e2b.inside.users import USUAL_USER, named_user
from execbay_api.e2b.sandbox import variables_of
from execbay_api.features.processes.following import Following
from execbay_api.features.processes.models import Piece, Process, ProcessRef
from execbay_api.features.processes.service import Processes
from execbay_api.web.wire import wire_of
from execbay_executor.protocol.calls.processes import PIECE_BYTES, LiveLaunch
from execbay_executor.protocol.limits import MIB

_USUAL_SHELL = "/bin/bash"
_INPUT_PIECE_BYTES = MIB
_ROOM_SECONDS = 10
# For a reader who takes nothing, such as the handle of a server that is kept and never read.
_PATIENCE_SECONDS = 5


def routes(entry: Entry, processes: Processes) -> APIRouter:
    service, calls = Service("process.Process", entry), _Calls(processes)
    service.streaming("Start", messages.Start, calls.start)
    service.streaming("Connect", messages.Selecting, calls.connect)
    service.unary("SendInput", messages.SendInput, calls.send_input)
    service.unary("List", Message, calls.list)
    service.unary("Update", messages.Update, calls.update)
    service.unary("SendSignal", messages.SendSignal, calls.send_signal)
    service.unary("CloseStdin", messages.Selecting, calls.close_stdin)
    service.add("StreamInput", calls.stream_input)
    return service.router


@dataclass(frozen=True)
class _Calls:
    processes: Processes

    async def start(self, call: Call, message: messages.Start) -> Response:
        """The call's deadline is the process's too, also if the caller leaves before it."""
        args = message.process.args
        following = await self.processes.start(
            call.caller,
            _launch(call, message),
            timeout=call.seconds,
            has_input=message.stdin or message.pty is not None,
            text=args[-1] if args[-2:-1] == ["-c"] else None,
            details=message.details(),
            is_over=call.is_over,
        )
        return await _reply(call, following)

    async def connect(self, call: Call, message: messages.Selecting) -> Response:
        process = await self._selected(call, message.process)
        return await _reply(call, await self.processes.attach(call.caller, process))

    async def list(self, call: Call, _: Message) -> Json:
        return {
            "processes": [
                {"pid": each.pid, **messages.listed(each).model_dump(exclude_none=True)}
                for each in await self.processes.list_running(call.caller)
            ]
        }

    async def update(self, call: Call, message: messages.Update) -> Json:
        process, size = await self._selected(call, message.process), message.pty.size
        await self._steer(call, process, cols=size.cols or None, rows=size.rows or None)
        return {}

    async def send_signal(self, call: Call, message: messages.SendSignal) -> Json:
        name = "KILL" if message.signal in ("SIGNAL_SIGKILL", 9) else "TERM"
        await self._steer(call, await self._selected(call, message.process), signal=name)
        return {}

    async def close_stdin(self, call: Call, message: messages.Selecting) -> Json:
        await self._steer(call, await self._selected(call, message.process), eof=True)
        return {}

    async def send_input(self, call: Call, message: messages.SendInput) -> Json:
        await self._type(call, await self._selected(call, message.process), message.input)
        return {}

    async def stream_input(self, call: Call) -> Response:
        process = None
        async with contextlib.aclosing(call.messages(messages.StreamInput)) as incoming:
            async for message in incoming:
                if message.start:
                    process = (await self._steer(call, await self._selected(call, message.start.process))).id
                elif message.data and process is None:
                    raise ApiError(Code.INVALID_REQUEST, "The first message must name the process.")
                elif message.data and process:
                    await self._type(call, process, message.data.input)
        return whole_stream([{}])

    async def _type(self, call: Call, process: ProcessRef, typed: messages.Input) -> None:
        """Waits for the process to read, as a write to a pipe does."""
        data, sent = typed.stdin or typed.pty, 0
        while True:
            try:
                piece = data[sent : sent + _INPUT_PIECE_BYTES]
                process = (await self._steer(call, process, data=piece, wait=_ROOM_SECONDS)).id
                if (sent := sent + len(piece)) == len(data):
                    return
            except ApiError as error:
                if error.code != Code.INPUT_FULL or await call.is_over():
                    raise
            call.caller = call.caller.current()

    async def _steer(self, call: Call, process: ProcessRef, **how: Any) -> Process:
        try:
            return await self.processes.steer(call.caller, process, **how)
        except ApiError as error:
            if error.code == Code.NOT_RUNNING:
                raise ApiError(Code.SESSION_NOT_FOUND, error.message) from None
            if error.code == Code.INPUT_CLOSED:
                raise ApiError(error.code, f"{error.message} Only stdin=True opens it.") from None
            raise

    async def _selected(self, call: Call, selector: messages.Selector) -> ProcessRef:
        if selector.tag is None:
            return selector.pid
        for each in await self.processes.list_running(call.caller):
            if messages.listed(each).tag == selector.tag:
                return each.id
        raise ApiError(Code.SESSION_NOT_FOUND, "No process of yours with this tag is running.")


def _launch(call: Call, message: messages.Start) -> LiveLaunch:
    config, terminal = message.process, message.pty
    size = terminal.size if terminal else messages.Size()
    is_shell = os.path.basename(config.cmd).endswith("sh") and set(config.args) <= {"-i", "-l"}
    return LiveLaunch(
        argv=[config.cmd, *config.args],
        env=variables_of(call.caller.workspace) | config.envs,
        cwd=config.cwd or "",
        from_home=True,
        user=named_user(call.request),
        preferred_user=USUAL_USER,
        any_shell=config.cmd == _USUAL_SHELL,
        split=terminal is None,
        tty=terminal is not None,
        is_terminal=terminal is not None and is_shell,
        cols=size.cols or 80,
        rows=size.rows or 24,
    )


async def _reply(call: Call, following: Following) -> Response:
    process = following.process
    if process.ended_at and process.available_offset - following.offset <= PIECE_BYTES:
        with following:
            events = [each async for each in _events(call, following, most=PIECE_BYTES) if each]
        return whole_stream(events)

    @contextlib.asynccontextmanager
    async def source() -> AsyncIterator[AsyncIterator[Json | None]]:
        with following:
            async with contextlib.aclosing(_events(call, following)) as events:
                yield events

    return call.stream(source(), messages.KEEP_ALIVE)


async def _events(
    call: Call, following: Following, most: int | None = None
) -> AsyncGenerator[Json | None, None]:
    """`most` is how much output the supervisor has announced, which the agent could have forged."""
    process, first = following.process, following.offset
    wire, lost_bytes = wire_of(call.request.scope), 0
    yield messages.started(process)
    while not isinstance(event := await _next(call, following), Process):
        if most is not None and following.offset - first > most:
            raise bad_reply("a process has more output than it announced")
        if event and event.missed and not following.has_stepped_aside:
            raise ApiError(Code.EXECUTOR_UNREACHABLE, f"{event.missed} bytes of output were lost on the way.")
        with wire.when_stalled(_PATIENCE_SECONDS, following.step_aside):
            if event and event.missed:
                lost_bytes += event.missed
                yield messages.gap(process, event)
            yield event and messages.output(process, event)
    if event.timed_out:
        raise overdue()
    if event.error == "executor_stopped":
        call.caller.current()
        raise ApiError(Code.NOT_RUNNING, event.message or "The executor was stopped.")
    yield messages.ended(event, lost_bytes)


async def _next(call: Call, following: Following) -> Piece | Process | None:
    # One that has ended in time is told in full, however slowly the caller reads.
    if not (seconds := call.tick()) and not following.process.ended_at:
        raise overdue()
    try:
        return await following.next(seconds or TICK_SECONDS)
    except ApiError as error:
        if error.code == Code.SESSION_NOT_FOUND and following.has_stepped_aside:
            message = "The process ended while nothing read it. Its last output and its exit code were lost."
            raise ApiError(error.code, message) from None
        raise
