from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, Field

from execbay_api.features.commands.replies import Epoch, Offset, Record
from execbay_api.features.processes.models import Process
from execbay_api.features.terminals import OPENED_BY
from execbay_crds.job import ExecutorJob
from execbay_executor.protocol.jail import JAILS

# The last is a session of direct SSH.
Kind = Literal["commands", "jobs", "ssh"]


class ShownJail(BaseModel):
    id: Annotated[str, Field(max_length=64)]
    owner: Annotated[str, Field(max_length=64)]
    command: Annotated[str, Field(max_length=200)]
    has_output: bool
    started_at: Epoch
    available_offset: Offset


class ShownJails(BaseModel):
    jails: Annotated[list[ShownJail], Field(max_length=JAILS)]


@dataclass(frozen=True)
class Entry:
    # None for what has no page of its own, such as a terminal.
    kind: Kind | None
    id: str
    # The command's first 200 characters.
    title: str
    who: str
    place: str
    started_at: datetime
    state: Literal["queued", "running", "succeeded", "failed", "cancelled", "timed_out", "lost"] = "running"
    ended_at: datetime | None = None
    exit_code: int | None = None
    message: str | None = None

    @property
    def is_over(self) -> bool:
        return self.state not in ("queued", "running")

    @classmethod
    def of_command(cls, record: Record, who: str) -> Self:
        entry = cls("commands", record.id, record.command, who, "in the shell", record.started)
        if record.ended_at is None:
            return entry
        entry = replace(entry, ended_at=datetime.fromtimestamp(record.ended_at, UTC), message=record.message)
        if record.error == "executor_stopped":
            return replace(entry, state="lost")
        if record.cancelled or record.timed_out:
            return replace(entry, state="cancelled" if record.cancelled else "timed_out")
        return replace(entry, state="failed" if record.exit_code else "succeeded", exit_code=record.exit_code)

    @classmethod
    def of_process(cls, process: Process, who: str) -> Self:
        if process.details.startswith(OPENED_BY):
            who = process.details.removeprefix(OPENED_BY)[:300]
        place = "in a terminal" if process.tty else "in the shell"
        return cls(None, process.id, process.command, who, place, process.started)

    @classmethod
    def of_job(cls, job: ExecutorJob, now: datetime) -> Self:
        spec, status = job.spec, job.status
        place = f"by ssh-run on {spec.host_ref}" if spec.host_ref else "as a job in the jail"
        started_at = status.started_at or job.metadata.creation_timestamp or now
        entry = cls("jobs", job.metadata.name, spec.command, spec.requester.name, place, started_at)
        if status.is_abandoned(now):
            return replace(entry, state="lost", message=status.given_up(now).message)
        if not status.finished:
            return replace(entry, state="queued" if status.state == "Queued" else "running")
        entry = replace(entry, ended_at=status.ended_at, exit_code=status.exit_code, message=status.message)
        if status.error in ("cancelled", "timed_out"):
            return replace(entry, state="cancelled" if status.error == "cancelled" else "timed_out")
        return replace(entry, state="failed" if status.error or status.exit_code else "succeeded")

    @classmethod
    def of_jail(cls, jail: ShownJail, who: str) -> Self:
        started_at = datetime.fromtimestamp(jail.started_at, UTC)
        return cls("ssh", jail.id, jail.command, who, "over direct SSH", started_at)


class Listing(NamedTuple):
    # The newest first.
    entries: list[Entry]
    # What could not be listed, and why.
    gaps: list[str]
    # The records of commands are on the volume, which no pod has now.
    is_unmounted: bool


class Detail(NamedTuple):
    entry: Entry
    text: str
    output: str
    # What is missing of either, and why.
    gaps: list[str]
