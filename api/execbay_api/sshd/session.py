"""One SSH channel, joined to one jail. SFTP runs in the jail too, so no file of this pod is in reach."""

import asyncio
import contextlib
import logging
import signal
from collections import deque
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, NoReturn

import asyncssh

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.core.errors import ApiError
from execbay_api.core.job_error import JobError
from execbay_api.executors.calls import FAILURES, explain
from execbay_api.features.jail.runs import Ending, NoJailError, Run, follow
from execbay_api.features.vault.masking import Masker
from execbay_api.features.vault.patterns import Patterns
from execbay_api.sshd import agent, commands
from execbay_api.sshd.commands import Prepared
from execbay_api.sshd.parts import Parts
from execbay_executor.protocol.calls.sandbox import ServeAgent, Shown, SteerJail, Terminal
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import StreamError
from execbay_executor.protocol.limits import MIB
from execbay_executor.system.tasks import first_of, in_background
from execbay_kube.cluster import KubeError
from execbay_kube.records import RecordsError
from execbay_kube.stream import Stream

# A shell's code for a command that it could not run.
_REFUSED = 126
_VARIABLES = ("GIT_PROTOCOL", "COLORTERM", "NO_COLOR")
_LARGEST_TERMINAL = 10_000

# From the jail's id, which is not known yet when a client first steers.
_Steering = Callable[[str], SteerJail]

log = logging.getLogger(__name__)


