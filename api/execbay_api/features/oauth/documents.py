"""Fetches a client ID metadata document. A stranger names its URL, so the fetch is narrow in every way."""

import asyncio
import ipaddress
import socket
import ssl
from collections.abc import Collection, Sequence

import aiohttp
from aiohttp.abc import ResolveResult
from cachetools import TTLCache
from pydantic import BaseModel, ValidationError
from yarl import URL

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.oauth.clients import Client
from execbay_api.features.oauth.errors import OAuthError
from execbay_crds.connected_client import URI_CHARACTERS
from execbay_crds.egress import Range
from execbay_crds.meta import is_object_name
from execbay_executor.protocol.limits import KIB

_BYTES = 16 * KIB
_SECONDS = 5
_AT_ONCE = 8
_KEPT = 256
_KEPT_SECONDS = 300


class _Document(BaseModel):
    client_id: str
    client_name: str
    redirect_uris: list[str]
    token_endpoint_auth_method: str = "none"
    token_endpoint_auth_methods_supported: list[str] = []


class _PublicOnly(aiohttp.ThreadedResolver):
    """The connection goes to the very addresses that were checked, whatever DNS says later."""

    def __init__(self, closed: Sequence[Range]) -> None:
        super().__init__()
        self._closed = closed

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        for each in found:
            address = ipaddress.ip_address(each["host"])
            if any((getattr(address, "ipv4_mapped", None) or address) in ranged for ranged in self._closed):
                raise _unfit("is not at a public address")
        return found


class Documents:
    def __init__(self, hosts: Collection[str], closed: Sequence[Range]) -> None:
        self._hosts = hosts
        self._closed = closed
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._kept: TTLCache[str, Client] = TTLCache(_KEPT, _KEPT_SECONDS)

    async def client(self, client_id: str) -> Client:
        if kept := self._kept.get(client_id):
            return kept
        url = self._url(client_id)
        if self._slots.locked():
            raise ApiError(Code.TOO_MANY_REQUESTS, f"{_AT_ONCE} clients' documents are on their way. Reload.")
        async with self._slots:
            body, may_be_kept = await self._fetch(url)
        client = _described(client_id, body)
        if may_be_kept:
            self._kept[client_id] = client
        return client

    def _url(self, client_id: str) -> URL:
        try:
            url = URL(client_id)
        except ValueError:
            url = URL()
        host = url.raw_host or ""
        # An address would skip the resolver, and so its check. No top-level domain begins with a digit.
        is_named = is_object_name(host) and host.rpartition(".")[2][0].isalpha()
        is_plain = str(url) == client_id and "@" not in url.raw_authority and not url.fragment
        if not (is_named and is_plain and url.scheme == "https" and 1 < len(url.path) <= URI_CHARACTERS):
            raise _unfit("needs a plain https URL with a host's name and a path")
        if "*" not in self._hosts and host not in self._hosts:
            raise _unfit(f"is at {host}, which the chart's api.oauthClientHosts does not list")
        return url

    async def _fetch(self, url: URL) -> tuple[bytes, bool]:
        connector = aiohttp.TCPConnector(
            resolver=_PublicOnly(self._closed), ssl=await asyncio.to_thread(ssl.create_default_context)
        )
        headers, body = {"Accept": "application/json", "Accept-Encoding": "identity"}, b""
        try:
            async with (
                aiohttp.ClientSession(connector=connector, auto_decompress=False) as session,
                asyncio.timeout(_SECONDS),
                session.get(url, headers=headers, allow_redirects=False) as reply,
            ):
                if reply.status != 200:
                    raise _unfit(f"was answered with the status {reply.status}")
                async for piece in reply.content.iter_any():
                    if len(body := body + piece) > _BYTES:
                        raise _unfit(f"is larger than {_BYTES // KIB} KiB")
                control = reply.headers.get("Cache-Control", "").lower()
        except aiohttp.ClientSSLError:
            raise _unfit("has no certificate that the API trusts") from None
        except (aiohttp.ClientError, TimeoutError):
            raise _unfit(f"could not be fetched within {_SECONDS} seconds") from None
        return body, not any(each in control for each in ("no-store", "no-cache", "max-age=0"))


def _described(client_id: str, body: bytes) -> Client:
    try:
        document = _Document.model_validate_json(body)
    except ValidationError:
        raise _unfit("is not JSON with client_id, client_name and redirect_uris") from None
    if document.client_id != client_id:
        raise _unfit("has a client_id other than its own URL")
    if "none" not in (document.token_endpoint_auth_method, *document.token_endpoint_auth_methods_supported):
        raise _unfit("must allow the token_endpoint_auth_method none")
    return Client.described(client_id, document.client_name, document.redirect_uris)


def _unfit(flaw: str) -> OAuthError:
    return OAuthError("invalid_client", f"The client's metadata document {flaw}.")
