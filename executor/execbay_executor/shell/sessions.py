"""The records of commands that callers have started, and the calls that act on them.

A caller names the session, so a call that is repeated after a broken stream finds what it did before.
"""

import itertools
import math
import shlex
import signal
import time
from collections import deque
from dataclasses import dataclass, field

from execbay_executor.commands.command import Command
from execbay_executor.protocol.calls.sessions import (
    CancelSession,
    ListSessions,
    PeekSession,
    ReadSession,
    RecallSession,
    SendInput,
    SessionCall,
    StartSession,
)
from execbay_executor.protocol.channels import Channel, Message
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import INPUT_BYTES, PAGE_BYTES, RECORDS, TAIL_BYTES, TEXT_BYTES
from execbay_executor.shell.keeper import Keeper
from execbay_executor.shell.kept_records import Ended, Page, Peek
from execbay_executor.shell.starter import Starter
from execbay_executor.system.memory import Memory

_TITLE_CHARACTERS = 200
_QUIET_SECONDS = 0.15
# A command that has just written more than a prompt is not worth a look through /proc.
_PROMPT_BYTES = 4096


@dataclass
class Session:
    id: str
    owner: str
    # The part of the id that a retry has in any boot.
    token: str
    fingerprint: str
    title: str
    text: bytes
    command: Command
    lossless: bool
    # The longest that a lossless command is held back for the next read; None for no limit.
    hold: float | None
    recent_inputs: deque[str] = field(default_factory=lambda: deque(maxlen=256))

    def summary(self) -> Message:
        command = self.command
        return {
            "id": self.id,
            "owner": self.owner,
            "token": self.token,
            "fingerprint": self.fingerprint,
            "command": self.title,
            **command.outcome(),
            "notice": command.notice,
        }

    def page(self, wanted_offset: int, size: int) -> Page:
        output = self.command.output
        offset = max(wanted_offset, output.ring.start)
        waits = output.ring.end - offset <= _PROMPT_BYTES and self.command.waiting_for_input
        return Page({**self.summary(), "waiting_for_input": waits}, offset, output.page(offset, size))

    def peek(self) -> Peek:
        ring = self.command.output.ring
        return Peek(self.summary(), self.text, ring.read(ring.end - TAIL_BYTES, ring.end))

    def result(self) -> Ended | None:
        return None if self.command.running else Ended(self.summary(), self.command.output, self.text)


