"""Trades a code or a refresh token for new tokens. Each works once, whichever replicas see it."""

import math
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from execbay_api.auth.attempts import Attempts
from execbay_api.auth.client_tokens import ClientTokens, Token, client_principal, issued_at
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.oauth.addresses import Addresses
from execbay_api.features.oauth.errors import OAuthError
from execbay_crds import keys, signing
from execbay_crds.connected_client import ConnectedClient, OAuthTokens, Scope
from execbay_crds.meta import rfc3339
from execbay_kube import kinds, logs
from execbay_kube.cluster import Cluster
from execbay_kube.swap import compare_and_swap

REFRESH_LIFETIME = timedelta(days=30)


class Held(NamedTuple):
    """A token that its client was once given, and that may have been used since."""

    token: Token
    record: ConnectedClient


class Issued(NamedTuple):
    access: Token
    refresh: Token
    permissions: list[Scope]


class Exchange:
    def __init__(
        self,
        cluster: Cluster,
        view: WorkspaceView,
        writes: Writes,
        tokens: ClientTokens,
        addresses: Addresses,
    ) -> None:
        self._cluster = cluster
        self._view, self._clients = view, view.clients
        self._writes = writes
        self._tokens = tokens
        self._addresses = addresses
        self._refreshes = Attempts(burst=20, interval=6)

    async def find(self, client_id: str, token: Token | None) -> Held | None:
        record = token and await self._tokens.find(token, lambda each: _has_issued(each, token))
        if token and record and signing.same(record.spec.client.id_sha256, keys.digest(client_id)):
            return Held(token, record)
        return None

    async def redeem(self, code: Held, resource: str | None) -> Issued:
        """For a code whose PKCE verifier has been checked."""
        refresh = code.token.sibling("xr")
        return await self._issue(code, resource, refresh, lambda tokens: tokens is None)

    async def refresh(self, held: Held, resource: str | None) -> Issued:
        def is_unused(tokens: OAuthTokens | None) -> bool:
            return tokens is not None and signing.same(tokens.refresh_sha256, held.token.digest)

        # Each refresh is a write. A used token is let through, or a busy thief could keep it from being seen.
        wait = math.ceil(self._refreshes.wait(held.record.identity, now := time.monotonic()))
        if wait and is_unused(held.record.spec.tokens):
            message = f"This client refreshes too often. Try again in {wait} seconds."
            raise ApiError(Code.RATE_LIMITED, message, {"Retry-After": str(wait)})
        self._refreshes.charge(held.record.identity, now)
        return await self._issue(held, resource, held.token.successor(), is_unused)

    async def revoke(self, held: Held, result: str = "ok") -> None:
        """Ends all of the client's tokens."""
        await self._writes.delete(held.token.home, self._clients, held.record.metadata)
        _audit(held, "client.revoke", result)

    async def _issue(
        self,
        held: Held,
        resource: str | None,
        refresh: Token,
        is_unused: Callable[[OAuthTokens | None], bool],
    ) -> Issued:
        self._require_usable(held, resource)
        access, metadata = held.token.sibling("xo"), held.record.metadata

        async def read() -> ConnectedClient:
            """From Kubernetes itself: to a cache that lags, the newest token looks like a used one."""
            found = await self._cluster.get(kinds.CLIENT, metadata.namespace, metadata.name)
            if found is None or found["metadata"]["uid"] != metadata.uid:
                raise OAuthError("invalid_grant", "The client was disconnected.")
            return ConnectedClient.model_validate(found)

        async def swap(record: ConnectedClient) -> None:
            if not is_unused(earlier := record.spec.tokens):
                # One of the two who had it is a thief, and nothing tells which.
                await self.revoke(held, "reused")
                raise OAuthError("invalid_grant", "That was used before, so the client is now disconnected.")
            now = datetime.now(UTC).replace(microsecond=0)
            tokens = OAuthTokens(
                family_sha256=refresh.family_digest,
                refresh_sha256=refresh.digest,
                access_sha256=access.digest,
                issued_at=now,
                earlier_access_sha256=earlier.access_sha256 if earlier else None,
                earlier_issued_at=earlier.issued_at if earlier else None,
            )
            spec = {"tokens": tokens.manifest(), "expiresAt": rfc3339(now + REFRESH_LIFETIME)}
            written = await self._cluster.patch(kinds.CLIENT, record.metadata, {"spec": spec})
            await self._writes.await_write(held.token.home, self._clients, written)

        await compare_and_swap(await read(), swap, read)
        _audit(held, "client.token", "ok")
        return Issued(access, refresh, held.record.spec.permissions)

    def _require_usable(self, held: Held, resource: str | None) -> None:
        try:
            client_principal(self._view, held.token.home, held.record.identity)
        except ApiError as error:
            if error.code != Code.UNAUTHORIZED:
                raise
            raise OAuthError("invalid_grant", error.message) from None
        consented = held.record.spec.resource
        allowed = [consented] if consented else map(self._addresses.resource, (None, held.token.home))
        if resource and self._addresses.canonical(resource) not in allowed:
            raise OAuthError("invalid_target", "The owner's consent is for another resource.")


def _has_issued(record: ConnectedClient, token: Token) -> bool:
    if token.prefix == "xc":
        return signing.same(record.spec.code.sha256, token.digest)
    if token.prefix == "xo":
        return issued_at(record, token) is not None
    tokens = record.spec.tokens
    return tokens is not None and signing.same(tokens.family_sha256, token.family_digest)


def _audit(held: Held, action: str, result: str) -> None:
    record, place = held.record, "/".join(held.token.home)
    logs.audit(action, record.holder, place, result, id=record.metadata.name, client=record.spec.client.name)
