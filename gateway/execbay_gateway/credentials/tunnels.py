"""Verified TLS to the real servers, through Squid. Each workspace has kept connections of its own."""

import asyncio
import contextlib
import functools
import hashlib
import ssl
import time
from collections.abc import AsyncIterable, AsyncIterator
from dataclasses import dataclass
from ipaddress import IPv4Address

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from execbay_crds.network import closed_range
from execbay_gateway.credentials.admission import Caller, Permit
from execbay_gateway.credentials.refusal import NotSentError, RefusalError
from execbay_gateway.settings import Settings
from execbay_kube import certificates

BUFFER_BYTES = 32 * 1024

_IDLE_SECONDS = 15
# Squid gives up on a connection after 20 s, and on a silent one after 15 minutes.
_TIMEOUT = aiohttp.ClientTimeout(connect=30)
_REPLY_HEADER_BYTES = 32 * 1024


@dataclass
class _Pool:
    session: aiohttp.ClientSession
    requests: int = 0
    used_at: float = 0


class Tunnels:
    def __init__(self, settings: Settings) -> None:
        self._squid = URL.build(scheme="http", host="127.0.0.1", port=settings.port)
        self._bundle_file = settings.ca_bundle_file
        self._authorities = tuple(certificates.trusted(self._bundle_file))
        self._pools: dict[tuple[str, str, str], _Pool] = {}

    async def run(self) -> None:
        """Closes what is idle, and follows the chart's bundle."""
        while True:
            await asyncio.sleep(_IDLE_SECONDS)
            self._authorities = tuple(certificates.trusted(self._bundle_file))
            for key, pool in list(self._pools.items()):
                if not pool.requests and time.monotonic() - pool.used_at > _IDLE_SECONDS:
                    await self._pools.pop(key).session.close()

    @contextlib.asynccontextmanager
    async def request(
        self,
        caller: Caller,
        permit: Permit,
        method: str,
        url: URL,
        headers: CIMultiDict[str],
        body: AsyncIterable[bytes] | None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        uid = caller.workspace.metadata.uid
        # A connection that left by another address or proxy must not serve again.
        key = (uid, permit.way.address, permit.way.upstream)
        pool = self._pools.get(key) or self._pools.setdefault(key, _Pool(_session(uid)))
        pool.requests += 1
        try:
            async with pool.session.request(
                method,
                url,
                headers=headers,
                data=body,
                allow_redirects=False,
                ssl=_context(self._authorities, caller.workspace.spec.ca_bundle),
                proxy=self._squid,
                proxy_headers={"Proxy-Authorization": permit.login},
                middlewares=(_only_once,) if body else (),
            ) as reply:
                yield reply
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _explained(error, caller) from None
        finally:
            pool.requests -= 1
            pool.used_at = time.monotonic()


def _session(uid: str) -> aiohttp.ClientSession:
    # Squid limits the connections of each address, so each workspace has a loopback address of its own.
    source = IPv4Address("127.1.0.0") + int.from_bytes(hashlib.sha256(uid.encode()).digest()[:3]) // 2
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, local_addr=(str(source), 0), keepalive_timeout=_IDLE_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Accept", "Content-Type", "User-Agent"),
        timeout=_TIMEOUT,
        read_bufsize=BUFFER_BYTES,
        max_field_size=_REPLY_HEADER_BYTES,
    )


@functools.lru_cache(maxsize=32)
def _context(authorities: tuple[str, ...], own_bundle: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if more := "".join([*authorities, *certificates.trusted(None, own_bundle)]):
        context.load_verify_locations(cadata=more)
    return context


class _CutShortError(aiohttp.ClientError):
    pass


async def _only_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """After these errors aiohttp repeats a PUT, which would then lack what had been read of its body."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _CutShortError from error


def _explained(error: Exception, caller: Caller) -> RefusalError:
    """In our own words: aiohttp's may quote the request's headers, or the reply."""
    host = caller.credential.host
    if isinstance(error.__cause__, RefusalError):
        return error.__cause__
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = getattr(error.certificate_error, "verify_message", "it is not valid").rstrip(".")
        advice = "A private authority belongs in caBundle, the chart's or the Workspace's."
        return NotSentError(502, "untrusted", f"The certificate of {host} was refused: {cause}. {advice}")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        page = error.headers.get("X-Squid-Error", "") if error.headers else ""
        if "CLOSED" in page:
            return NotSentError(403, "closed_range", closed_range(caller.workspace.metadata.namespace, host))
        flaw = "does not resolve" if "UNRESOLVED" in page else "can't be reached"
        return NotSentError(502, "unreachable", f"{host} {flaw}. The gateway's log has the cause.")
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return NotSentError(503, "unavailable", "The gateway is starting. Try again.")
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return NotSentError(502, "unreachable", f"No TLS connection to {host} could be made.")
    return RefusalError(502, "bad_reply", f"{host} closed the connection, or its reply was not proper HTTP.")
