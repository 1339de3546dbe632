from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field

from execbay_api.features.commands.replies import Offset, Record
from execbay_executor.protocol.calls.processes import DETAILS_CHARACTERS, TERMINALS
from execbay_executor.protocol.limits import RUNNING_COMMANDS

Signal = Literal["INT", "TERM", "KILL", "HUP"]
# Its `id`, or while it runs its `pid`.
ProcessRef = str | int


class Process(Record):
    pid: Annotated[int, Field(ge=1, lt=2**31)]
    tty: bool
    # The one that ended it.
    signal: Annotated[int, Field(ge=1, le=127)] | None
    # As they were given at the start. Only a list has them.
    details: Annotated[str, Field(max_length=DETAILS_CHARACTERS)] = ""


class Followed(Process):
    # Where the output that follows starts.
    offset: Offset


class ProcessList(BaseModel):
    processes: Annotated[list[Process], Field(max_length=RUNNING_COMMANDS + TERMINALS)]


class Piece(NamedTuple):
    """Of output. All that a terminal shows counts as stdout."""

    data: bytes
    is_stderr: bool
    offset: int
    # How many bytes just before these were discarded while nobody followed.
    missed: int
