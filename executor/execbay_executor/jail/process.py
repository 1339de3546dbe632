"""One jail, from its start to its end. It lives only as long as its caller's channel."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
from collections.abc import Awaitable, Callable

from execbay_executor.commands import family, launch, spawning
from execbay_executor.commands.command import Failure
from execbay_executor.jail import layout
from execbay_executor.protocol.calls.sandbox import Layout, Terminal
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.jail import ENDING, STDERR, STDOUT
from execbay_executor.protocol.limits import FRAME_BYTES
from execbay_executor.system import processes
from execbay_executor.system.descriptors import Closing, readable, write_all
from execbay_executor.system.tasks import first_of

_END_OF_FILE = b"\x04"


class Jail:
    def __init__(
        self,
        wanted: Layout,
        around: layout.Surroundings,
        agent: str | None,
        terminal: Terminal | None,
        split: bool,
    ) -> None:
        self.failure: Failure | None = None
        self._tty = terminal is not None
        self._ended = asyncio.Event()
        with contextlib.ExitStack() as theirs, Closing() as ours:
            size = (terminal.cols, terminal.rows) if terminal else None
            wiring = launch.wire(size, split, 0, ours, theirs.enter_context(Closing()))
            if not wanted.has_input:
                wiring.far_ends["stdin"] = launch.null_device()
            argv, inherited = layout.command_line(wanted, around, agent, self._tty, theirs)
            try:
                with family.new_mark() as mark:
                    self._process = subprocess.Popen(
                        argv, env={}, cwd="/", pass_fds=inherited, start_new_session=True, **wiring.far_ends
                    )
            except OSError as error:
                raise RefusalError(Refusal.JAIL_FAILED, f"The jail can't start: {error.strerror}.") from error
            ours.clear()
        spawning.yield_processor(self._process.pid)
        self.family = family.Family(self._process.pid, mark)
        self._input: int | None = wiring.stdin
        self._outputs = wiring.outputs

    @property
    def exit_code(self) -> int | None:
        code = self._process.returncode
        return None if code is None else 128 - code if code < 0 else code

    def reaped(self, status: int) -> None:
        # Telling Popen keeps it from waiting for the process itself.
        if not self._ended.is_set():
            self._process.returncode = os.waitstatus_to_exitcode(status)
            self._ended.set()

    def abort(self, failure: Failure | None) -> None:
        if not self._ended.is_set():
            self.failure = self.failure or failure
            table = processes.table()
            family.strike(self.family.members(table), table.values())

    def signal(self, name: str) -> None:
        """Goes to the command's process group, as OpenSSH's server does it."""
        table = processes.table()
        inits = {each.pid for each in table.values() if each.parent == self.family.leader}
        leaders = [each.pid for each in table.values() if each.parent in inits and each.session == each.pid]
        if leaders:
            processes.send(-min(leaders), signal.Signals["SIG" + name])
        else:
            self.abort(None)

    def resize(self, cols: int | None, rows: int | None) -> None:
        if self._tty and self._input is not None:
            launch.resize(self._input, cols, rows)

    async def serve(self, channel: Channel, most_output: int | None, note: Callable[[bytes], None]) -> None:
        """Returns when the jail has ended and its output has been sent."""
        turn, sent = asyncio.Lock(), 0

        async def send(block: bytes) -> None:
            nonlocal sent
            note(block)
            async with turn:
                if most_output is None or sent < most_output:
                    sent += len(block) - 1
                    await channel.send_block(block)

        await first_of(self.relay_output(send), self._feed(channel))

    async def relay_output(self, send: Callable[[bytes], Awaitable[None]]) -> None:
        async def relay(mark: bytes, descriptor: int) -> None:
            while data := await _read(descriptor):
                await send(mark + data)

        marked = zip((STDOUT, STDERR), self._outputs, strict=False)
        await first_of(*(relay(*each) for each in marked), self._ended.wait(), until=asyncio.FIRST_EXCEPTION)

    def ending(self) -> bytes:
        code, message = self.failure or (None, None)
        return ENDING + json.dumps({"exit_code": self.exit_code, "error": code, "message": message}).encode()

    async def close(self) -> None:
        if not self._ended.is_set():
            await family.kill(self.family.members)
            await self._ended.wait()
        self._close_input()
        for descriptor in self._outputs:
            os.close(descriptor)

    async def _feed(self, channel: Channel) -> None:
        """Ends only by raising, when the caller has gone."""

        async def copy(descriptor: int) -> None:
            with contextlib.suppress(OSError):
                while data := await channel.receive(FRAME_BYTES):
                    await write_all(descriptor, data, 0)
                if self._tty:
                    await write_all(descriptor, _END_OF_FILE, 0)
            if not self._tty:
                self._close_input()

        assert self._input is not None
        await first_of(copy(self._input), channel.failure(), until=asyncio.FIRST_EXCEPTION)

    def _close_input(self) -> None:
        if self._input is not None:
            os.close(self._input)
            self._input = None


async def _read(descriptor: int) -> bytes:
    while True:
        # Also when there is plenty, so that one talkative jail holds no other up.
        await readable(descriptor)
        try:
            return os.read(descriptor, FRAME_BYTES)
        except BlockingIOError:
            continue
        except OSError:  # A terminal reports its end as EIO.
            return b""
