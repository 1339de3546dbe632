import asyncio
import logging

import kopf

from execbay_crds.generate import RESOURCES
from execbay_kube import cluster as kube
from execbay_kube.kinds import Kind
from execbay_kube.streams import Streams
from execbay_operator import handlers
from execbay_operator.reconcile import Reconciler
from execbay_operator.settings import Settings
from execbay_operator.workqueue import WorkQueue

# The operator needs a stream only while a container is being set up.
_IDLE_STREAM_SECONDS = 4

log = logging.getLogger("execbay_operator")


async def operate(settings: Settings) -> None:
    async with kube.connect() as cluster, asyncio.TaskGroup() as group:
        await _await_definitions(cluster, settings)
        streams = Streams(cluster, _IDLE_STREAM_SECONDS)
        queue = WorkQueue(Reconciler(cluster, streams, settings).reconcile)
        parts = [group.create_task(queue.run()), group.create_task(streams.run())]
        await kopf.operator(
            registry=handlers.build_registry(queue),
            settings=handlers.build_settings(),
            standalone=True,
            clusterwide=not settings.namespaces,
            namespaces=settings.namespaces,
            liveness_endpoint=f"http://0.0.0.0:{settings.health_port}/healthz",
        )
        for part in parts:
            part.cancel()


async def _await_definitions(cluster: kube.Cluster, settings: Settings) -> None:
    """kopf looks for the CRDs once, and Helm makes them at the same moment as this pod."""
    for resource in RESOURCES:
        while True:
            try:
                await anext(cluster.pages(Kind.of(resource), next(iter(settings.namespaces), None)))
                break
            except kube.KubeError as error:
                log.warning("Waiting for %s: %s", resource.plural, error)
                await asyncio.sleep(1)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s %(message)s")
    for chatty in ("kopf.objects", "kopf.activities.probe", "aiohttp.access"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    asyncio.run(operate(Settings()))
