"""From the OAuth token of a connected MCP client to its Principal."""

import re
import secrets
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, Self

from execbay_api.auth.principal import Principal, only_in, unauthorized
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds import keys, signing
from execbay_crds.connected_client import ConnectedClient

# An access token, a refresh token and an authorization code.
Prefix = Literal["xo", "xr", "xc"]

ACCESS_LIFETIME = timedelta(hours=1)

_LABEL = "([a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?)"
_TOKEN = re.compile(rf"(x[orc])_{_LABEL}_{_LABEL}_([0-9a-f]{{10}})_([0-9a-f]{{64}})")
_ENDED = "The client's access has ended: it was revoked or has expired, or who gave it is no longer an owner."


class Token(NamedTuple):
    """It names its ConnectedClient, and is checked against that one alone."""

    prefix: str
    home: WorkspaceRef
    number: str
    secret: str

    @classmethod
    def parse(cls, text: str, prefix: Prefix) -> Self | None:
        match = _TOKEN.fullmatch(text)
        if match is None or match[1] != prefix:
            return None
        return cls(prefix, WorkspaceRef(match[2], match[3]), match[4], match[5])

    @classmethod
    def new_code(cls, home: WorkspaceRef) -> Self:
        return cls("xc", home, secrets.token_hex(5), secrets.token_hex(32))

    def sibling(self, prefix: Prefix) -> Self:
        """A new token of the same client."""
        return self._replace(prefix=prefix, secret=secrets.token_hex(32))

    def successor(self) -> Self:
        """A new refresh token of the same family."""
        return self._replace(secret=self.secret[:32] + secrets.token_hex(16))

    @property
    def text(self) -> str:
        return "_".join([self.prefix, *self.home, self.number, self.secret])

    @property
    def record_name(self) -> str:
        return f"{self.home.name}-{self.number}"

    @property
    def digest(self) -> str:
        return keys.digest(self.text)

    @property
    def family_digest(self) -> str:
        return keys.digest(self.secret[:32])

    def __repr__(self) -> str:
        return f"Token({self.prefix}, {self.record_name})"


class ClientTokens:
    def __init__(self, view: WorkspaceView, reads: LiveReads) -> None:
        self._view = view
        self._reads = reads

    async def authenticate(self, token: Token, resource: str) -> Principal:
        """`resource` is the MCP endpoint at which it is shown."""
        record = await self.find(token, lambda each: issued_at(each, token) is not None)
        if record is None or (issued := issued_at(record, token)) is None:
            raise unauthorized("This access token is unknown: it was revoked or replaced.")
        if issued + ACCESS_LIFETIME <= datetime.now(UTC):
            raise unauthorized("This access token has expired. Refresh it.")
        if record.spec.resource not in (None, resource):
            raise unauthorized(f"This access token is for {record.spec.resource}.")
        return client_principal(self._view, token.home, record.identity)

    async def find(self, token: Token, fits: Callable[[ConnectedClient], bool]) -> ConnectedClient | None:
        """Another replica may have only just issued the token."""

        def cached() -> ConnectedClient | None:
            record = self._view.clients.get(token.home.namespace, token.record_name)
            return record if record and fits(record) else None

        if cached() is None:
            await self._reads.confirm_miss(token.home, self._view.clients, name=token.record_name)
        return cached()


def client_principal(view: WorkspaceView, home: WorkspaceRef, identity: str) -> Principal:
    """It belongs to the consent and not to one token, so a call under way outlasts a refresh."""
    workspace = view.workspace(home)
    record = workspace and view.credentials(workspace).client(identity, datetime.now(UTC))
    if not (workspace and record):
        raise unauthorized(_ENDED)
    reach = only_in(workspace, record.permissions_in(workspace))
    return Principal(record.holder, identity, home, reach, lambda: client_principal(view, home, identity))


def issued_at(record: ConnectedClient, access_token: Token) -> datetime | None:
    """None for one that is not the client's."""
    if (tokens := record.spec.tokens) is None:
        return None
    if signing.same(tokens.access_sha256, digest := access_token.digest):
        return tokens.issued_at
    return tokens.earlier_issued_at if signing.same(tokens.earlier_access_sha256 or "", digest) else None
