"""The calls of the `shell` container that concern neither commands nor files."""

from execbay_executor.protocol.capabilities import Capability
from execbay_executor.protocol.requests import Call, Fields, newer, omissible


class SystemSettings(Fields):
    # The exact image that the container runs.
    image: str
    # Whether changes are saved. What was saved or restored earlier is applied either way.
    keep: bool
    # Of the container's own disk, which must hold the changes when they are unpacked.
    max_bytes: int
    # Discards what was saved, if nothing has run yet. `DescribeSystem` then answers with this value.
    reset: str | None = omissible(default=None)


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
    system: SystemSettings | None = newer(Capability.SNAPSHOTS, default=None)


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
