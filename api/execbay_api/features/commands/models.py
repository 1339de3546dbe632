import base64
import binascii
import hashlib
import json
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, field_validator, model_validator

from execbay_api.core.fields import NoNul, ReplyBody, RequestBody, Time
from execbay_api.executors.boot_id import PATTERN as BOOT_ID_PATTERN

EXEC_WAIT_SECONDS = 10
READ_WAIT_SECONDS = 20
TIMEOUT_SECONDS = 3600

# Linux's limit on one argument or one variable.
_STRING_BYTES = 128 * 1024 - 1


def _fits_linux(text: str) -> str:
    if len(text.encode()) > _STRING_BYTES:
        raise ValueError("must be under 128 KiB, which is Linux's limit")
    return text


def _names_are_usable(env: dict[str, str]) -> dict[str, str]:
    for name in env:
        if not name or "=" in name or "\0" in name:
            raise ValueError(f"the name {name[:80]!r} is empty, or contains = or a NUL character")
    return env


FitsLinux = AfterValidator(_fits_linux)
Argument = Annotated[str, NoNul, FitsLinux]
Variables = Annotated[dict[str, Argument], Field(max_length=1024), AfterValidator(_names_are_usable)]
Size = Annotated[int, Field(ge=1, le=1000)]


class ExecRequest(RequestBody):
    """Send exactly one of `command`, `argv` and `interactive`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"command": "uname -a"}]})
    meaningful_nulls = ("timeout",)

    command: Annotated[str, Field(min_length=1), NoNul] | None = None
    """A script for Bash, or for `sh` where the image has no Bash."""
    argv: Annotated[list[Argument], Field(min_length=1, max_length=65536)] | None = None
    """A program and its arguments, run with no shell."""
    interactive: bool = False
    """Starts a shell on a terminal. It keeps its variables and folder; send it lines as input."""
    cwd: Annotated[str, Field(min_length=1, max_length=4096), NoNul] = "/workspace"
    """The folder to start in. A relative one is under /workspace."""
    env: Variables = Field(default_factory=dict, json_schema_extra={"default": {}})
    """Environment variables to add or override."""
    user: Annotated[str, Field(min_length=1, max_length=256), NoNul] | None = None
    """A user's name or number; by default, root."""
    stdin: str | None = None
    """Text for the command to read, followed by the end of input."""
    wait: Annotated[float, Field(ge=0, le=EXEC_WAIT_SECONDS)] = EXEC_WAIT_SECONDS
    """Seconds for which this call waits for the command to end. The command goes on afterwards."""
    timeout: Annotated[float, Field(gt=0, le=10**9)] | None = TIMEOUT_SECONDS
    """Seconds after which the command and all that it started are killed; null for never."""
    tty: bool = False
    """Runs the command on a terminal."""
    cols: Size = 80
    """The terminal's width."""
    rows: Size = 24
    """The terminal's height."""
    split: bool = False
    """Also returns `stdout` and `stderr` apart."""
    lossless: bool = False
    """Holds the command back while over 1 MiB of its output is unread, so that none is discarded."""
    boot_id: Annotated[str, Field(pattern=f"^{BOOT_ID_PATTERN}$")] | None = None
    """From an earlier reply. After a restart nothing runs: the reply is the kept result, or `lost`."""

    @field_validator("user", mode="before", json_schema_input_type=str | int | None)
    @classmethod
    def _number_as_text(cls, user: object) -> object:
        return str(user) if type(user) is int else user

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if (self.command is not None) + (self.argv is not None) + self.interactive != 1:
            raise ValueError("send exactly one of command, argv and interactive")
        if self.split and self.on_terminal:
            raise ValueError("split can't be used with tty or interactive: a terminal has one output")
        return self

    @property
    def on_terminal(self) -> bool:
        return self.tty or self.interactive

    def fingerprint(self) -> str:
        """Defaults are left out, so that a release with a new field still knows an older retry."""
        body = self.model_dump(exclude={"boot_id"}, exclude_defaults=True)
        return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


class InputRequest(RequestBody):
    """Carried out in this order: the size, the bytes, `eof`, the signal."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "yes\n"}]})

    text: str | None = None
    """Input, as text."""
    data_base64: str | None = None
    """Input, as exact bytes."""
    eof: bool = False
    """Ends the input after these bytes."""
    signal: Literal["INT", "TERM", "KILL", "HUP"] | None = None
    """Goes to the command's process group; on a terminal, INT goes to the program in the foreground."""
    cols: Size | None = None
    """The terminal's new width."""
    rows: Size | None = None
    """The terminal's new height."""
    wait: Annotated[float, Field(ge=0, le=READ_WAIT_SECONDS)] = 0
    """Seconds to wait for the command to read earlier input, where that leaves no room for this."""

    @model_validator(mode="after")
    def _has_one_readable_payload(self) -> Self:
        if self.text is not None and self.data_base64 is not None:
            raise ValueError("send text or data_base64, not both")
        try:
            self.data()
        except (binascii.Error, ValueError):
            raise ValueError("data_base64 is not valid Base64") from None
        return self

    def data(self) -> bytes:
        if self.data_base64 is None:
            return (self.text or "").encode()
        # The `base64` program wraps its lines.
        return base64.b64decode("".join(self.data_base64.split()), validate=True)


class Session(ReplyBody):
    id: str
    """The handle for reading more, sending input and cancelling."""
    boot_id: str
    """Names the life of the container in which it ran."""
    state: Literal["running", "exited", "lost"]
    """`lost`: the container ended, so the result is unknown; see `error`."""
    command: str | None = None
    """The command's first 200 characters."""
    exit_code: int | None = None
    """Once exited. A signal gives 128 plus its number."""
    timed_out: bool = False
    cancelled: bool = False
    error: str | None = None
    """Why the command was lost, or why something of it was killed, such as `out_of_memory`."""
    message: str | None = None
    """`error`, in words."""
    started_at: Time | None = None
    ended_at: Time | None = None
    available_offset: int = 0
    """How many bytes of output there have been."""
    waiting_for_input: bool = False
    """In a reply with output: the command is blocked on its input. Send it some, or `eof`."""
    notice: str | None = None
    """What else you should know, such as that processes which it left behind were ended."""


class Page(Session):
    output: str = ""
    """Up to 256 KiB of stdout and stderr, as UTF-8. A character on a page's edge goes to the later page."""
    output_base64: str = ""
    """The exact bytes from `offset` up to `next_offset`."""
    offset: int = 0
    """Where this page starts."""
    next_offset: int = 0
    """The `offset` of the next read."""
    truncated: bool = False
    """Bytes before this page were discarded unread: only the last 4 MiB are kept."""
    stdout: str | None = None
    """With `split`, this page's share from stdout."""
    stdout_base64: str | None = None
    stderr: str | None = None
    """With `split`, this page's share from stderr."""
    stderr_base64: str | None = None


class SessionList(ReplyBody):
    sessions: list[Session] = []
    boot_id: str | None = None
    """Names this life of the container; null while the executor is not running."""
