"""Asks the company's identity provider who someone is: OpenID Connect's code flow with PKCE, by Authlib."""

import asyncio
import base64
import contextlib
import logging
import ssl
import time
from collections.abc import AsyncIterator, Mapping
from typing import Any, Self
from urllib.parse import urlsplit

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration
from authlib.integrations.base_client.async_app import AsyncOAuth2Mixin
from authlib.integrations.base_client.async_openid import AsyncOpenIDMixin
from authlib.integrations.base_client.errors import InvalidIDTokenError, InvalidUserInfoError
from authlib.integrations.httpx_client import AsyncOAuth2Client
from joserfc.errors import JoseError
from pydantic import BaseModel

from execbay_api.auth.attempts import Attempts
from execbay_api.auth.identified import Identified
from execbay_api.auth.principal import unauthorized
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.settings import Settings
from execbay_crds import signing, upstream
from execbay_kube import certificates, kinds, secrets
from execbay_kube.cluster import Cluster

CALLBACK = "/console/sign-in/callback"
ATTEMPT_SECONDS = 900
SECRET_ENTRY = "clientSecret"

_PATIENCE_SECONDS = 15
# How long the provider's description and keys, our CA bundle and the proxy's login are kept.
_KEPT_SECONDS = 300
_QUOTED = 200

log = logging.getLogger(__name__)


class Attempt(BaseModel):
    """What the browser keeps in a cookie while it is away, so that any replica can take it back."""

    state: str
    nonce: str
    verifier: str
    wanted: str

    def packed(self) -> str:
        return base64.urlsafe_b64encode(self.model_dump_json().encode()).decode().rstrip("=")

    @classmethod
    def resumed(cls, packed: str | None, state: str) -> Self:
        with contextlib.suppress(ValueError):
            attempt = cls.model_validate_json(base64.urlsafe_b64decode(f"{packed or ''}=="))
            if attempt.state and attempt.nonce and signing.same(attempt.state, state):
                return attempt
        raise unauthorized(
            "This sign-in took too long, or was begun in another tab or another browser. Begin it again."
        )


class _Client(AsyncOAuth2Mixin[httpx2.Response], AsyncOpenIDMixin, BaseApp[Any]):
    client_cls = AsyncOAuth2Client


