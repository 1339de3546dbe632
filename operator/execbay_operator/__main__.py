import asyncio
import logging
from typing import TypeVar

import kopf

from execbay_crds.access import AccessRequest
from execbay_crds.generate import RESOURCES
from execbay_crds.link import ShareLink
from execbay_kube import cluster as kube
from execbay_kube import kinds, services
from execbay_kube.cache import Cache
from execbay_kube.streams import Streams
from execbay_operator import handlers, listener
from execbay_operator.access import AccessReconciler
from execbay_operator.links import LinkReconciler
from execbay_operator.reconcile import Reconciler
from execbay_operator.settings import Settings
from execbay_operator.webhook import Webhook
from execbay_operator.workqueue import WorkQueue

# The operator needs a stream only while a container is being set up.
_IDLE_STREAM_SECONDS = 4

Dependent = TypeVar("Dependent", ShareLink, AccessRequest)

log = logging.getLogger("execbay_operator")


async def operate(settings: Settings) -> None:
    # A workspace behind the gateway has no DNS.
    settings = settings.model_copy(update={"gateway_host": await services.address_of(settings.gateway_host)})
    probed = await listener.listen(settings.probe_port)
    async with probed, kube.connect() as cluster, asyncio.TaskGroup() as group:
        await _await_definitions(cluster, settings)
        streams = Streams(cluster, _IDLE_STREAM_SECONDS)
        link_queues: list[WorkQueue] = []
        request_queues: list[WorkQueue] = []
        links = _cache_of(ShareLink, cluster, settings, link_queues)
        requests = _cache_of(AccessRequest, cluster, settings, request_queues)
        link_queues.append(WorkQueue(LinkReconciler(cluster, links, settings).reconcile))
        request_queues.append(WorkQueue(AccessReconciler(cluster, requests).reconcile))
        request_queues.append(WorkQueue(Webhook(cluster, requests, settings).reconcile))
        queues = [WorkQueue(Reconciler(cluster, streams, settings).reconcile), *link_queues, *request_queues]
        loops = [streams.run(), links.run(), requests.run(), *(queue.run() for queue in queues)]
        parts = [group.create_task(loop) for loop in loops]
        await kopf.operator(
            registry=handlers.build_registry(queues, settings),
            settings=handlers.build_settings(),
            standalone=True,
            clusterwide=not settings.namespaces,
            namespaces=settings.namespaces,
            liveness_endpoint=f"http://0.0.0.0:{settings.health_port}/healthz",
        )
        for part in parts:
            part.cancel()


def _cache_of(
    resource: type[Dependent], cluster: kube.Cluster, settings: Settings, queues: list[WorkQueue]
) -> Cache[Dependent]:
    """These are kept in caches of our own, since only their spec tells which workspace they belong to."""

    def wake(changed: Dependent) -> None:
        for queue in queues:
            queue.wake((changed.metadata.namespace, changed.spec.workspace))

    kind, convert = kinds.Kind.of(resource), resource.model_validate
    return Cache(cluster, kind, settings.namespaces, convert, wake, group_by=lambda each: each.spec.workspace)


async def _await_definitions(cluster: kube.Cluster, settings: Settings) -> None:
    """kopf looks for the CRDs once, and Helm makes them at the same moment as this pod."""
    for resource in RESOURCES:
        while True:
            try:
                await anext(cluster.pages(kinds.Kind.of(resource), next(iter(settings.namespaces), None)))
                break
            except kube.KubeError as error:
                log.warning("Waiting for %s: %s", resource.plural, error)
                await asyncio.sleep(1)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s %(message)s")
    for chatty in ("kopf.objects", "kopf.activities.probe", "aiohttp.access"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    asyncio.run(operate(Settings()))
