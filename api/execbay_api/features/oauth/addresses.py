"""The URLs by which OAuth knows this installation. None comes from a request's Host header."""

import re

from pydantic import AnyUrl, ValidationError

from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.features.oauth.errors import OAuthError
from execbay_crds.workspace import base_url

CONSENT_PATH = "/console/connect"
RESOURCE_METADATA_PATH = "/.well-known/oauth-protected-resource"

_ENDPOINT = re.compile(r"(?:/w/([a-z0-9][-a-z0-9]{0,62})/([a-z0-9][-a-z0-9]{0,62}))?(?:/mcp)?/?")


class Addresses:
    def __init__(self, public_url: str) -> None:
        self.issuer = str(AnyUrl(public_url)).rstrip("/")

    def resource(self, workspace_ref: WorkspaceRef | None) -> str:
        """A workspace's MCP endpoint, or the one at publicURL."""
        return f"{base_url(self.issuer, *workspace_ref) if workspace_ref else self.issuer}/mcp"

    def resource_metadata(self, workspace_ref: WorkspaceRef | None) -> str:
        return self.issuer + RESOURCE_METADATA_PATH + self.resource(workspace_ref).removeprefix(self.issuer)

    def workspace_of(self, resource: str) -> WorkspaceRef | None:
        """Raises for a resource that is not ours."""
        try:
            url = str(AnyUrl(resource))
        except ValidationError:
            url = ""
        match = url.startswith(self.issuer) and _ENDPOINT.fullmatch(url.removeprefix(self.issuer))
        if not match:
            message = f"The resource must be {self.resource(None)}, or the same under a workspace's base URL."
            raise OAuthError("invalid_target", message)
        return WorkspaceRef(match[1], match[2]) if match[1] else None

    def canonical(self, resource: str) -> str:
        return self.resource(self.workspace_of(resource))
