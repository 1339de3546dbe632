"""The calls of the `shell` container that concern neither commands nor files."""

from execbay_executor.protocol.capabilities import Capability
from execbay_executor.protocol.requests import Call, newer, omissible


class ConfigureShell(Call):
    kind = "configure"

    env: dict[str, str]
    setup: str
    max_processes: int
    # How long the reply may wait for `setup`.
    wait: float
    proxy: str | None = omissible(default=None)
    proxy_command: list[str] | None = omissible(default=None)
    # Authorities to trust beside the image's, each in PEM form.
    certificates: list[str] | None = newer(Capability.CERTIFICATES, default=None)


class ProbeNetwork(Call):
    kind = "network.probe"

    addresses: list[str]
    port: int


class SwapNote(Call):
    """Without a value it only reads."""

    kind = "note.swap"

    name: str
    version: int | None = omissible(default=None)
    value: object = omissible(default=None)
