"""The calls of the `sandbox` container."""

from dataclasses import field

from execbay_executor.protocol.capabilities import Capability
from execbay_executor.protocol.requests import Call, Fields, newer, omissible


class ConfigureSandbox(Call):
    kind = "configure"

    # Whether to make a trial jail.
    jails: bool
    max_processes: int
    # Address ranges, and what to say of a `{host}` that lies in one.
    closed: list[str]
    refusal: str
    proxy: str | None = omissible(default=None)
    proxy_command: list[str] | None = omissible(default=None)
    # Authorities to trust beside the image's, each in PEM form.
    certificates: list[str] | None = newer(Capability.CERTIFICATES, default=None)


class TakeTurn(Call):
    kind = "job.turn"


class OpenConnection(Call):
    kind = "tcp.open"

    host: str
    port: int


class Layout(Fields):
    argv: list[str]
    network: bool = True
    work: bool = True
    # Values and contents are in hexadecimal, since a secret need not be text.
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    # Without any it gets /dev/null: given an empty pipe, a program such as rg would search that.
    has_input: bool = newer(Capability.JAIL_WITHOUT_INPUT, default=True)


class Terminal(Fields):
    cols: int
    rows: int


class Shown(Fields):
    """What the workspace's owner sees of a jail that has no record elsewhere."""

    # The identity of the credential that started it.
    owner: str
    text: str
    has_output: bool


class RunJail(Call):
    kind = "jail.run"

    id: str
    layout: Layout
    timeout: float | None
    terminal: Terminal | None
    split: bool
    # Whether it gets the socket that `ServeAgent` has made for this id.
    agent: bool
    most_output: int | None
    shown: Shown | None = newer(Capability.SHOWN_JAILS, default=None)


class ListJails(Call):
    """Those that are shown."""

    kind = "jail.list"


class PeekJail(Call):
    """The same two blocks follow the reply as for a session."""

    kind = "jail.peek"

    id: str


class SteerJail(Call):
    """Either a signal or a terminal's size."""

    kind = "jail.steer"

    id: str
    signal: str | None = omissible(default=None)
    cols: int | None = omissible(default=None)
    rows: int | None = omissible(default=None)


class ServeAgent(Call):
    kind = "jail.agent"

    id: str


class DescribeSandbox(Call):
    kind = "jail.describe"