class Sessions:
    def __init__(self, starter: Starter, memory: Memory, keeper: Keeper) -> None:
        self._starter = starter
        self._keeper = keeper
        self._memory = memory
        self._records: dict[str, Session] = {}
        # What each holds in memory, in the order of their ends.
        self._ended: dict[str, int] = {}

    async def start(self, request: StartSession, channel: Channel) -> None:
        stdin = await channel.receive_block(INPUT_BYTES)
        if request.token and (page := await self._done_in_an_earlier_boot(request)):
            await _send(page, channel)
            return
        session = self._records.get(request.id) or self._create(request, stdin)
        if (session.owner, session.fingerprint) != (request.owner, request.fingerprint):
            raise _conflict()
        if request.until_output:
            await _await_prompt(session.command, request.wait)
        else:
            await session.command.wait(request.wait)
        await _send(session.page(0, _size(request)), channel)

    async def read(self, request: ReadSession, channel: Channel) -> None:
        session, offset = self._find(request), request.offset
        if offset > (available := session.command.output.ring.end):
            raise RefusalError(
                Refusal.INVALID_REQUEST, f"offset: {offset} is past available_offset, {available}."
            )
        if session.hold is not None and request.hold is not None:
            session.hold = request.hold
        if session.lossless:
            session.command.acknowledge(offset, session.hold)
        await session.command.wait(request.wait, offset)
        await _send(session.page(offset, _size(request)), channel)

    async def recall(self, request: RecallSession, channel: Channel) -> None:
        """Reads a session of any boot, without waiting."""
        session, offset, size = self._records.get(request.id), request.offset, _size(request)
        page = session.page(offset, size) if session else await self._keeper.page(request.id, offset, size)
        if page is None or page.summary["owner"] != request.owner:
            raise _not_found()
        if request.fingerprint not in (None, page.summary["fingerprint"]):
            raise _conflict()
        await _send(page, channel)

    async def peek(self, request: PeekSession, channel: Channel) -> None:
        session = self._records.get(request.id)
        if (seen := session.peek() if session else await self._keeper.peek(request.id)) is None:
            raise _not_found()
        await channel.send_message(seen.summary, seen.text, seen.tail)

    async def input(self, request: SendInput, channel: Channel) -> None:
        data = await channel.receive_block(INPUT_BYTES)
        session = self._find(request)
        if request.input_id not in session.recent_inputs:
            await session.command.await_room(len(data), request.wait)
        if request.input_id not in session.recent_inputs:
            if not session.command.running:
                raise RefusalError(Refusal.NOT_RUNNING, "The command has ended. Read its result instead.")
            if request.cols or request.rows:
                session.command.resize(request.cols, request.rows)
            session.command.send(data, request.eof)
            if request.signal:
                session.command.signal(signal.Signals["SIG" + request.signal])
            session.recent_inputs.append(request.input_id)
        await channel.send_message(session.summary())

    async def cancel(self, request: CancelSession, channel: Channel) -> None:
        session = self._find(request)
        session.command.cancel()
        await channel.send_message(session.summary())

    async def list(self, request: ListSessions, channel: Channel) -> None:
        earlier = await self._keeper.earlier() if request.earlier else []
        summaries = earlier + [each.summary() for each in self._records.values()]
        await channel.send_message(
            {"sessions": [each for each in summaries[-RECORDS:] if request.owner in (None, each["owner"])]}
        )

    async def _done_in_an_earlier_boot(self, request: StartSession) -> Page | None:
        """A command that was lost runs again, and a key that comes with another body is free again."""
        for each in await self._keeper.earlier():
            is_same = (each["token"], each["fingerprint"]) == (request.token, request.fingerprint)
            if is_same and each["error"] != "executor_stopped" and request.id not in self._records:
                return await self._keeper.page(each["id"], 0, _size(request))
        return None

    def _find(self, request: SessionCall) -> Session:
        session = self._records.get(request.id)
        if session is None or session.owner != request.owner:
            raise _not_found()
        return session

    def _create(self, request: StartSession, stdin: bytes) -> Session:
        launch, no_input = request.launch, request.close_stdin and not stdin
        command = self._starter.start(launch, request.timeout, no_input)
        if request.close_stdin and not no_input:
            command.send(stdin, eof=True)
        self._evict()
        title = (launch.command or " ".join(launch.argv or ["(interactive shell)"]))[:_TITLE_CHARACTERS]
        text = (launch.command or shlex.join(launch.argv or []))[: TEXT_BYTES + 1]
        session = Session(
            request.id,
            request.owner,
            request.token,
            request.fingerprint,
            title,
            text.encode(errors="replace")[: TEXT_BYTES + 1],
            command,
            request.lossless,
            request.hold,
        )
        if session.lossless:
            command.acknowledge(0, session.hold)
        self._records[session.id] = session
        self._keeper.follow(session.id, session.result)
        command.on_end(lambda _: self._ended.update({request.id: command.output.held_bytes}))
        return session

    def _evict(self) -> None:
        """Drops the records that ended longest ago: to make room for one, and to leave commands memory."""
        most_bytes = self._memory.limit // 4 if self._memory.limit else math.inf
        while self._ended and (len(self._records) >= RECORDS or sum(self._ended.values()) > most_bytes):
            oldest = next(iter(self._ended))
            del self._ended[oldest], self._records[oldest]
            self._keeper.forget(oldest)


async def _await_prompt(command: Command, seconds: float) -> None:
    """A shell writes its prompt in pieces, so this waits for output, and then for a pause in it."""
    deadline, seen, ring = time.monotonic() + seconds, 0, command.output.ring
    await command.wait(seconds, seen)
    while seen < ring.end and (left := deadline - time.monotonic()) > 0:
        seen = ring.end
        await command.wait(min(left, _QUIET_SECONDS), seen)


async def _send(page: Page, channel: Channel) -> None:
    head = {**page.summary, "offset": page.offset, "split": len(page.excerpts) > 1}
    await channel.send_message(head, *itertools.chain(*page.excerpts))


def _size(request: StartSession | ReadSession | RecallSession) -> int:
    return min(request.size, PAGE_BYTES)


def _conflict() -> RefusalError:
    return RefusalError(
        Refusal.IDEMPOTENCY_CONFLICT, "This Idempotency-Key was used with another body. Send a new key."
    )


def _not_found() -> RefusalError:
    return RefusalError(
        Refusal.SESSION_NOT_FOUND, f"No such session of yours. Only the last {RECORDS} records are kept."
    )
