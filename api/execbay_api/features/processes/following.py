"""One caller's view of a live process's output. It outlasts a broken stream, but not the caller's key."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple, Self

from execbay_api.auth.caller import Caller
from execbay_api.core.errors import bad_reply
from execbay_api.executors.boot_id import BootId
from execbay_api.executors.calls import FAILURES, Connection, explain
from execbay_api.features.processes.models import Followed, Piece, Process
from execbay_executor.protocol.calls.processes import (
    ENDING,
    FOLLOWER_WINDOW_BYTES,
    OFFSET_BYTES,
    PIECE_BYTES,
    STDERR,
    STDOUT,
    FollowProcess,
    StartProcess,
)
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import ProtocolError, StreamError
from execbay_executor.protocol.limits import KIB

_SUMMARY_BYTES = 16 * KIB
_CHECK_SECONDS = 1
# For the rest of an event that has begun.
_EVENT_SECONDS = 30


class Opened(NamedTuple):
    channel: Channel
    process: Followed
    boot: BootId


async def open_following(connection: Connection, call: StartProcess | FollowProcess) -> Opened:
    with contextlib.ExitStack() as on_failure:
        channel = on_failure.enter_context(await connection.stream.open(call))
        channel.narrow(FOLLOWER_WINDOW_BYTES)
        channel.close()
        process = Followed.model_validate(await channel.receive_reply(_SUMMARY_BYTES))
        on_failure.pop_all()
    return Opened(channel, process, connection.boot)


class Following:
    """Use it in a `with` block. Leaving that leaves the process running.

    While it is not read, the process is held back once 2 MiB wait, unless it has stepped aside.
    """

    def __init__(
        self,
        caller: Caller,
        opened: Opened,
        reopen: Callable[[int], Awaitable[Opened]],
        on_news: Callable[[Process, bool], None],
    ) -> None:
        """`on_news` gets what is known of the process at each check, and whether that is the last."""
        self.process: Process = opened.process
        # Where the next piece starts.
        self.offset = opened.process.offset
        self.has_stepped_aside = False
        self._caller = caller
        self._channel: Channel | None = opened.channel
        self._reopen = reopen
        self._on_news = on_news
        self._check_at = time.monotonic() + _CHECK_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._leave_channel()
        self._on_news(self.process, True)

    def step_aside(self) -> None:
        """Lets the process run on unread until `next`, which may then have missed some. Not during `next`."""
        if not self.process.ended_at:
            self.has_stepped_aside = True
            self._leave_channel()

    async def next(self, seconds: float | None = None) -> Piece | Process | None:
        """A piece, or at last the ended process. None if nothing came for `seconds`.

        It raises `not_running` if the container has ended. After a cancelled call, only leave the block.
        """
        deadline = None if seconds is None else time.monotonic() + seconds
        while True:
            if time.monotonic() >= self._check_at:
                self._caller.current().require("exec")
                self._on_news(self.process, False)
                self._check_at = time.monotonic() + _CHECK_SECONDS
            if self._channel is None:
                self._channel = (await self._reopen(self.offset)).channel
            try:
                until = self._check_at if deadline is None else min(self._check_at, deadline)
                if event := await self._receive(self._channel, until - time.monotonic()):
                    return event
            except FAILURES as error:
                if type(error) is not StreamError:
                    raise explain(error) from None
                self._leave_channel()
            if deadline is not None and time.monotonic() >= deadline:
                return None

    async def _receive(self, channel: Channel, seconds: float) -> Piece | Process | None:
        try:
            async with asyncio.timeout(seconds):
                mark = await channel.receive(1)
        except TimeoutError:
            return None
        async with asyncio.timeout(_EVENT_SECONDS):
            if mark == ENDING:
                self.process = Process.model_validate(await channel.receive_message(_SUMMARY_BYTES))
                if self.process.exit_code is None:
                    raise bad_reply("a process ended without an exit code")
                return self.process
            if mark not in (STDOUT, STDERR):
                raise ProtocolError("an event has no mark")
            block = await channel.receive_block(OFFSET_BYTES + PIECE_BYTES)
        offset, data = int.from_bytes(block[:OFFSET_BYTES]), block[OFFSET_BYTES:]
        if offset < self.offset or not data:
            raise ProtocolError("a piece of output is out of place")
        missed, self.offset = offset - self.offset, offset + len(data)
        return Piece(data, mark == STDERR, offset, missed)

    def _leave_channel(self) -> None:
        if self._channel:
            self._channel.__exit__()
            self._channel = None
