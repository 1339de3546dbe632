from datetime import datetime
from ipaddress import ip_network
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from execbay_api.core.fields import Lowered, NoNul, ReplyBody, RequestBody, Time
from execbay_crds.access import REASON_CHARACTERS, AccessRequest, Capability
from execbay_crds.duration import length
from execbay_crds.egress import flaw_of
from execbay_crds.vault import VaultRef


def _as_entry(typed: str) -> str:
    if flaw := flaw_of(host := typed.strip()):
        raise ValueError(flaw)
    # The owner must see that 192.0.2.7/0 is every address.
    return str(ip_network(host, strict=False)) if "/" in host else host.lower().removesuffix(".")


class Ask(RequestBody):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"capability": "executor.start", "reason": "To run the tests"}]}
    )

    capability: Capability
    reason: Annotated[str, Field(max_length=REASON_CHARACTERS), NoNul] = ""
    """Shown to the owner."""
    ref: VaultRef | None = None
    """For `secrets.use`, the one secret."""
    host: Annotated[str, Field(max_length=255), AfterValidator(_as_entry)] | None = None
    """For `egress.allow`, one host name, wildcard (*.python.org), address or range."""
    duration: Annotated[int, Field(ge=1, le=86400)] = 3600
    """Seconds for which a grant should last. The owner may choose otherwise."""

    @model_validator(mode="after")
    def _subject_fits(self) -> Self:
        if (self.ref is not None) != (self.capability == "secrets.use"):
            raise ValueError("send ref, such as vault://service/key, with secrets.use and only with that")
        if (self.host is not None) != (self.capability == "egress.allow"):
            raise ValueError("send host, such as pypi.org, with egress.allow and only with that")
        return self


class Asked(ReplyBody):
    id: str
    capability: Capability
    ref: str | None
    host: str | None
    reason: str
    duration: int
    """Seconds for which a grant lasts, or would."""
    status: Annotated[Literal["pending", "approved", "denied", "expired"], Lowered]
    """A grant is `approved` for as long as it lasts; one that was revoked is `denied`."""
    created_at: Time | None
    decided_at: Time | None
    expires_at: Time
    """When a pending request lapses, or a grant ends."""

    @classmethod
    def of(cls, request: AccessRequest, now: datetime) -> Self:
        spec = request.spec
        return cls(
            id=request.metadata.name,
            capability=spec.capability,
            ref=spec.ref,
            host=request.host,
            reason=spec.reason,
            duration=int(length(spec.duration).total_seconds()),
            status=request.state(now),
            created_at=request.metadata.creation_timestamp,
            decided_at=spec.decided_at,
            expires_at=request.ends_at,
        )


class AlreadyRunning(ReplyBody):
    status: Literal["already_running"] = "already_running"
    error: Literal["already_running"] = "already_running"
    message: str = "The executor is on, so no request was made."


class AlreadyOpen(ReplyBody):
    status: Literal["already_open"] = "already_open"
    host: str
    message: str
    """What opens the host. No request was made."""
    expires_at: Time | None = None
    """When the grant that opens it ends; null if it needs none."""


class AskedList(ReplyBody):
    access_requests: list[Asked]
    """Yours, the newest first."""