class Session(asyncssh.SSHServerSession[bytes]):
    def __init__(self, parts: Parts, caller: Callable[[], Caller], on_end: Callable[[], None]) -> None:
        self._sandboxes = parts.sandboxes
        self._vault = parts.vault
        self._notes = parts.notes
        self._caller = caller
        self._on_end = on_end
        self._task: asyncio.Task[None] | None = None
        # Empty bytes are the end of input.
        self._input: deque[bytes] = deque()
        self._input_bytes = 0
        self._has_input = asyncio.Event()
        self._may_write = asyncio.Event()
        self._may_write.set()
        self._steering: asyncio.Queue[_Steering] = asyncio.Queue(64)

    def connection_made(self, chan: asyncssh.SSHServerChannel[bytes]) -> None:
        self._chan = chan
        chan.set_write_buffer_limits(MIB)

    def connection_lost(self, exc: Exception | None) -> None:
        self._on_end()
        if self._task:
            self._task.cancel()

    def shell_requested(self) -> bool:
        return True

    def exec_requested(self, command: str) -> bool:
        return True

    def subsystem_requested(self, subsystem: str) -> bool:
        return subsystem == "sftp"

    def session_started(self) -> None:
        self._task = in_background(self._serve())

    def data_received(self, data: bytes, datatype: asyncssh.DataType) -> None:
        self._input.append(data)
        self._input_bytes += len(data)
        self._has_input.set()
        if self._input_bytes >= MIB:
            self._chan.pause_reading()

    def eof_received(self) -> bool:
        self.data_received(b"", None)
        return True

    def pause_writing(self) -> None:
        self._may_write.clear()

    def resume_writing(self) -> None:
        self._may_write.set()

    def signal_received(self, signal_name: str) -> None:
        if "SIG" + signal_name in signal.Signals.__members__:
            self._steer(lambda jail_id: SteerJail(id=jail_id, signal=signal_name))

    def terminal_size_changed(self, width: int, height: int, pixwidth: int, pixheight: int) -> None:
        cols, rows = min(width, _LARGEST_TERMINAL), min(height, _LARGEST_TERMINAL)
        self._steer(lambda jail_id: SteerJail(id=jail_id, cols=cols, rows=rows))

    def _steer(self, steering: _Steering) -> None:
        if self._steering.full():
            self._steering.get_nowait()
        self._steering.put_nowait(steering)

    async def _serve(self) -> None:
        code, complaint = _REFUSED, None
        try:
            caller, asked = self._caller(), self._chan.get_command() or self._chan.get_subsystem() or ""
            with audit.recording(caller, "ssh.command", **await self._notes.of(caller, asked)) as what:
                what["exit_code"] = (ending := await self._run()).exit_code
            code, complaint = ending.exit_code, ending.message
        except (ApiError, JobError, KubeError, RecordsError) as error:
            complaint = str(error)
        except FAILURES as error:
            complaint = explain(error).message
        except OSError:
            return  # The client has closed the channel.
        except Exception:
            log.exception("An SSH session failed")
            complaint = "The gateway failed. Its log has the details."
        with contextlib.suppress(OSError):
            if complaint:
                line_end = "\n" if self._chan.get_terminal_type() is None else "\r\n"
                self._chan.write_stderr(f"execbay: {complaint}{line_end}".encode())
            self._chan.write_eof()
            self._chan.exit(code)

    async def _run(self) -> Ending:
        vault, caller = self._vault, self._caller()
        prepared = await self._prepare(caller)
        run, endings = prepared.run, list[Ending]()
        # Only a command that names a secret is filtered: scp, rsync and git must pass unchanged.
        patterns = await vault.patterns(caller, prepared.secrets) if prepared.secrets else Patterns()
        maskers = {is_stderr: Masker(patterns, holds_words=False) for is_stderr in (False, True)}

        async def write(masked: bytes, is_stderr: bool) -> None:
            await self._may_write.wait()
            self._chan.write(masked, asyncssh.EXTENDED_DATA_STDERR if is_stderr else None)

        async def mask(data: bytes, is_stderr: bool) -> None:
            async for masked in maskers[is_stderr].feed_in_turns(data):
                await write(masked, is_stderr)

        async def relay(channel: Channel) -> None:
            endings.append(await follow(channel, mask))
            for is_stderr, masker in maskers.items():
                await write(masker.feed(b"", is_last=True), is_stderr)

        async with contextlib.AsyncExitStack() as held:
            container, _ = await held.enter_async_context(self._sandboxes.holding(caller, needs_jail=True))
            use = await held.enter_async_context(vault.using(caller, prepared.secrets))
            signing = await _open_agent(container.stream, run, held) if run.has_agent else None
            with use.spent_unless(NoJailError):
                channel = await held.enter_async_context(run.started(container.stream))
            parts: list[Coroutine[Any, Any, object]] = [
                relay(channel),
                self._feed(channel),
                self._pass_steering(container.stream, run),
            ]
            if signing:
                keys: Mapping[str, asyncssh.SSHKey] = prepared.agent_keys
                parts.append(agent.serve(signing, keys, lambda ref: commands.may_sign(vault, caller, ref)))
            await first_of(*parts)
        return endings[0]

    async def _prepare(self, caller: Caller) -> Prepared:
        chan = self._chan
        if (command := chan.get_command()) is not None:
            prepared = await commands.prepare(self._vault, caller, command)
        else:
            prepared = Prepared(Run(commands.SFTP if chan.get_subsystem() else [commands.SHELL, "--login"]))
        run, given = prepared.run, chan.get_environment_bytes()
        is_transfer = chan.get_subsystem() is not None
        run.shown = Shown(
            owner=caller.identity,
            text=command or ("(file transfer)" if is_transfer else "(interactive shell)"),
            # Secrets are masked here, which what the supervisor keeps never passes.
            has_output=not (is_transfer or prepared.secrets),
        )
        variables = {name: value for name in _VARIABLES if (value := given.get(name.encode()))}
        if (terminal := chan.get_terminal_type()) is None:
            run.split = True
        else:
            cols, rows, _, _ = (min(each, _LARGEST_TERMINAL) for each in chan.get_terminal_size())
            run.terminal = Terminal(cols=cols or 80, rows=rows or 24)
            variables["TERM"] = terminal.encode() or b"dumb"
        for name, value in variables.items():
            run.set(name, value.partition(b"\0")[0][:256])
        return prepared

    async def _feed(self, channel: Channel) -> NoReturn:
        while True:
            await self._has_input.wait()
            self._has_input.clear()
            pieces, self._input, self._input_bytes = self._input, deque(), 0
            # A jail that has ended takes no more input, and its last output is still to be read.
            with contextlib.suppress(StreamError):
                await channel.send(b"".join(pieces))
                if not pieces[-1]:
                    channel.close()
            self._chan.resume_reading()

    async def _pass_steering(self, stream: Stream, run: Run) -> NoReturn:
        while True:
            steering = await self._steering.get()
            await stream.call(steering(run.id))


async def _open_agent(stream: Stream, run: Run, held: contextlib.AsyncExitStack) -> Channel:
    channel = held.enter_context(await stream.open(ServeAgent(id=run.id)))
    await channel.receive_reply()
    return channel
