from typing import Annotated, ClassVar

from pydantic import AwareDatetime, Field

from execbay_crds.meta import Column, Label, Model, Resource

GROUPS = 100
GROUP_CHARACTERS = 256


class Claims(Model):
    issuer: Annotated[str, Field(max_length=2048)]
    """The identity provider. The session ends when the chart names another."""
    email: Annotated[str, Field(max_length=254)] | None = None
    """Only an address that the provider has verified."""
    groups: Annotated[list[Annotated[str, Field(max_length=GROUP_CHARACTERS)]], Field(max_length=GROUPS)] = []
    """The person's groups when they signed in."""


class ProvenPassword(Model):
    namespace: Label
    """Where the account or the workspace is."""
    account: Label | None = None
    """The Account whose password was given."""
    workspace: Label | None = None
    """The Workspace whose password was given."""
    identity: Annotated[str, Field(max_length=64)]
    """Changes when the password does, which ends the session."""


class ConsoleSessionSpec(Model):
    who: Annotated[str, Field(max_length=160)]
    """The name in the audit trail, such as `user:lead@example.com`."""
    claims: Claims | None = None
    """What the identity provider said of the person."""
    password: ProvenPassword | None = None
    """The password that opened the session instead."""
    client: Annotated[str, Field(max_length=64)] = ""
    """The address that signed in."""
    browser: Annotated[str, Field(max_length=256)] = ""
    """The browser's User-Agent."""
    expires_at: AwareDatetime
    """When the session ends."""
    signed_out: bool = False
    """Marks a cookie from a release that recorded no sessions as dead, until it would have expired."""


class ConsoleSession(Resource):
    """A signed-in browser. The API makes it in the release's namespace; deleting it ends the session."""

    plural: ClassVar = "consolesessions"
    short_names: ClassVar = ["csess"]
    subresources: ClassVar = {}
    columns: ClassVar = [
        Column("Who", ".spec.who"),
        Column("Workspace", ".spec.password.workspace"),
        Column("Client", ".spec.client"),
        Column("Expires", ".spec.expiresAt"),
    ]

    spec: ConsoleSessionSpec
    """Who signed in, and until when."""
