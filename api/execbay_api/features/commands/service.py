import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from cachetools import LRUCache

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.executors.boot_id import BootId
from execbay_api.executors.calls import BootOverError, Connection, Executors, IsOver
from execbay_api.features.commands import handles
from execbay_api.features.commands.models import ExecRequest, InputRequest, Page, Session, SessionList
from execbay_api.features.commands.past import Past
from execbay_api.features.commands.replies import Record, Records, receive_page
from execbay_api.features.kept_system import with_save_failure
from execbay_api.features.vault.command_notes import CommandNotes
from execbay_executor.protocol.calls.launch import Launch
from execbay_executor.protocol.calls.sessions import (
    CancelSession,
    ListSessions,
    ReadSession,
    SendInput,
    StartSession,
)
from execbay_executor.protocol.limits import PAGE_BYTES

T = TypeVar("T")

_NOT_FOUND = 127
_REMEMBERED_ENDS = 10_000


class Commands:
    def __init__(self, executors: Executors, notes: CommandNotes) -> None:
        self._executors = executors
        self._notes = notes
        self._past = Past(executors)
        self._recorded_ends: LRUCache[str, bool] = LRUCache(_REMEMBERED_ENDS)

    async def start(
        self,
        caller: Caller,
        request: ExecRequest,
        idempotency_key: str | None,
        is_over: IsOver | None = None,
        hold: float | None = None,
        size: int = PAGE_BYTES,
    ) -> Page:
        """Nothing runs if `is_over` after a wait for the executor. A retry with the key then starts it."""
        token = handles.token_for(caller.identity, idempotency_key)
        fingerprint = request.fingerprint() if idempotency_key else ""
        remaining = _countdown(request.wait)

        async def exchange(connection: Connection) -> Page:
            call = StartSession(
                id=handles.build(connection.boot, token, caller.identity),
                owner=caller.identity,
                fingerprint=fingerprint,
                launch=_launch(request),
                timeout=request.timeout,
                lossless=request.lossless,
                close_stdin=request.stdin is not None,
                # A shell that waits for input never ends, so its prompt is all there is to wait for.
                until_output=request.interactive and request.stdin is None,
                wait=remaining(),
                token=token if idempotency_key else "",
                hold=hold,
                size=size,
            )
            with await connection.stream.open(call, (request.stdin or "").encode()) as channel:
                channel.close()
                return await receive_page(channel, connection.boot, 0)

        notes = await self._notes.of(caller, request.command or " ".join(request.argv or []), request.argv)
        with audit.recording(caller, "command.start", **notes, user=request.user) as what:
            try:
                boot = BootId.parse(request.boot_id) if request.boot_id else None
                page = await self._call(caller, exchange, boot, request.wait, is_over)
                page = await self._past.explained(caller, page)
            except BootOverError as over:
                handle = handles.build(over.boot, token, caller.identity)
                page = await self._past.recall(caller, handle, over, fingerprint=fingerprint, size=size)
            what.update(id=page.id, state=page.state, exit_code=page.exit_code, terminal=request.on_terminal)
            if page.exit_code == _NOT_FOUND:
                # A word that names no program may be a password that was pasted by mistake.
                what["program"] = None
        return _warned(caller, page)

    async def read(
        self,
        caller: Caller,
        handle: str,
        offset: int,
        wait: float,
        size: int = PAGE_BYTES,
        hold: float | None = None,
    ) -> Page:
        remaining = _countdown(wait)

        async def exchange(connection: Connection) -> Page:
            call = ReadSession(
                id=handle, owner=caller.identity, offset=offset, wait=remaining(), hold=hold, size=size
            )
            with await connection.stream.open(call) as channel:
                channel.close()
                return await receive_page(channel, connection.boot, offset)

        try:
            page = await self._call(caller, exchange, _boot_of(caller, handle), wait)
            page = await self._past.explained(caller, page)
        except BootOverError as over:
            page = await self._past.recall(caller, handle, over, offset, size=size)
        is_over = page.state != "running" and page.next_offset >= page.available_offset
        if is_over and handle not in self._recorded_ends:
            self._recorded_ends[handle] = True
            audit.record(caller, "command.end", page.state, id=handle, exit_code=page.exit_code)
        return _warned(caller, page)

    async def send_input(
        self, caller: Caller, handle: str, request: InputRequest, idempotency_key: str | None = None
    ) -> Session:
        call = SendInput(
            id=handle,
            owner=caller.identity,
            input_id=handles.token_for(caller.identity, idempotency_key),
            eof=request.eof,
            signal=request.signal,
            cols=request.cols,
            rows=request.rows,
            wait=request.wait,
        )
        data = request.data()

        async def exchange(connection: Connection) -> Session:
            with await connection.stream.open(call, data) as channel:
                channel.close()
                return Record.model_validate(await channel.receive_reply()).session(connection.boot)

        try:
            session = await self._call(caller, exchange, _boot_of(caller, handle), request.wait)
        except BootOverError as over:
            raise ApiError(Code.NOT_RUNNING, f"The command is not running. {over.loss.message}") from None
        # A shell takes each line as a command. Single keystrokes would only flood the trail.
        if lines := max(data.count(b"\n"), data.count(b"\r")):
            audit.record(caller, "command.input", id=handle, lines=lines)
        return session

    async def cancel(self, caller: Caller, handle: str) -> Session:
        async def exchange(connection: Connection) -> Session:
            reply = await connection.stream.call(CancelSession(id=handle, owner=caller.identity))
            return Record.model_validate(reply).session(connection.boot)

        boot = _boot_of(caller, handle)
        with audit.recording(caller, "command.cancel", id=handle):
            try:
                return await self._call(caller, exchange, boot)
            except BootOverError as over:
                return Session.model_validate((await self._past.recall(caller, handle, over)).model_dump())

    async def cancel_by_key(self, caller: Caller, idempotency_key: str) -> Session:
        """For a caller that gives up before it has the handle. It starts no executor."""
        token = handles.token_for(caller.identity, idempotency_key)

        async def present_handle(connection: Connection) -> str:
            return handles.build(connection.boot, token, caller.identity)

        caller.require("exec")
        if (handle := await self._executors.look(caller, present_handle)) is None:
            raise ApiError(Code.SESSION_NOT_FOUND, "The executor is not running, so no command is.")
        return await self.cancel(caller, handle)

    async def list_own(self, caller: Caller) -> SessionList:
        async def exchange(connection: Connection) -> SessionList:
            records = await records_of(connection, caller.identity)
            sessions = [self._past.listed(caller, record.session(connection.boot)) for record in records]
            return SessionList(sessions=sessions, boot_id=str(connection.boot))

        caller.require("exec")
        return await self._executors.look(caller, exchange) or SessionList()

    async def _call(
        self,
        caller: Caller,
        exchange: Callable[[Connection], Awaitable[T]],
        boot: BootId | None = None,
        wait: float = 0,
        is_over: IsOver | None = None,
    ) -> T:
        caller.require("exec")
        result = await self._executors.call(caller, exchange, wait, boot, is_over)
        # A key that was revoked during a long wait gets none of what came of it.
        caller.current().require("exec")
        return result


