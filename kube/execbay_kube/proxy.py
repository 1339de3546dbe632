"""A kubeconfig's `proxy-url`. It may hold a password, so no error quotes it."""

import ssl

import aiohttp
import aiohttp_socks
from kubernetes.aio.config import ConfigException
from yarl import URL

FAILURES = (
    aiohttp.ClientHttpProxyError,
    aiohttp.ClientProxyConnectionError,
    aiohttp_socks.ProxyError,
    aiohttp_socks.ProxyConnectionError,
    aiohttp_socks.ProxyTimeoutError,
)

_SCHEMES = ("http", "https", "socks5")
_SOCKS_PORT = 1080


def session_through(proxy_url: str | None, tls: ssl.SSLContext) -> aiohttp.ClientSession:
    """Without a URL, it connects directly."""
    proxy = _parse(proxy_url) if proxy_url else None
    if proxy and proxy.scheme == "socks5":
        whole = str(proxy.with_port(proxy.port or _SOCKS_PORT))
        # As for kubectl, the proxy resolves the server's name: behind a bastion nothing else can.
        connector = aiohttp_socks.ProxyConnector.from_url(whole, rdns=True, limit=0, ssl=tls)
        return aiohttp.ClientSession(connector=connector)
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0, ssl=tls), proxy=proxy)


def describe(failure: Exception) -> str:
    if isinstance(failure, aiohttp.ClientHttpProxyError):
        cause = f"it answered {failure.status} ({failure.message})"
    else:
        cause = str(failure)
    return f"The proxy in the kubeconfig did not lead to Kubernetes: {cause}"


def _parse(proxy_url: str) -> URL:
    try:
        proxy = URL(proxy_url)
    except (ValueError, TypeError):
        proxy = URL()
    if not (proxy.scheme in _SCHEMES and proxy.host):
        raise ConfigException("proxy-url must be a URL that starts with http://, https:// or socks5://.")
    return proxy
