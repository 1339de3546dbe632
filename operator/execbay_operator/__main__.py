import asyncio
import contextlib
import gc
import logging
import signal
import socket
from ipaddress import ip_address

import kopf

from execbay_crds.generate import RESOURCES
from execbay_executor.system.descriptors import raise_open_file_limit
from execbay_kube import certificates, kinds, logs, metrics, services
from execbay_kube import cluster as kube
from execbay_kube.background import vital_tasks
from execbay_kube.lease import Lease
from execbay_kube.streams import Streams
from execbay_operator import app, wiring
from execbay_operator.adapters import listener, release
from execbay_operator.core.settings import Settings

# The operator needs a stream only while a container is being set up.
_IDLE_STREAM_SECONDS = 4

log = logging.getLogger("execbay_operator")


async def operate(settings: Settings) -> None:
    _end_on_sigterm()
    # A bundle that can't be read ends the operator here, where an upgrade notices.
    certificates.trusted(settings.ca_bundle_file)
    # A workspace behind the gateway has no DNS.
    settings = settings.model_copy(update={"gateway_host": await services.address_of(settings.gateway_host)})
    _warn_of_public_services(settings)
    probed = await listener.listen(settings.probe_port)
    async with probed, kube.connect() as direct, vital_tasks() as launch:
        await _await_definitions(direct)
        # A restarted container has its pod's name, and so takes the Lease back at once.
        lease = Lease(direct, settings.release_namespace, settings.deployment, socket.gethostname())
        cluster = direct.guarded_by(lease.require)
        parts = await wiring.watch(cluster, Streams(cluster, _IDLE_STREAM_SECONDS), settings, launch)
        # kopf also answers the kubelet's probes, so it runs in a standby too.
        watchers = await kopf.spawn_tasks(
            registry=app.build_registry(parts.queues, parts.wake_account, settings),
            settings=app.build_settings(),
            standalone=True,
            clusterwide=not settings.namespaces,
            namespaces=settings.namespaces,
            liveness_endpoint=_health_url(settings),
        )
        # kopf has put in its own handler, which would let passes go on for seconds.
        launch(kopf.run_tasks(watchers, ignored=[_end_on_sigterm()]))
        await lease.acquire(await release.owners(direct, settings))
        await _lead(lease, parts)


def _health_url(settings: Settings) -> str:
    """kopf listens in one family, and the kubelet dials the pod's first address."""
    everywhere = "[::]" if ":" in settings.pod_ips[0] else "0.0.0.0"
    return f"http://{everywhere}:{settings.health_port}/healthz"


def _warn_of_public_services(settings: Settings) -> None:
    if not any(ip_address(settings.gateway_host) in each for each in settings.network.closed):
        log.warning(
            "The Service address %s is in no closed range, so workspaces can reach Services through the "
            "gateway. Add the Services' range to network.closedRanges in the chart's values.",
            settings.gateway_host,
        )


async def _lead(lease: Lease, parts: wiring.Parts) -> None:
    try:
        async with vital_tasks() as launch:
            launch(lease.keep())
            await parts.act(launch)
            await asyncio.Event().wait()
    finally:
        await lease.release()


def _end_on_sigterm() -> asyncio.Task[None]:
    """Returns the task that it will cancel, which is the caller's."""
    task = asyncio.current_task()
    assert task is not None
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    return task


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
    raise_open_file_limit()
    logs.configure(quiet=["kopf.objects", "kopf.activities.probe", "aiohttp.access"])
    metrics.serve()
    # What the imports made stays for good, so no collection need walk it.
    gc.freeze()
    with contextlib.suppress(asyncio.CancelledError):
        asyncio.run(operate(Settings()))
