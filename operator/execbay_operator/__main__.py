import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import kopf

from execbay_crds.access import AccessRequest
from execbay_crds.generate import RESOURCES
from execbay_crds.hosts import HOSTS_LABEL
from execbay_crds.job import ExecutorJob
from execbay_crds.link import ShareLink
from execbay_crds.meta import WORKSPACE_LABEL, Manifest, Metadata
from execbay_crds.pool import POOL_LABEL
from execbay_crds.ssh_session import SSHSession
from execbay_crds.target import SSHTarget
from execbay_kube import cluster as kube
from execbay_kube import kinds, services
from execbay_kube.cache import Cache
from execbay_kube.hosts import Accepted
from execbay_kube.streams import Streams
from execbay_operator import handlers, listener
from execbay_operator.access import AccessReconciler
from execbay_operator.bindings import Bindings
from execbay_operator.expiry import ExpiryReconciler
from execbay_operator.links import LinkReconciler
from execbay_operator.pools.reconcile import PoolReconciler
from execbay_operator.pools.shelf import Shelf
from execbay_operator.reconcile import Reconciler
from execbay_operator.settings import Settings
from execbay_operator.ssh_door import SSHDoor
from execbay_operator.targets import TargetReconciler
from execbay_operator.webhook import Webhook
from execbay_operator.workqueue import Key, WorkQueue

# The operator needs a stream only while a container is being set up.
_IDLE_STREAM_SECONDS = 4

Dependent = TypeVar("Dependent", ShareLink, AccessRequest, SSHTarget, SSHSession, ExecutorJob)

log = logging.getLogger("execbay_operator")


async def operate(settings: Settings) -> None:
    # A workspace behind the gateway has no DNS.
    settings = settings.model_copy(update={"gateway_host": await services.address_of(settings.gateway_host)})
    probed = await listener.listen(settings.probe_port)
    async with probed, kube.connect() as cluster, asyncio.TaskGroup() as group:
        await _await_definitions(cluster, settings)
        streams = Streams(cluster, _IDLE_STREAM_SECONDS)
        queues, loops = await _assemble(cluster, streams, settings)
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


async def _assemble(
    cluster: kube.Cluster, streams: Streams, settings: Settings
) -> tuple[list[WorkQueue], list[Coroutine[Any, Any, None]]]:
    """The queues that kopf's events wake, and everything that has to run."""

    def cache_of(
        resource: type[Dependent], *woken: str, convert: Callable[[Manifest], Dependent] | None = None
    ) -> Cache[Dependent]:
        """These are kept in caches of our own, since only their spec tells which workspace they belong to."""
        return Cache(
            cluster,
            kinds.Kind.of(resource),
            settings.namespaces,
            convert or resource.model_validate,
            lambda changed: wake((changed.metadata.namespace, changed.spec.workspace), *woken),
            group_by=lambda each: each.spec.workspace,
        )

    def wake(key: Key, *names: str) -> None:
        for name in names:
            queues[name].wake(key)

    def wake_for_hosts(changed: Accepted) -> None:
        wake((changed.metadata.namespace, changed.metadata.labels.get(WORKSPACE_LABEL, "")), "targets")

    def pool_watch(kind: kinds.Kind, selector: str) -> Cache[Metadata]:
        def wake_pool(changed: Metadata) -> None:
            name = changed.labels[POOL_LABEL] if selector else changed.name
            pools.wake((changed.namespace, name))

        return Cache(
            cluster,
            kind,
            settings.namespaces,
            lambda each: Metadata.model_validate(each["metadata"]),
            wake_pool,
            selector,
        )

    shelf, bindings = Shelf(), Bindings(cluster, settings.namespaces, lambda key: wake(key, "workspaces"))
    pools = WorkQueue(PoolReconciler(cluster, streams, shelf, settings).reconcile)
    door = SSHDoor(cluster, settings, lambda key: wake(key, "workspaces"))
    await door.recall()
    links, requests = cache_of(ShareLink, "links"), cache_of(AccessRequest, "requests", "webhook")
    targets, sessions = cache_of(SSHTarget, "targets"), cache_of(SSHSession, "expiry")
    jobs = cache_of(ExecutorJob, "expiry", convert=ExecutorJob.without_output)
    accepted = Cache(
        cluster, kinds.CONFIG_MAP, settings.namespaces, Accepted.read, wake_for_hosts, HOSTS_LABEL
    )
    queues: dict[str, WorkQueue] = {
        "workspaces": WorkQueue(Reconciler(cluster, streams, door, shelf, bindings, settings).reconcile),
        "links": WorkQueue(LinkReconciler(cluster, links, settings).reconcile),
        "requests": WorkQueue(AccessReconciler(cluster, requests).reconcile),
        "webhook": WorkQueue(Webhook(cluster, requests, settings).reconcile),
        "targets": WorkQueue(TargetReconciler(cluster, targets, accepted).reconcile),
        "expiry": WorkQueue(ExpiryReconciler(cluster, jobs, sessions).reconcile),
    }
    caches: list[Cache[Any]] = [links, requests, targets, sessions, jobs, accepted, bindings.cache]
    caches += [
        pool_watch(kinds.POOL, ""),
        *(pool_watch(kind, POOL_LABEL) for kind in (kinds.POD, kinds.CLAIM)),
    ]
    loops = [streams.run(), door.run(), pools.run(), *(each.run() for each in caches)]
    return list(queues.values()), [*loops, *(queue.run() for queue in queues.values())]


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
