"""The arguments of those tools that have no REST body to take them from."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from execbay_api.core.fields import RequestBody
from execbay_api.features.commands.models import READ_WAIT_SECONDS, InputRequest
from execbay_api.features.jobs.models import Wait
from execbay_api.mcp.replies import FEWEST_BYTES, MOST_BYTES

Path = Annotated[str, Field(description="Relative to /workspace.")]
Offset = Annotated[int, Field(ge=0, lt=2**63)]
Line = Annotated[int, Field(ge=1, lt=2**63)]


class Common(RequestBody):
    project_id: str | None = None
    """The workspace's name. Your key implies it."""
    max_bytes: Annotated[int, Field(ge=FEWEST_BYTES, le=MOST_BYTES)] | None = None
    """The most text in the reply, if you want other than a small page."""


class Nothing(RequestBody):
    pass


class Listed(RequestBody):
    skip: Offset = 0
    """The previous reply's `next_skip`."""


class Waiting(RequestBody):
    wait: Wait = 0
    """Seconds to wait."""


class AccessRequests(Waiting, Listed):
    pass


class JobId(RequestBody):
    job_id: str


class JobRead(Waiting, JobId):
    offset: Offset | None = None
    """0, or the previous reply's `next_offset`. With it, output comes while the job runs, and ends a wait."""


class PortId(RequestBody):
    id: str
    """From the reply of `port_open` or `port_list`."""


class SSHSessionId(RequestBody):
    session_id: str


class SnapshotName(RequestBody):
    name: str
    """From the reply of `snapshot_create` or `snapshot_list`."""


class CommandId(RequestBody):
    id: str
    """From the reply of `exec`."""


class CommandRead(CommandId):
    offset: Offset = 0
    """The previous reply's `next_offset`."""
    wait: Annotated[float, Field(ge=0, le=READ_WAIT_SECONDS)] = 0
    """Seconds to wait for new output or the command's end."""


class CommandInput(CommandId, InputRequest):
    pass


class FileRead(RequestBody):
    path: Path
    offset: Offset = 0
    """In bytes: the previous reply's `next_offset`. To start at a line, use start_line."""
    start_line: Line | None = None
    """The first line to read, counted from 1."""
    end_line: Line | None = None
    """The last line to read."""

    @model_validator(mode="after")
    def _lines_are_in_order(self) -> Self:
        if self.start_line and self.end_line and self.end_line < self.start_line:
            raise ValueError("end_line is before start_line")
        return self


class FileWrite(RequestBody):
    path: Path
    content: str
    encoding: Literal["utf-8", "base64"] = "utf-8"


class FileList(RequestBody):
    path: Path = ""
    cursor: Annotated[str, Field(pattern="^([0-9a-f]{2}){0,1024}$")] = ""
    """The previous reply's `next_cursor`."""


class FileDelete(RequestBody):
    path: Path
    recursive: bool = False
    """Also deletes a folder that is not empty."""
