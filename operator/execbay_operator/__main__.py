import asyncio
import contextlib
import logging

import kopf

from execbay_crds.generate import RESOURCES
from execbay_kube import cluster as kube
from execbay_kube import kinds, logs, metrics, services
from execbay_kube.streams import Streams
from execbay_operator import assembly, handlers, listener
from execbay_operator.settings import Settings

# The operator needs a stream only while a container is being set up.
_IDLE_STREAM_SECONDS = 4

log = logging.getLogger("execbay_operator")


async def operate(settings: Settings) -> None:
    # A workspace behind the gateway has no DNS.
    settings = settings.model_copy(update={"gateway_host": await services.address_of(settings.gateway_host)})
    probed = await listener.listen(settings.probe_port)
    async with probed, kube.connect() as cluster, asyncio.TaskGroup() as group:
        await _await_definitions(cluster)
        streams, parts = Streams(cluster, _IDLE_STREAM_SECONDS), list[asyncio.Task[None]]()
        queues = await assembly.start(
            cluster, streams, settings, lambda loop: parts.append(group.create_task(loop))
        )
        await kopf.operator(
            registry=handlers.build_registry(queues, cluster.versions, settings),
            settings=handlers.build_settings(),
            standalone=True,
            clusterwide=not settings.namespaces,
            namespaces=settings.namespaces,
            liveness_endpoint=f"http://0.0.0.0:{settings.health_port}/healthz",
        )
        for part in parts:
            part.cancel()


async def _await_definitions(cluster: kube.Cluster) -> None:
    """kopf looks for the CRDs once, and Helm makes them at the same moment as this pod."""
    for kind in map(kinds.Kind.of, RESOURCES):
        while True:
            with contextlib.suppress(kube.KubeError):
                if await cluster.serves(kind):
                    break
            log.warning("Waiting for Kubernetes to serve %s", kind.plural)
            await asyncio.sleep(1)


if __name__ == "__main__":
    logs.configure(quiet=["kopf.objects", "kopf.activities.probe", "aiohttp.access"])
    metrics.serve()
    asyncio.run(operate(Settings()))
