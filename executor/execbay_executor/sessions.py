"""The records of commands that callers have started, and the calls that act on them.

A caller names the session, so a call that is repeated after a broken stream finds what it did before.
"""

import signal
import time
from collections import deque
from dataclasses import dataclass, field

from execbay_executor.activity import Activity
from execbay_executor.commands.command import Command
from execbay_executor.commands.launch import Launch
from execbay_executor.commands.runner import Runner
from execbay_executor.configuration import Configuration
from execbay_executor.memory import Memory
from execbay_executor.protocol import requests
from execbay_executor.protocol.channels import Channel, Message
from execbay_executor.protocol.errors import RefusalError
from execbay_executor.protocol.limits import INPUT_BYTES, RECORDS, RUNNING_COMMANDS
from execbay_executor.watchdog import Watchdog

_TITLE_CHARACTERS = 200
_QUIET_SECONDS = 0.15


@dataclass
class Session:
    id: str
    owner: str
    fingerprint: str
    title: str
    command: Command
    lossless: bool
    recent_inputs: deque[str] = field(default_factory=lambda: deque(maxlen=256))

    def summary(self) -> Message:
        command = self.command
        return {
            "id": self.id,
            "owner": self.owner,
            "command": self.title,
            "exit_code": command.exit_code,
            "timed_out": command.timed_out,
            "cancelled": command.cancelled,
            "error": command.mishap and command.mishap.code,
            "message": command.mishap and command.mishap.message,
            "started_at": command.started_at,
            "ended_at": command.ended_at,
            "available_offset": command.output.ring.end,
        }


class Sessions:
    def __init__(
        self,
        runner: Runner,
        configuration: Configuration,
        watchdog: Watchdog,
        memory: Memory,
        activity: Activity,
    ) -> None:
        self._activity = activity
        self._runner = runner
        self._configuration = configuration
        self._watchdog = watchdog
        self._memory = memory
        self._records: dict[str, Session] = {}

    async def start(self, request: Message, channel: Channel) -> None:
        stdin = await channel.receive_block(INPUT_BYTES)
        session = self._records.get(request["id"]) or self._create(request, stdin)
        if (session.owner, session.fingerprint) != (request["owner"], request["fingerprint"]):
            raise RefusalError(
                "idempotency_conflict", "This Idempotency-Key was used with another body. Send a new key."
            )
        if request["until_output"]:
            await _await_prompt(session.command, request["wait"])
        else:
            await session.command.wait(request["wait"])
        await _send_page(session, 0, channel)

    async def read(self, request: Message, channel: Channel) -> None:
        session, offset = self._find(request), request["offset"]
        if offset > (available := session.command.output.ring.end):
            raise RefusalError("invalid_request", f"offset: {offset} is past available_offset, {available}.")
        if session.lossless:
            session.command.acknowledge(offset)
        await session.command.wait(request["wait"], offset)
        await _send_page(session, offset, channel)

    async def input(self, request: Message, channel: Channel) -> None:
        data = await channel.receive_block(INPUT_BYTES)
        session = self._find(request)
        if request["input_id"] not in session.recent_inputs:
            await session.command.await_room(len(data), request.get("wait", 0))
        if request["input_id"] not in session.recent_inputs:
            if not session.command.running:
                raise RefusalError("not_running", "The command has ended. Read its result instead.")
            if request["cols"] or request["rows"]:
                session.command.resize(request["cols"], request["rows"])
            session.command.send(data, request["eof"])
            if request["signal"]:
                session.command.signal(signal.Signals["SIG" + request["signal"]])
            session.recent_inputs.append(request["input_id"])
        await channel.send_message(session.summary())

    async def cancel(self, request: Message, channel: Channel) -> None:
        session = self._find(request)
        session.command.cancel()
        await channel.send_message(session.summary())

    async def list(self, request: Message, channel: Channel) -> None:
        """With no owner, everyone's."""
        sessions = [each for each in self._records.values() if request["owner"] in (None, each.owner)]
        await channel.send_message({"sessions": [session.summary() for session in sessions]})

    def _find(self, request: Message) -> Session:
        session = self._records.get(request["id"])
        if session is None or session.owner != request["owner"]:
            raise RefusalError(
                "session_not_found", f"No such session of yours. Only the last {RECORDS} records are kept."
            )
        return session

    def _create(self, request: Message, stdin: bytes) -> Session:
        self._activity.require_open()
        if not self._configuration.ready:
            raise RefusalError("executor_not_ready", "The workspace's container is being set up.")
        if sum(session.command.running for session in self._records.values()) >= RUNNING_COMMANDS:
            raise RefusalError(
                "too_many_commands", f"{RUNNING_COMMANDS} commands are running. Wait for one, or cancel it."
            )
        launch = requests.build(Launch, request["launch"])
        command = self._runner.start(launch, request["timeout"])
        self._watchdog.alert()
        if request["close_stdin"]:
            command.send(stdin, eof=True)
        self._evict()
        title = (launch.command or " ".join(launch.argv or ["(interactive shell)"]))[:_TITLE_CHARACTERS]
        session = Session(
            request["id"],
            request["owner"],
            request["fingerprint"],
            title,
            command,
            request.get("lossless", False),
        )
        if session.lossless:
            command.acknowledge(0)
        self._records[session.id] = session
        return session

    def _evict(self) -> None:
        """Drops the records that ended longest ago: to make room for one, and to leave commands memory."""
        ended = [session for session in self._records.values() if not session.command.running]
        held = sum(session.command.output.held_bytes for session in ended)
        for session in sorted(ended, key=lambda session: session.command.ended_at or 0):
            if len(self._records) < RECORDS and not (self._memory.limit and held > self._memory.limit // 4):
                return
            held -= session.command.output.held_bytes
            del self._records[session.id]


async def _await_prompt(command: Command, seconds: float) -> None:
    """A shell writes its prompt in pieces, so this waits for output, and then for a pause in it."""
    deadline, seen, ring = time.monotonic() + seconds, 0, command.output.ring
    await command.wait(seconds, seen)
    while seen < ring.end and (left := deadline - time.monotonic()) > 0:
        seen = ring.end
        await command.wait(min(left, _QUIET_SECONDS), seen)


async def _send_page(session: Session, wanted_offset: int, channel: Channel) -> None:
    output = session.command.output
    offset = max(wanted_offset, output.ring.start)
    excerpts = output.page(offset)
    await channel.send_message({**session.summary(), "offset": offset, "split": len(excerpts) > 1})
    for excerpt in excerpts:
        await channel.send_block(excerpt.lead)
        await channel.send_block(excerpt.data)
