"""A job's life on the replica that took it: its place in the queue, its turn, and its result."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.job_error import JobError
from execbay_api.executors.calls import FAILURES, IsOver
from execbay_api.executors.sandbox import Container, Sandboxes, Turn
from execbay_api.features.jail.runs import NoJailError
from execbay_api.features.jobs.output import Output
from execbay_api.features.jobs.store import Record, Store
from execbay_api.features.vault.command_notes import CommandNotes
from execbay_api.features.vault.masking import Masker
from execbay_api.features.vault.patterns import Patterns
from execbay_api.features.vault.service import Secret, Vault
from execbay_api.features.vault.uses import Use
from execbay_crds.job import CANCEL_ANNOTATION, TEXT_CHARACTERS, TITLE_CHARACTERS, ExecutorJobSpec
from execbay_crds.keys import Issuer
from execbay_executor.protocol.errors import RefusalError
from execbay_executor.system.tasks import first_of
from execbay_kube.cluster import KubeError
from execbay_kube.records import RecordsError

# A stream can break a moment before the watch tells of the stop that broke it.
_EXPLANATION_SECONDS = 2
_LOOK_SECONDS = 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Order:
    command: str
    secrets: list[Secret]
    # Returns the exit code.
    work: Callable[[Caller, Container, Output], Awaitable[int]]
    host_ref: str | None = None
    # What `command` was joined from, if it was.
    argv: list[str] | None = None


class Runner:
    def __init__(
        self, view: WorkspaceView, sandboxes: Sandboxes, vault: Vault, store: Store, notes: CommandNotes
    ) -> None:
        self._view = view
        self._sandboxes = sandboxes
        self._vault = vault
        self._store = store
        self._notes = notes
        self._running: set[asyncio.Task[None]] = set()

    async def submit(
        self, caller: Caller, order: Order, name: str, fingerprint: str | None, is_over: IsOver
    ) -> tuple[Record, asyncio.Task[None]]:
        """The job is recorded before it runs, and nothing ever runs it again."""
        self._store.require_room(caller)
        was_up = self._sandboxes.is_up(caller.workspace)
        async with contextlib.AsyncExitStack() as held:
            container, turn = await held.enter_async_context(
                self._sandboxes.holding(caller, needs_jail=order.host_ref is None, in_turn=True)
            )
            assert turn is not None
            if not was_up and await is_over():
                message = "The call ended while the executor started. Nothing ran; try again."
                raise ApiError(Code.EXECUTOR_UNREACHABLE, message)
            caller = caller.current()
            patterns = await self._vault.patterns(caller, order.secrets)
            notes = await self._notes.of(caller, order.command, order.argv)
            use = await held.enter_async_context(self._vault.using(caller, order.secrets))
            text = await _masked(order.command, patterns)
            spec = ExecutorJobSpec(
                workspace=caller.workspace_ref.name,
                command=text[:TITLE_CHARACTERS],
                text=text if len(text) > TITLE_CHARACTERS else None,
                host_ref=order.host_ref,
                fingerprint=fingerprint,
                requester=Issuer(name=caller.name, identity=caller.identity),
            )
            record = await self._store.create(caller, name, spec, turn.is_queued)
            audit.record(caller, "job.start", id=name, host_ref=order.host_ref, **notes)
            life = self._live(caller, order, record, container, turn, use, Output(patterns), held.pop_all())
        self._running.add(task := asyncio.create_task(life))
        task.add_done_callback(self._running.discard)
        return record, task

    async def drain(self, seconds: float) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=seconds)

    async def _live(
        self,
        caller: Caller,
        order: Order,
        record: Record,
        container: Container,
        turn: Turn,
        use: Use,
        output: Output,
        held: contextlib.AsyncExitStack,
    ) -> None:
        result: dict[str, object] = {}

        def fail_if_cancelled() -> None:
            if record.is_marked(CANCEL_ANNOTATION):
                outcome = "Check its effects before you run it again." if use.is_spent else "Nothing ran."
                raise JobError("cancelled", f"The job was cancelled. {outcome}")

        async def perform() -> None:
            await turn.channel.receive_reply()
            current = caller.current()
            current.require("executor.run")
            for secret in order.secrets:
                self._vault.require(current, secret.binding.ref)
            if turn.is_queued:
                await record.write(state="Running", started_at=datetime.now(UTC))
                fail_if_cancelled()
            with use.spent_unless(NoJailError):
                result.update(state="Done", exit_code=await order.work(current, container, output))

        async def fail_when_ended_from_outside() -> None:
            while not self._sandboxes.was_stopped(caller.workspace, container.pod):
                fail_if_cancelled()
                await self._view.change(caller.workspace_ref, _LOOK_SECONDS)
            raise _stopped()

        try:
            async with held:
                await first_of(perform(), record.keep_current(output.so_far), fail_when_ended_from_outside())
        except Exception as error:
            if not result:
                failure = await self._explain(error, caller, container, record)
                result.update(
                    state="Failed", exit_code=failure.exit_code, error=failure.code, message=failure.message
                )
        outcome = str(result.get("error", "done"))
        audit.record(caller, "job.end", outcome, id=record.job.metadata.name, exit_code=result["exit_code"])
        text, truncated = output.finish(is_whole=result["exit_code"] is not None)
        with contextlib.suppress(JobError):
            await record.write(**result, output=text, truncated=truncated, ended_at=datetime.now(UTC))

    async def _explain(
        self, error: Exception, caller: Caller, container: Container, record: Record
    ) -> JobError:
        if isinstance(error, JobError) and error.code != "connection_lost":
            return error

        def was_stopped() -> bool:
            return self._sandboxes.was_stopped(caller.workspace, container.pod)

        await self._view.until(caller.workspace_ref, was_stopped, _EXPLANATION_SECONDS)
        match error:
            case _ if was_stopped():
                return _stopped()
            case JobError() | ApiError() | RefusalError():
                return JobError(error.code, error.message[:1000])
            case KubeError() | RecordsError():
                return JobError("records_unavailable", f"Nothing was run: {error}")
            case _ if record.job.status.state == "Queued":
                return JobError(
                    "executor_unreachable", "The sandbox was lost before the job's turn. Nothing ran."
                )
        if not isinstance(error, FAILURES):
            log.error("The job %s failed", record.job.metadata.name, exc_info=error)
        message = "The way to the sandbox broke while the job ran. Check its effects before you run it again."
        return JobError("outcome_unknown", message)


async def _masked(command: str, patterns: Patterns) -> str:
    """It is masked before it is cut, so the cut leaves no half of a secret."""
    masker, whole = Masker(patterns), command.encode()
    is_cut = len(whole) > TEXT_CHARACTERS
    pieces = [each async for each in masker.feed_in_turns(whole[:TEXT_CHARACTERS])]
    text = b"".join([*pieces, masker.feed(b"", is_last=not is_cut)]).decode(errors="replace")
    return f"{text[: TEXT_CHARACTERS - 1]}…" if is_cut or len(text) > TEXT_CHARACTERS else text


def _stopped() -> JobError:
    return JobError(
        "executor_stopped", "The executor was stopped before the job ended. Do not retry by yourself."
    )
