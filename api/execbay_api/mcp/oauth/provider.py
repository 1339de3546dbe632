"""What the SDK's handlers ask for, answered by the feature."""

import base64
import contextlib
from collections.abc import Mapping
from urllib.parse import unquote

from fastapi import Request
from mcp.server.auth.middleware.client_auth import AuthenticationError, ClientAuthenticator
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyUrl

from execbay_api.auth.client_tokens import ACCESS_LIFETIME, Prefix, Token
from execbay_api.features.oauth.clients import Client, has_document
from execbay_api.features.oauth.errors import OAuthError
from execbay_api.features.oauth.exchange import Exchange, Held, Issued


class Provider(ClientAuthenticator):
    """One for each request, since the handlers pass on neither its `resource` nor the token's record."""

    def __init__(self, exchange: Exchange, form: Mapping[str, str]) -> None:
        self._exchange = exchange
        self._form = form
        self._client_id = ""
        self._held: dict[str, Held] = {}

    async def authenticate_request(self, request: Request) -> OAuthClientInformationFull:
        """The SDK's own check needs the client's secret in the clear, and we have only its hash."""
        client_id, secret = self._form.get("client_id", ""), self._form.get("client_secret", "")
        scheme, _, credential = request.headers.get("authorization", "").partition(" ")
        with contextlib.suppress(ValueError, OAuthError):
            if scheme.lower() == "basic":
                client_id, secret = map(unquote, base64.b64decode(credential).decode().split(":", 1))
            # A client with a document has no secret, and its consent holds all else that is needed here.
            if has_document(client_id) or Client.registered(client_id).is_proven_by(secret):
                self._client_id = client_id
                return OAuthClientInformationFull(client_id=client_id)
        raise AuthenticationError("The client_id is unknown, or the client_secret is wrong.")

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        uris = map(str, client_info.redirect_uris or [])
        client = Client.register(client_info.client_name or "", uris, client_info.client_secret)
        client_info.client_id, client_info.client_name = client.id, client.name
        client_info.redirect_uris = [
            each for each in client_info.redirect_uris or [] if AnyUrl(str(each)) in client.redirect_uris
        ]

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, text: str
    ) -> AuthorizationCode | None:
        if (held := await self._load(text, "xc")) is None:
            return None
        spec = held.record.spec
        return AuthorizationCode(
            code=text,
            scopes=list(spec.permissions),
            expires_at=spec.expires_at.timestamp(),
            client_id=client.client_id,
            code_challenge=spec.code.challenge,
            redirect_uri=AnyUrl(spec.client.redirect_uri),
            # OAuth 2.1 lets a client leave it out here, since PKCE does its work.
            redirect_uri_provided_explicitly="redirect_uri" in self._form,
        )

    async def exchange_authorization_code(self, _: object, code: AuthorizationCode) -> OAuthToken:
        return _reply(await self._exchange.redeem(self._held[code.code], self._form.get("resource")))

    async def load_refresh_token(self, client: OAuthClientInformationFull, text: str) -> RefreshToken | None:
        # Clients repeat the scopes that they first asked for. They get what the owner gave, and are told so.
        scopes = self._form.get("scope", "").split()
        held = await self._load(text, "xr")
        return RefreshToken(token=text, client_id=client.client_id, scopes=scopes) if held else None

    async def exchange_refresh_token(self, _: object, token: RefreshToken, scopes: object) -> OAuthToken:
        return _reply(await self._exchange.refresh(self._held[token.token], self._form.get("resource")))

    async def load_access_token(self, text: str) -> AccessToken | None:
        held = await self._load(text, "xo")
        return AccessToken(token=text, client_id=self._client_id, scopes=[]) if held else None

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        await self._exchange.revoke(self._held[token.token])

    async def _load(self, text: str, prefix: Prefix) -> Held | None:
        if held := await self._exchange.find(self._client_id, Token.parse(text, prefix)):
            self._held[text] = held
        return held


def _reply(issued: Issued) -> OAuthToken:
    return OAuthToken(
        access_token=issued.access.text,
        expires_in=int(ACCESS_LIFETIME.total_seconds()),
        scope=" ".join(issued.permissions),
        refresh_token=issued.refresh.text,
    )
