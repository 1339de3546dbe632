from datetime import datetime
from typing import Annotated, ClassVar, Literal
from urllib.parse import quote

from pydantic import AwareDatetime, Field

from execbay_crds import signing
from execbay_crds.keys import Issuer
from execbay_crds.meta import Column, Label, Model, Resource, Status, rules

_PATH_RULES = rules(
    ("!self.matches('(^|/)[.][.](/|$)')", "must not contain .."),
    ("!self.startsWith('/') || self.startsWith('/workspace/')", "must be under /workspace"),
    ("!self.matches('(^|/)[.]?$')", "must name a file"),
)


class ShareLinkSpec(Model):
    workspace: Label
    """A Workspace in the same namespace."""
    path: Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]+$", json_schema_extra=_PATH_RULES)]
    """A file, relative to /workspace. The link serves whatever is there at the time."""
    expires_at: AwareDatetime | None = None
    """When the link stops working; by default, never."""
    issuer: Issuer | None = None
    """Set by the API on the links that it makes. The operator deletes those once they are dead."""


class ShareLinkStatus(Status):
    state: Literal["Pending", "Active", "Expired"] | None = None
    """Whether the link works."""
    url: str | None = None
    """Anyone who has it can download the file."""


class ShareLink(Resource):
    """One file of a workspace that anyone with the URL may download."""

    plural: ClassVar = "sharelinks"
    short_names: ClassVar = ["sl"]
    columns: ClassVar = [
        Column("Workspace", ".spec.workspace"),
        Column("Path", ".spec.path"),
        Column("State", ".status.state"),
        Column("Expires", ".spec.expiresAt"),
    ]

    spec: ShareLinkSpec
    """What is shared."""
    status: ShareLinkStatus = ShareLinkStatus()
    """What the operator last saw."""

    @property
    def file_name(self) -> str:
        return self.spec.path.rpartition("/")[2]

    def expired(self, now: datetime) -> bool:
        return self.spec.expires_at is not None and self.spec.expires_at <= now

    def token(self, signing_key: str) -> str:
        # A declared link's name can be used again, and that must not bring a revoked URL back.
        incarnation = "" if self.spec.issuer else self.metadata.uid
        return signing.sign(signing_key, "link", self.metadata.name, self.spec.path, incarnation)

    def url(self, base_url: str, signing_key: str) -> str:
        """It ends in the file's name, which `curl -O` and wget save it under."""
        secret_part = f"{self.metadata.name}/{self.token(signing_key)}"
        return f"{base_url}/v1/links/{secret_part}/{quote(self.file_name)}"
