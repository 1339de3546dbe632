"""The SSH server has a process of its own, so that its traffic holds up no HTTP call."""

import asyncio
import logging
import signal

import uvloop

from execbay_api.core import heap
from execbay_api.core.settings import Settings
from execbay_api.services import BaseServices
from execbay_api.sshd.parts import Parts
from execbay_api.sshd.server import Server
from execbay_executor.system.descriptors import raise_open_file_limit
from execbay_kube import cluster as kube
from execbay_kube import logs
from execbay_kube.background import vital_tasks

# After SIGTERM: accept on until the Service has dropped this pod, then let the connections finish.
_LAME_DUCK_SECONDS = 3
_DRAIN_SECONDS = 340


async def serve(settings: Settings) -> None:
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    async with kube.connect() as cluster, vital_tasks() as launch, asyncio.TaskGroup() as group:
        base = BaseServices(cluster, settings)
        parts = Parts(
            base.view, base.reads, base.caches.sessions, base.ssh, base.sandboxes, base.vault, base.notes
        )
        server = Server(parts, settings.ssh)
        base.start(launch)
        launch(heap.trim())
        listening = group.create_task(server.run())
        await stop.wait()
        await asyncio.sleep(_LAME_DUCK_SECONDS)
        listening.cancel()
        await server.drain(_DRAIN_SECONDS)


if __name__ == "__main__":
    raise_open_file_limit()
    # It logs every command.
    logs.configure(quiet=["asyncssh"], below=logging.ERROR)
    uvloop.run(serve(Settings()))
