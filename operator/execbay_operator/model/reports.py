"""What a pod's two supervisors answered."""

from enum import StrEnum
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BaseModel

SANDBOX_CONDITION = "SandboxReady"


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


class Report(BaseModel):
    """The agent is root beside the supervisor, so its text is cut to size."""

    ready: bool = False
    failure: Annotated[str, AfterValidator(lambda text: text[:1000])] | None = None
    setup_outdated: bool = False
    # Whether there is a CA bundle, and the supervisor is too old to take one.
    lacks_certificates: bool = False
    unreachable: str | None = None
    isolation: Isolation = Isolation.NOT_PROBED
    # Whether the settings were held back for want of isolation.
    withheld: bool = False
    # Equal to the status's `configured` for as long as there is nothing new to send.
    configured: str | None = None
