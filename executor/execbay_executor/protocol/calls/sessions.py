"""The calls that start commands and act on their records."""

from execbay_executor.protocol.calls.launch import Launch
from execbay_executor.protocol.capabilities import Capability
from execbay_executor.protocol.limits import PAGE_BYTES
from execbay_executor.protocol.requests import Call, newer


class SessionCall(Call):
    id: str
    owner: str


class StartSession(SessionCall):
    """A block with the command's input follows."""

    kind = "session.start"

    fingerprint: str
    launch: Launch
    timeout: float | None
    close_stdin: bool
    until_output: bool
    wait: float
    lossless: bool = False
    # The part of the id that a retry has in any boot.
    token: str = newer(Capability.KEPT_RECORDS, default="")
    hold: float | None = newer(Capability.LIMITED_HOLD, default=None)
    size: int = newer(Capability.PAGE_SIZE, default=PAGE_BYTES)


class ReadSession(SessionCall):
    kind = "session.read"

    offset: int
    wait: float
    hold: float | None = newer(Capability.LIMITED_HOLD, default=None)
    size: int = newer(Capability.PAGE_SIZE, default=PAGE_BYTES)


class RecallSession(SessionCall):
    kind = "session.recall"

    offset: int
    fingerprint: str | None
    size: int = PAGE_BYTES


class PeekSession(Call):
    """Anyone's, of any boot, and it is no activity. The command's text and its output's end follow the reply.

    The text has one byte over `TEXT_BYTES` if there was more.
    """

    kind = "session.peek"

    id: str


class SendInput(SessionCall):
    """A block with the input follows."""

    kind = "session.input"

    input_id: str
    eof: bool
    signal: str | None
    cols: int | None
    rows: int | None
    wait: float = 0


class CancelSession(SessionCall):
    kind = "session.cancel"


class ListSessions(Call):
    kind = "session.list"

    # None for everyone's.
    owner: str | None
    # Also those of earlier boots.
    earlier: bool = newer(Capability.KEPT_RECORDS, default=False)
