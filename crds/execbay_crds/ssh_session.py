import hashlib
from typing import Annotated, ClassVar

from pydantic import AwareDatetime, Field

from execbay_crds.keys import Issuer
from execbay_crds.meta import Column, Label, Model, Resource


class SSHSessionSpec(Model):
    workspace: Label
    """A Workspace in the same namespace."""
    public_key: Annotated[str, Field(max_length=4096, pattern=r"^[!-~]+ AAAA[A-Za-z0-9+/]+={0,2}$")]
    """Its type and its Base64, with no comment."""
    issuer: Issuer
    """The credential that registered the key. A login has its permissions, and ends with it."""
    expires_at: AwareDatetime
    """When the key stops working, and its connections are closed."""


class SSHSession(Resource):
    """A public key that may log in to a workspace's jail. The API makes it; deleting it revokes the key."""

    plural: ClassVar = "sshsessions"
    short_names: ClassVar = ["ss"]
    subresources: ClassVar = {}
    columns: ClassVar = [
        Column("Workspace", ".spec.workspace"),
        Column("Issuer", ".spec.issuer.name"),
        Column("Expires", ".spec.expiresAt"),
    ]

    spec: SSHSessionSpec
    """Who may log in, and until when."""


def name_for(workspace: str, public_key: str) -> str:
    """One key has one session in a workspace, whichever replica is asked."""
    return f"{workspace}-{hashlib.sha256(public_key.encode()).hexdigest()[:20]}"
