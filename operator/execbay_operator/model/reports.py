"""What a pod's two supervisors answered."""

from enum import StrEnum
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BaseModel, Field

SANDBOX_CONDITION = "SandboxReady"

_Text = Annotated[str, AfterValidator(lambda text: text[:1000])]


class Isolation(StrEnum):
    """What the probe showed, as the reason of the condition NetworkIsolated."""

    ISOLATED = "Isolated"
    NOT_ENFORCED = "NotEnforced"
    SECOND_INTERFACE = "SecondInterface"
    NOT_PROBED = "NotProbed"


class SandboxReport(NamedTuple):
    reason: str
    message: str
    # Equal to the status's `sandboxConfigured` for as long as there is nothing new to send.
    configured: str | None = None


class SystemReport(BaseModel):
    """What the volume holds of the system."""

    # False for a supervisor that is too old to keep one.
    is_known: bool = True
    image: _Text | None = None
    saved_at: Annotated[float, Field(ge=0, lt=2**33)] | None = None
    bytes: Annotated[int, Field(ge=0, lt=2**53)] = 0
    failure: _Text | None = None
    # The reset that it has carried out.
    reset: _Text | None = None


class Report(BaseModel):
    """The agent is root beside the supervisor, so its text is cut to size."""

    ready: bool = False
    failure: _Text | None = None
    # Whether `setup` still waits for the saved system, which any `failure` is then about.
    awaits_system: bool = False
    setup_outdated: bool = False
    # Whether there is a CA bundle, and the supervisor is too old to take one.
    lacks_certificates: bool = False
    unreachable: str | None = None
    isolation: Isolation = Isolation.NOT_PROBED
    # Whether the settings were held back for want of isolation.
    withheld: bool = False
    # Equal to the status's `configured` for as long as there is nothing new to send.
    configured: str | None = None
