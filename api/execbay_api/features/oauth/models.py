from datetime import datetime
from typing import Self
from urllib.parse import urlsplit

from pydantic import BaseModel

from execbay_crds.connected_client import ConnectedClient, Scope


class Connection(BaseModel):
    """A connected client, as its owner sees it."""

    id: str
    workspace: str
    # A stranger's text.
    client_name: str
    redirect_host: str
    permissions: list[Scope]
    consented_by: str
    connected_at: datetime
    refreshed_at: datetime
    expires_at: datetime

    @classmethod
    def of(cls, record: ConnectedClient) -> Self:
        spec = record.spec
        connected_at = record.metadata.creation_timestamp or spec.expires_at
        return cls(
            id=record.metadata.name,
            workspace=spec.workspace,
            client_name=spec.client.name,
            redirect_host=urlsplit(spec.client.redirect_uri).hostname or "",
            permissions=spec.permissions,
            consented_by=spec.consented_by.name,
            connected_at=connected_at,
            refreshed_at=spec.tokens.issued_at if spec.tokens else connected_at,
            expires_at=spec.expires_at,
        )
