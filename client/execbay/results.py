from dataclasses import dataclass

from execbay.errors import UsageError


@dataclass(frozen=True)
class Result:
    """A command that has exited."""

    id: str
    exit_code: int
    output_bytes: bytes
    # Empty unless the command ran with `split`.
    stdout_bytes: bytes
    stderr_bytes: bytes
    timed_out: bool
    cancelled: bool
    # Some output was discarded: by the workspace before it was read, or here to stay within `max_output`.
    truncated: bool
    # Why part of the command was killed, such as `out_of_memory`.
    error: str | None
    message: str | None
    is_split: bool
    # What else the caller should know, such as that a background process was ended.
    notice: str | None = None

    @property
    def output(self) -> str:
        return self.output_bytes.decode(errors="replace")

    @property
    def stdout(self) -> str:
        return self._share(self.stdout_bytes)

    @property
    def stderr(self) -> str:
        return self._share(self.stderr_bytes)

    def _share(self, data: bytes) -> str:
        if not self.is_split:
            raise UsageError("Both outputs are in `output`. Pass split=True to have them apart.")
        return data.decode(errors="replace")


@dataclass(frozen=True)
class Chunk:
    """A piece of output. It may end inside a character."""

    data: bytes
    # With `split`, its shares.
    stdout: bytes
    stderr: bytes
    # Output before it was discarded unread.
    follows_gap: bool
