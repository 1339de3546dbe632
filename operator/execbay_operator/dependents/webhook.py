"""Tells the owner that an access request waits: at least once, for as long as it does."""

import logging
from datetime import UTC, datetime

import aiohttp

from execbay_crds.access import AccessRequest
from execbay_crds.meta import GROUP, Manifest, rfc3339
from execbay_crds.workspace import base_url
from execbay_kube import kinds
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
            if failure := await _post(url, _payload(request, self._settings.public_url)):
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
        "requester": spec.requester.name,
        "reason": spec.reason,
        "expires_at": rfc3339(spec.expires_at),
        "console_url": console,
    }


async def _post(url: str, payload: Manifest) -> str | None:
    """Returns why it failed, without the URL, which is often a credential."""
    try:
        async with (
            aiohttp.ClientSession(timeout=_TIMEOUT) as session,
            session.post(url, json=payload, allow_redirects=False) as response,
        ):
            return None if 200 <= response.status < 300 else f"it answered {response.status}"
    except (aiohttp.ClientError, TimeoutError) as error:
        return type(error).__name__
