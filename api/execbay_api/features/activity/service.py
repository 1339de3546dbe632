"""Looking starts nothing, and is not activity."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import TypeVar

from execbay_api.auth.caller import Caller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.executors.calls import Connection, Executors
from execbay_api.executors.sandbox import Sandboxes
from execbay_api.features.activity.models import Detail, Entry, Kind, Listing, ShownJail, ShownJails
from execbay_api.features.commands.replies import Record
from execbay_api.features.commands.service import records_of
from execbay_api.features.jobs.store import Store
from execbay_api.features.processes.service import Processes
from execbay_crds.job import FOLLOWED_ANNOTATION
from execbay_executor.protocol.calls.sandbox import ListJails, PeekJail
from execbay_executor.protocol.calls.sessions import PeekSession
from execbay_executor.protocol.channels import Message
from execbay_executor.protocol.limits import KIB, TAIL_BYTES, TEXT_BYTES
from execbay_kube.stream import Stream

T = TypeVar("T")

# A supervisor that does not answer must not keep the owner from the Stop button.
_ANSWER_SECONDS = 2
_SILENT = "The executor does not answer, so its commands and SSH sessions may be missing."
_TOO_OLD = "This executor was started by an older release. It shows SSH sessions after its next start."


class Activities:
    def __init__(
        self,
        view: WorkspaceView,
        executors: Executors,
        sandboxes: Sandboxes,
        jobs: Store,
        processes: Processes,
    ) -> None:
        self._processes = processes
        self._view = view
        self._executors = executors
        self._sandboxes = sandboxes
        self._jobs = jobs

    async def list_all(self, member: Caller) -> Listing:
        now, gaps, who = datetime.now(UTC), list[str](), self._names(member)

        async def unless_silent(asking: Awaitable[list[T] | None]) -> list[T] | None:
            try:
                async with asyncio.timeout(_ANSWER_SECONDS):
                    return await asking
            except (ApiError, TimeoutError) as error:
                is_old = isinstance(error, ApiError) and error.code == Code.RESTART_REQUIRED
                gaps.append(_TOO_OLD if is_old else _SILENT)
                return []

        async def list_jails(stream: Stream) -> list[ShownJail]:
            return ShownJails.model_validate(await stream.call(ListJails())).jails

        records, processes, jails = await asyncio.gather(
            unless_silent(self._executors.look(member, records_of, for_files=True)),
            unless_silent(self._processes.list_running(member, everyones=True)),
            unless_silent(self._look_in_the_sandbox(member, list_jails)),
        )
        entries = [
            *(Entry.of_command(each, who(each.owner)) for each in records or []),
            *(Entry.of_process(each, who(each.owner)) for each in processes or []),
            *(Entry.of_jail(each, who(each.owner)) for each in jails or []),
            *(Entry.of_job(each, now) for each in self._jobs.all_of(member.workspace)),
        ]
        entries.sort(key=lambda each: each.started_at, reverse=True)
        return Listing(entries, list(dict.fromkeys(gaps)), is_unmounted=records is None)

    async def mount_records(self, owner: Caller) -> None:
        """Brings up the pod that serves files, which spends no budget and goes again by itself."""
        owner.require_owner()
        await self._executors.call_for_files(owner, records_of)

    async def read(self, owner: Caller, kind: Kind, id: str) -> Detail | None:
        """None for what is no longer kept, or is on a volume that no pod has."""
        owner.require_owner()
        reader = {"commands": self._read_command, "jobs": self._read_job, "ssh": self._read_jail}[kind]
        try:
            return await reader(owner, id)
        except ApiError as error:
            if error.code != Code.SESSION_NOT_FOUND:
                raise
            return None

    async def _read_command(self, owner: Caller, id: str) -> Detail | None:
        async def exchange(connection: Connection) -> Detail:
            reply, text, tail = await _peek(connection.stream, PeekSession(id=id))
            record = Record.model_validate(reply)
            entry = Entry.of_command(record, self._names(owner)(record.owner))
            return _detail(entry, text, tail, record.available_offset)

        return await self._executors.look(owner, exchange, for_files=True)

    async def _read_jail(self, owner: Caller, id: str) -> Detail | None:
        async def exchange(stream: Stream) -> Detail:
            reply, text, tail = await _peek(stream, PeekJail(id=id))
            jail = ShownJail.model_validate(reply)
            entry = Entry.of_jail(jail, self._names(owner)(jail.owner))
            detail = _detail(entry, text, tail, jail.available_offset)
            if not jail.has_output:
                detail.gaps.append("It uses a secret or moves files, so only its caller gets the output.")
            return detail

        return await self._look_in_the_sandbox(owner, exchange)

    async def _read_job(self, owner: Caller, id: str) -> Detail | None:
        if (job := await self._jobs.read(owner.workspace, id)) is None:
            return None
        if not job.status.finished:
            await self._jobs.mark(job, FOLLOWED_ANNOTATION)
        gaps = ["Only the first 64 KiB of its output are kept."] if job.status.truncated else []
        entry = Entry.of_job(job, datetime.now(UTC))
        return Detail(entry, job.spec.text or entry.title, job.status.output, gaps)

    async def _look_in_the_sandbox(
        self, caller: Caller, exchange: Callable[[Stream], Awaitable[T]]
    ) -> T | None:
        async def through(shell: Connection) -> T | None:
            if shell.pod.sandbox is None:
                return None
            container = await self._sandboxes.connect(caller.workspace, shell.pod, needs_jail=False)
            return await exchange(container.stream)

        ready = self._sandboxes.readiness(caller.workspace)
        return await self._executors.look(caller, through) if ready and ready.status == "True" else None

    def _names(self, caller: Caller) -> Callable[[str], str]:
        holders = self._view.credentials(caller.workspace).holders(datetime.now(UTC))
        return lambda identity: holders.get(identity, "a former credential")


async def _peek(stream: Stream, call: PeekSession | PeekJail) -> tuple[Message, bytes, bytes]:
    with await stream.open(call) as channel:
        channel.close()
        reply = await channel.receive_reply()
        return reply, await channel.receive_block(TEXT_BYTES + 1), await channel.receive_block(TAIL_BYTES)


def _detail(entry: Entry, text: bytes, tail: bytes, written: int) -> Detail:
    gaps = []
    if len(text) > TEXT_BYTES:
        gaps.append(f"Only the first {TEXT_BYTES // KIB} KiB of the command are kept.")
    if len(tail) < written:
        kept = f"This is the last {len(tail):,} of {written:,} bytes of output."
        gaps.append(kept if tail else "Its output is no longer kept.")
    whole = text[:TEXT_BYTES].decode(errors="replace") or entry.title
    return Detail(entry, whole, tail.decode(errors="replace"), gaps)
