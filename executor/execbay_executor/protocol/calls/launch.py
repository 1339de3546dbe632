"""How a command is to be started."""

from dataclasses import field

from execbay_executor.protocol.requests import Fields

WORKSPACE = "/workspace"


class Launch(Fields):
    """With neither `command` nor `argv`, it is an interactive shell."""

    command: str | None = None
    argv: list[str] | None = None
    cwd: str = WORKSPACE
    env: dict[str, str] = field(default_factory=dict)
    user: str | None = None
    tty: bool = False
    cols: int = 80
    rows: int = 24
    split: bool = False

    @property
    def interactive(self) -> bool:
        return self.command is None and not self.argv

    @property
    def attended(self) -> bool:
        """A shell whose caller names a terminal, as `execbay shell` does, has a person at it."""
        return self.interactive and self.env.get("TERM", "dumb") != "dumb"
