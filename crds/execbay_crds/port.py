from typing import Annotated, ClassVar, Literal

from pydantic import AwareDatetime, Field

from execbay_crds import signing
from execbay_crds.keys import Issuer
from execbay_crds.meta import Column, Label, Model, Resource


class WorkspacePortSpec(Model):
    workspace: Label
    """A Workspace in the same namespace."""
    port: Annotated[int, Field(ge=1, le=65535)]
    """A TCP port on the pod's loopback."""
    access: Literal["Private", "Link"] = "Private"
    """`Private` wants a key or a sign-in. With `Link`, the URL is enough."""
    keep_host: bool = False
    """Whether the application sees the preview's own host name, and not `localhost`."""
    issuer: Issuer
    """The credential that opened the port, which ends with it."""
    expires_at: AwareDatetime
    """When the URL stops working, and its connections are closed."""


class WorkspacePort(Resource):
    """A web server in a workspace, shown at a URL of its own. The API makes it; deleting it ends the URL."""

    plural: ClassVar = "workspaceports"
    short_names: ClassVar = ["wport"]
    subresources: ClassVar = {}
    columns: ClassVar = [
        Column("Workspace", ".spec.workspace"),
        Column("Port", ".spec.port", "integer"),
        Column("Access", ".spec.access"),
        Column("Issuer", ".spec.issuer.name"),
        Column("Expires", ".spec.expiresAt"),
    ]

    spec: WorkspacePortSpec
    """What is shown, to whom, and until when."""

    def token(self, signing_key: str) -> str:
        """The secret part of its URL, which an edit of the port or the access changes."""
        spec = self.spec
        return signing.sign(signing_key, "port", self.metadata.uid, str(spec.port), spec.access)[:26]
