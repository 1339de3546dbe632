"""The messages of the service `process.Process`."""

import base64
import signal
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from execbay_api.e2b.inside.connect import Json, Message
from execbay_api.e2b.inside.users import Path
from execbay_api.features.commands.models import Argument, Variables
from execbay_api.features.processes.models import Piece, Process
from execbay_executor.protocol.calls.processes import DETAILS_CHARACTERS

KEEP_ALIVE: Json = {"event": {"keepalive": {}}}

Tag = Annotated[str, Field(max_length=256)]


class Size(Message):
    cols: Annotated[int, Field(ge=0, le=1000)] = 0
    rows: Annotated[int, Field(ge=0, le=1000)] = 0


class Terminal(Message):
    size: Size = Size()


class Config(Message):
    cmd: Annotated[Argument, Field(min_length=1)]
    args: Annotated[list[Argument], Field(max_length=65535)] = []
    envs: Variables = {}
    cwd: Path | None = None


class Listed(Message):
    config: Config
    tag: Tag | None = None


class Start(Message):
    process: Config
    pty: Terminal | None = None
    tag: Tag | None = None
    # Clients from before this field expect an open input.
    stdin: bool = True

    def details(self) -> str:
        """What a list tells of it. Of a large one, that is the start of its first arguments."""
        config = self.process
        text = Listed(config=config, tag=self.tag).model_dump_json(exclude_none=True)
        if len(text) <= DETAILS_CHARACTERS:
            return text
        short = Config(cmd=config.cmd[:200], args=[each[:200] for each in config.args[:8]])
        return Listed(config=short, tag=self.tag).model_dump_json(exclude_none=True)


class Selector(Message):
    pid: Annotated[int, Field(ge=0, lt=2**32)] = 0
    tag: Tag | None = None


class Selecting(Message):
    process: Selector


class Update(Selecting):
    pty: Terminal = Terminal()


class Input(Message):
    stdin: bytes = b""
    pty: bytes = b""


class Typed(Message):
    input: Input = Input()


class SendInput(Selecting, Typed):
    pass


class StreamInput(Message):
    start: Selecting | None = None
    data: Typed | None = None


class SendSignal(Selecting):
    signal: Literal["SIGNAL_SIGTERM", "SIGNAL_SIGKILL", 15, 9]


def listed(process: Process) -> Listed:
    try:
        return Listed.model_validate_json(process.details)
    except ValidationError:
        # Another door started it.
        return Listed.model_construct(config=Config.model_construct(cmd=process.command))


def started(process: Process) -> Json:
    return {"event": {"start": {"pid": process.pid}}}


def output(process: Process, piece: Piece) -> Json:
    name = "pty" if process.tty else "stderr" if piece.is_stderr else "stdout"
    return {"event": {"data": {name: base64.b64encode(piece.data).decode()}}}


def gap(process: Process, piece: Piece) -> Json:
    """The protocol has no event for the loss before a piece, so it is told in the output."""
    newline = "\r\n" if process.tty else "\n"
    line = f"{newline}[execbay: {_loss(piece.missed)}]{newline}"
    return output(process, piece._replace(data=line.encode(), is_stderr=True))


def _loss(count: int) -> str:
    return f"{count} bytes of output were lost, because nothing read them"


def ended(process: Process, lost_bytes: int) -> Json:
    """In the words of E2B's daemon, whose code for a death by a signal is -1."""
    if process.signal:
        name = signal.strsignal(process.signal) if process.signal < signal.NSIG else None
        code, status = -1, f"signal: {(name or str(process.signal)).lower()}"
    else:
        code, status = process.exit_code or 0, f"exit status {process.exit_code}"
    end: Json = {"exitCode": code, "exited": not process.signal, "status": status}
    errors = [process.message or status] if code else []
    if lost_bytes:
        errors.append(_loss(lost_bytes))
    if errors:
        end["error"] = "; ".join(errors)
    return {"event": {"end": end}}