class IdentityProvider:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._cluster = cluster
        self._settings = settings
        self._values = settings.sign_in
        self._callback = settings.public_url.rstrip("/") + CALLBACK
        self._kept: tuple[_Client, float] | None = None
        self._by_client = Attempts(burst=120, interval=0.2)
        self.host = urlsplit(self._values.issuer).hostname or ""

    async def begin(self, wanted: str, client: str) -> tuple[str, Attempt]:
        """Where to send the browser."""
        async with self._asking(client) as provider:
            # Dex and Okta name groups only for this scope, and Keycloak refuses one that it does not know.
            offered = {"groups"} & set(provider.server_metadata.get("scopes_supported", ()))
            scopes = self._values.scopes or ["email", "profile", *offered]
            scope = " ".join(dict.fromkeys(["openid", *scopes]))
            made = await provider.create_authorization_url(self._callback, scope=scope)
        return made["url"], Attempt(
            state=made["state"], nonce=made["nonce"], verifier=made["code_verifier"], wanted=wanted
        )

    async def finish(self, attempt: Attempt, answer: Mapping[str, str], client: str) -> Identified:
        issuer = self._values.issuer
        if answer.get("iss", issuer) != issuer:
            raise unauthorized(f"That answer did not come from {self.host}.")
        if "error" in answer or not answer.get("code"):
            cause = answer.get("error_description") or answer.get("error", "it gave no code")
            raise unauthorized(f"{self.host} did not sign you in: {cause[:_QUOTED]}")
        async with self._asking(client) as provider:
            provider.client_secret = await self._client_secret()
            token = await provider.fetch_access_token(
                self._callback, code=answer["code"], code_verifier=attempt.verifier
            )
            expected: Any = {"iss": {"essential": True, "value": issuer}}
            if (claims := await provider.parse_id_token(token, attempt.nonce, expected)) is None:
                raise self._failure("it sent no ID token")
            sources = [claims]
            is_whole = {"email", "email_verified", self._values.groups_claim} <= claims.keys()
            if not is_whole and "userinfo_endpoint" in provider.server_metadata:
                sources.append(await provider.userinfo(token={**token, "userinfo": claims}))
        return Identified.read(issuer, sources, self._values.groups_claim)

    @contextlib.asynccontextmanager
    async def _asking(self, client: str) -> AsyncIterator[_Client]:
        """Anyone can cause this, and it must not flood the provider."""
        if self._by_client.wait(client, now := time.monotonic()):
            raise ApiError(Code.RATE_LIMITED, "Very many sign-ins came from your address. Try again.")
        self._by_client.charge(client, now)
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                if self._kept is None or self._kept[1] < now:
                    self._kept = await self._discover(), now + _KEPT_SECONDS
                yield self._kept[0]
        except (InvalidIDTokenError, InvalidUserInfoError, JoseError) as error:
            raise self._failure(f"its token is not valid ({error.description or error.error})") from None
        except AuthlibBaseError as error:
            if error.error == "invalid_grant":
                raise unauthorized("This sign-in has expired, or was used before. Begin it again.") from None
            if error.error in ("invalid_client", "unauthorized_client"):
                raise self._failure("it refuses the chart's signIn.clientID, or its secret") from None
            raise self._failure(f"it answered {error.error}") from None
        except httpx2.HTTPStatusError as error:
            raise self._failure(f"{error.request.url.path} answered {error.response.status_code}") from None
        except (httpx2.TimeoutException, TimeoutError):
            raise self._failure("it did not answer in time") from None
        except (httpx2.HTTPError, upstream.LoginError) as error:
            advice = " The chart's caBundle must have its authority" * ("CERTIFICATE_VERIFY" in str(error))
            raise self._failure(
                f"it can't be reached ({str(error)[:_QUOTED]}){advice and '.'}{advice}"
            ) from None
        except (ValueError, RuntimeError):
            raise self._failure("its answer is not that of an OpenID provider") from None

    async def _discover(self) -> _Client:
        values, tls = self._values, ssl.create_default_context()
        if added := certificates.trusted(self._settings.ca_bundle_file):
            tls.load_verify_locations(cadata="".join(added))
        options = {"verify": tls, "proxy": self._proxy(), "trust_env": False, "timeout": _PATIENCE_SECONDS}
        provider = _Client(
            FrameworkIntegration("execbay"),
            client_id=values.client_id,
            server_metadata_url=f"{values.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={**options, "code_challenge_method": "S256"},
        )
        described = await provider.load_server_metadata()
        if (named := described.get("issuer")) != values.issuer:
            raise self._failure(
                f"it calls itself {str(named)[:_QUOTED]}, and signIn.issuer must be just that"
            )
        methods = described.get("token_endpoint_auth_methods_supported", ["client_secret_basic"])
        if values.secret_name and "client_secret_basic" not in methods:
            provider.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
        return provider

    def _proxy(self) -> httpx2.Proxy | None:
        proxy = self._settings.upstream_proxies.get(upstream.DEFAULT)
        return (
            httpx2.Proxy(proxy.url, auth=proxy.read_login()) if proxy and proxy.carries(self.host) else None
        )

    async def _client_secret(self) -> str | None:
        """Read at each sign-in, so a new one counts at once."""
        if not (name := self._values.secret_name):
            return None
        found = await self._cluster.get(kinds.SECRET, self._settings.release_namespace, name) or {}
        entries = list(found.get("data", {}))
        if secret := secrets.entry(found, entries[0] if len(entries) == 1 else SECRET_ENTRY):
            return secret
        raise self._failure(f"the Secret {name} is missing, or has no {SECRET_ENTRY}")

    def _failure(self, cause: str) -> ApiError:
        log.warning("Signing in with %s: %s", self._values.issuer, cause)
        message = f"Signing in with {self.host} does not work: {cause}. Tell whoever runs execbay."
        return ApiError(Code.PROVIDER_FAILED, message)
