import re
from datetime import datetime
from typing import Annotated, ClassVar, Literal, get_args

from pydantic import AwareDatetime, Field

from execbay_crds.keys import Issuer
from execbay_crds.meta import Column, Label, Model, Resource
from execbay_crds.workspace import Workspace

# The jail and the servers are missing on purpose: a client asks for those with an access request.
Scope = Literal["exec", "files", "links", "snapshots", "ports"]

HOLDER_PREFIX = "client:"
NAME_CHARACTERS = 100
URI_CHARACTERS = 512

_Digest = Annotated[str, Field(max_length=64)]
_URI = Annotated[str, Field(max_length=URI_CHARACTERS)]


class OAuthClient(Model):
    name: Annotated[str, Field(max_length=NAME_CHARACTERS)]
    """What the client calls itself. Nobody has checked it."""
    id_sha256: _Digest
    """The hash of its client ID."""
    redirect_uri: Annotated[_URI, Field(alias="redirectURI")]
    """Where the owner's browser took the code."""


class OAuthCode(Model):
    sha256: _Digest
    """The hash of the authorization code."""
    challenge: _Digest
    """The PKCE challenge that it answers."""


class OAuthTokens(Model):
    family_sha256: _Digest
    """The hash of the part that all of this client's refresh tokens share, by which a used one is known."""
    refresh_sha256: _Digest
    """The hash of the one refresh token that works."""
    access_sha256: _Digest
    """The hash of the newest access token."""
    issued_at: AwareDatetime
    """When those two were made."""
    earlier_access_sha256: _Digest | None = None
    """The hash of the access token before it, which calls on their way may still carry."""
    earlier_issued_at: AwareDatetime | None = None
    """When that one was made."""


class ConnectedClientSpec(Model):
    workspace: Label
    """A Workspace in the same namespace."""
    client: OAuthClient
    """Who was let in."""
    consented_by: Issuer
    """The owner who let it in. The client's access ends with theirs."""
    permissions: Annotated[list[Scope], Field(max_length=16)]
    """What the owner allowed."""
    resource: _URI | None = None
    """The MCP endpoint that the tokens are for. Without it, both that lead to the workspace."""
    code: OAuthCode
    """The code that is traded for the first tokens."""
    tokens: OAuthTokens | None = None
    """Set once the code has been used."""
    expires_at: AwareDatetime
    """When the code or the refresh token stops working. Each refresh moves it."""


class ConnectedClient(Resource):
    """An MCP client that an owner has let into a workspace. The API makes it; deleting it ends its tokens."""

    plural: ClassVar = "connectedclients"
    short_names: ClassVar = ["cclient"]
    subresources: ClassVar = {}
    columns: ClassVar = [
        Column("Workspace", ".spec.workspace"),
        Column("Client", ".spec.client.name"),
        Column("Consented by", ".spec.consentedBy.name"),
        Column("Expires", ".spec.expiresAt"),
    ]

    spec: ConnectedClientSpec
    """Who may do what, and the hashes of its tokens."""

    @property
    def identity(self) -> str:
        """The same across refreshes, so that the client keeps its commands and its grants."""
        return self.metadata.uid.replace("-", "")

    @property
    def holder(self) -> str:
        """For the audit trail and the inbox. Of a stranger's name, only letters and digits get there."""
        words = "-".join(re.findall("[a-z0-9]+", self.spec.client.name.lower()))[:32].strip("-")
        number = self.metadata.name.rpartition("-")[2]
        return f"{HOLDER_PREFIX}{words or 'unnamed'}-{number} for {self.spec.consented_by.name}"[:160]

    def is_of(self, workspace: Workspace, now: datetime) -> bool:
        """Whether it still stands, and for this very workspace and not an earlier one of its name."""
        is_over = self.metadata.deletion_timestamp is not None or self.spec.expires_at <= now
        return not is_over and self.metadata.controller_uid == workspace.metadata.uid

    def permissions_in(self, workspace: Workspace) -> list[Scope]:
        return [each for each in grantable(workspace) if each in self.spec.permissions]


def grantable(workspace: Workspace) -> list[Scope]:
    """No more than some key has, so that a consent stays within what the spec or its template allows."""
    if not workspace.spec.keys:
        return ["exec", "files", "links"]
    return [each for each in get_args(Scope) if any(each in key.permissions for key in workspace.spec.keys)]