async def records_of(connection: Connection, identity: str | None = None) -> list[Record]:
    """Also of earlier boots. Without an `identity`, everyone's."""
    reply = await connection.stream.call(ListSessions(owner=identity, earlier=True))
    return Records.model_validate(reply).sessions


def _warned(caller: Caller, page: Page) -> Page:
    notice = with_save_failure(page.notice, caller.workspace)
    return page if notice == page.notice else page.model_copy(update={"notice": notice})


def _launch(request: ExecRequest) -> Launch:
    return Launch(
        command=request.command,
        argv=request.argv,
        cwd=request.cwd,
        env=request.env,
        user=request.user,
        tty=request.on_terminal,
        cols=request.cols,
        rows=request.rows,
        split=request.split,
    )


def _boot_of(caller: Caller, handle: str) -> BootId:
    caller.require("exec")
    if (boot := handles.boot_of(handle, caller.identity)) is None:
        raise ApiError(
            Code.SESSION_NOT_FOUND, "No such session. Only the credential that started one sees it."
        )
    return boot


def _countdown(seconds: float) -> Callable[[], float]:
    """What is left of a wait that begins when it is first asked for, once the executor has been reached."""
    ends_at: float | None = None

    def remaining() -> float:
        nonlocal ends_at
        ends_at = ends_at or time.monotonic() + seconds
        return max(0, ends_at - time.monotonic())

    return remaining
