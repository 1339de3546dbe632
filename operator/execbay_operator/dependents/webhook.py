"""Tells the owner that an access request waits: at least once, for as long as it does."""

import logging
import ssl
from datetime import UTC, datetime
from typing import Literal

import aiohttp
from yarl import URL

from execbay_crds import upstream
from execbay_crds.access import AccessRequest
from execbay_crds.meta import GROUP, Manifest, rfc3339
from execbay_crds.workspace import base_url
from execbay_kube import certificates, kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster, unless_overtaken
from execbay_operator.core.settings import Settings

_SENT_ANNOTATION = f"{GROUP}/webhook-sent"
_TIMEOUT = aiohttp.ClientTimeout(total=10)

log = logging.getLogger(__name__)


class Webhook:
    def __init__(self, cluster: Cluster, requests: Cache[AccessRequest], settings: Settings) -> None:
        self._cluster = cluster
        self._requests = requests
        self._settings = settings

    async def reconcile(self, namespace: str, workspace_name: str) -> float | None:
        url, now = self._settings.webhook_url.get_secret_value().strip(), datetime.now(UTC)
        for cached in self._requests.grouped(namespace, workspace_name) if url else []:
            if not _is_untold(cached, now):
                continue
            # The cache may not yet show the last pass's mark.
            live = await self._cluster.get(kinds.ACCESS, namespace, cached.metadata.name)
            if live is None or not _is_untold(request := AccessRequest.model_validate(live), now):
                continue
            if failure := await post(url, _payload(request, self._settings.public_url), self._settings):
                log.warning("%s/%s: the webhook failed: %s", namespace, request.metadata.name, failure)
                waited = (now - (request.metadata.creation_timestamp or now)).total_seconds()
                return min(max(waited, 1), 300)
            mark = {"metadata": {"annotations": {_SENT_ANNOTATION: rfc3339(now)}}}
            with unless_overtaken():
                await self._cluster.patch(kinds.ACCESS, request.metadata, mark, if_unchanged=False)
        return None


def _is_untold(request: AccessRequest, now: datetime) -> bool:
    return request.state(now) == "Pending" and _SENT_ANNOTATION not in request.metadata.annotations


def _payload(request: AccessRequest, public_url: str) -> Manifest:
    spec, namespace = request.spec, request.metadata.namespace
    console = f"{base_url(public_url, namespace, spec.workspace)}/console"
    return {
        # Chat services render this field, so nothing that the agent wrote is in it.
        "text": f"An agent in {namespace}/{spec.workspace} asks for {spec.capability}: {console}",
        "id": request.metadata.name,
        "namespace": namespace,
        "workspace": spec.workspace,
        "capability": spec.capability,
        "ref": spec.ref,
        "host": request.host,
        "requester": spec.requester.name,
        "reason": spec.reason,
        "expires_at": rfc3339(spec.expires_at),
        "console_url": console,
    }


async def post(url: str, payload: Manifest, settings: Settings) -> str | None:
    """Returns why it failed, without the URL, which is often a credential."""
    try:
        proxy, tls = _proxy_for(URL(url).host or "", settings), _tls(settings)
        async with (
            aiohttp.ClientSession(timeout=_TIMEOUT) as session,
            session.post(url, json=payload, allow_redirects=False, proxy=proxy, ssl=tls) as response,
        ):
            return None if 200 <= response.status < 300 else f"it answered {response.status}"
    except aiohttp.ClientHttpProxyError as error:
        return f"the upstream proxy answered {error.status}"
    except upstream.LoginError as error:
        return str(error)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        return type(error).__name__


def _proxy_for(host: str, settings: Settings) -> URL | None:
    proxy = settings.upstream_proxies.get(upstream.DEFAULT)
    if proxy is None or not proxy.carries(host):
        return None
    url, login = URL(proxy.url), proxy.read_login()
    return url.with_user(login.username).with_password(login.password) if login else url


def _tls(settings: Settings) -> ssl.SSLContext | Literal[True]:
    if not (added := certificates.trusted(settings.ca_bundle_file)):
        return True
    context = ssl.create_default_context()
    context.load_verify_locations(cadata="".join(added))
    return context
