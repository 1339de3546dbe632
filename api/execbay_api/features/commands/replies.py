"""From what a supervisor says, which the agent could forge, to what the API answers."""

import base64
import codecs
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field

from execbay_api.executors.boot_id import BootId, Loss
from execbay_api.executors.calls import BootOverError
from execbay_api.features.commands import handles
from execbay_api.features.commands.models import Page, Session
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.limits import LEAD_BYTES, PAGE_BYTES, RECORDS

S = TypeVar("S", bound=Session)

Offset = Annotated[int, Field(ge=0, lt=2**63)]
Epoch = Annotated[float, Field(ge=0, lt=2**35)]

_ADVICE = "Check the command's effects before you run it again."

_utf8_decoder = codecs.getincrementaldecoder("utf-8")


class Record(BaseModel):
    id: Annotated[str, Field(max_length=64)]
    owner: Annotated[str, Field(max_length=64)]
    command: Annotated[str, Field(max_length=200)]
    exit_code: Annotated[int, Field(ge=0, le=255)] | None
    timed_out: bool
    cancelled: bool
    error: Literal["out_of_memory", "process_limit", "executor_stopped"] | None
    message: Annotated[str, Field(max_length=1000)] | None
    started_at: Epoch
    ended_at: Epoch | None
    available_offset: Offset
    # An older supervisor sends neither.
    waiting_for_input: bool = False
    notice: Annotated[str, Field(max_length=1000)] | None = None

    @property
    def started(self) -> datetime:
        return datetime.fromtimestamp(self.started_at, UTC)

    def session_fields(self, boot: BootId) -> dict[str, Any]:
        # The exit code of a command that was stopped with its executor says nothing about its work.
        lost = self.error == "executor_stopped"
        return {
            "id": self.id,
            "boot_id": str(handles.boot_named_by(self.id) or boot),
            "state": "lost" if lost else "running" if self.ended_at is None else "exited",
            "command": self.command,
            "exit_code": None if lost else self.exit_code,
            "timed_out": self.timed_out,
            "cancelled": self.cancelled,
            "error": self.error,
            "message": f"{self.message} {_ADVICE}" if lost else self.message,
            "started_at": self.started,
            "ended_at": None if self.ended_at is None else datetime.fromtimestamp(self.ended_at, UTC),
            "available_offset": self.available_offset,
            "waiting_for_input": self.waiting_for_input,
            "notice": self.notice,
        }

    def session(self, boot: BootId) -> Session:
        return Session(**self.session_fields(boot))


class Records(BaseModel):
    sessions: Annotated[list[Record], Field(max_length=RECORDS)]


class PageHead(Record):
    offset: Offset
    split: bool


async def receive_page(channel: Channel, boot: BootId, asked_offset: int) -> Page:
    head = PageHead.model_validate(await channel.receive_reply())
    excerpts = {}
    for name in ("output", "stdout", "stderr") if head.split else ("output",):
        excerpts[name] = await channel.receive_block(LEAD_BYTES), await channel.receive_block(PAGE_BYTES)
    next_offset = head.offset + len(excerpts["output"][1])
    is_last = head.ended_at is not None and next_offset == head.available_offset
    fields = head.session_fields(boot)
    for name, (lead, data) in excerpts.items():
        fields[name] = as_text(lead, data, is_last)
        fields[f"{name}_base64"] = base64.b64encode(data).decode()
    return Page(**fields, offset=head.offset, next_offset=next_offset, truncated=head.offset > asked_offset)


def as_text(lead: bytes, data: bytes, is_last: bool) -> str:
    """The texts of consecutive pages add up to the text of the whole, wherever the pages were cut."""
    if is_last and not lead:
        return data.decode(errors="replace")
    decoder = _utf8_decoder(errors="replace")
    decoder.decode(lead)
    return decoder.decode(data, final=is_last)


def lost_to(loss: Loss, session: S) -> S:
    return session.model_copy(update={"error": loss.error, "message": f"{loss.message} {_ADVICE}"})


def lost_page(handle: str, over: BootOverError, offset: int = 0) -> Page:
    return Page(
        id=handle,
        boot_id=str(over.boot),
        state="lost",
        error=over.loss.error,
        message=f"{over.loss.message} {_ADVICE}",
        offset=offset,
        next_offset=offset,
        available_offset=offset,
    )
