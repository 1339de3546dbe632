"""The arguments of those tools that have no REST body to take them from."""

from typing import Annotated, Literal

from pydantic import Field

from execbay_api.commands.models import READ_WAIT_SECONDS, InputRequest
from execbay_api.fields import RequestBody
from execbay_api.jobs.models import Wait

Path = Annotated[str, Field(description="Relative to /workspace.")]
Offset = Annotated[int, Field(ge=0, lt=2**63)]


class Nothing(RequestBody):
    pass


class Waiting(RequestBody):
    wait: Wait = 0
    """Seconds to wait."""


class JobId(Waiting):
    job_id: str


class SSHSessionId(RequestBody):
    session_id: str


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
    """The previous reply's `next_offset`."""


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
