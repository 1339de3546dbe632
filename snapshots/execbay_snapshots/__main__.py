import asyncio
import contextlib
import signal
import socket
import sys

from execbay_executor.system.descriptors import raise_open_file_limit
from execbay_kube import cluster as kube
from execbay_kube import kinds, logs, metrics
from execbay_kube.background import vital_tasks
from execbay_kube.lease import Lease
from execbay_snapshots.failure import FailedError
from execbay_snapshots.objects import Objects
from execbay_snapshots.settings import Settings
from execbay_snapshots.worker import Worker


async def work(settings: Settings) -> None:
    task = asyncio.current_task()
    assert task is not None
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    async with kube.connect() as direct:
        place = (settings.release_namespace, settings.deployment)
        lease = Lease(direct, *place, socket.gethostname())
        objects = Objects(settings, lease.require)
        try:
            await objects.probe()
        except FailedError:
            sys.exit("The snapshot store takes no write. Check the chart's values under snapshots.")
        metrics.serve()
        await lease.acquire()
        try:
            async with vital_tasks() as launch:
                launch(lease.keep())
                await asyncio.to_thread(objects.clear_drafts)
                # The Lease outlives the release, and a backup does not bring its UID back.
                held = await direct.get(kinds.LEASE, *place)
                assert held is not None
                worker = Worker(direct.guarded_by(lease.require), objects, held["metadata"]["uid"], settings)
                await worker.start(launch)
                await asyncio.Event().wait()
        finally:
            await lease.release()


if __name__ == "__main__":
    raise_open_file_limit()
    logs.configure()
    with contextlib.suppress(asyncio.CancelledError):
        asyncio.run(work(Settings()))
