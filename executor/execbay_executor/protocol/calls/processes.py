"""The calls for live processes, whose output is pushed to whoever follows them.

A call that follows is answered with the process's summary. Then come events, each a mark and a block: a piece
of output, whose block starts with its offset, or the summary once more, which is the last.
"""

from execbay_executor.protocol.calls.launch import Launch
from execbay_executor.protocol.limits import KIB
from execbay_executor.protocol.requests import Call

STDOUT, STDERR, ENDING = b"O", b"E", b"X"
OFFSET_BYTES = 8
PIECE_BYTES = 64 * KIB
FOLLOWER_WINDOW_BYTES = 512 * KIB

TERMINALS = 16
FOLLOWERS = 64
DETAILS_CHARACTERS = 16 * KIB


class LiveLaunch(Launch):
    # Without a `user`, this one runs it if the image has it, and else root does.
    preferred_user: str | None = None
    # A relative `cwd` is under the user's home.
    from_home: bool = False
    # `argv` starts with a shell, and the image's own stands in if that one is missing.
    any_shell: bool = False
    # A shell for a person. At its prompt it is no activity, and it is counted apart from commands.
    is_terminal: bool = False

    @property
    def attended(self) -> bool:
        return self.is_terminal


class StartProcess(Call):
    """Starts it, unless `id` exists, and follows it from its first byte."""

    kind = "process.start"

    id: str
    owner: str
    launch: LiveLaunch
    timeout: float | None
    has_input: bool
    title: str
    # Kept for lists, and never looked into.
    details: str
    # Seconds for which the answer is put off while it runs, so that a short one costs one write.
    linger: float


class ProcessCall(Call):
    owner: str
    # One of the two names it.
    id: str | None = None
    pid: int | None = None


class FollowProcess(ProcessCall):
    kind = "process.follow"

    # None for what comes from now on.
    offset: int | None


class SteerProcess(ProcessCall):
    """A block with input follows. Carried out in this order: the size, the input, `eof`, the signal."""

    kind = "process.steer"

    input_id: str
    eof: bool = False
    signal: str | None = None
    cols: int | None = None
    rows: int | None = None
    # Seconds to wait for room for the input.
    wait: float = 0


class ListProcesses(Call):
    """Those that run."""

    kind = "process.list"

    # None for everyone's.
    owner: str | None
