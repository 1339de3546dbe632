"""The SSH gateway has a process of its own, so that its traffic holds up no HTTP call."""

import asyncio
import logging
import signal

import uvloop

from execbay_api import services
from execbay_api.core.settings import Settings
from execbay_api.sshd.server import Server
from execbay_kube import logs

# After SIGTERM: accept on until the Service has dropped this pod, then let the connections finish.
_LAME_DUCK_SECONDS = 3
_DRAIN_SECONDS = 340


async def serve(settings: Settings) -> None:
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    async with services.running(settings) as running, asyncio.TaskGroup() as group:
        gateway = Server(running)
        listening = group.create_task(gateway.run())
        await stop.wait()
        await asyncio.sleep(_LAME_DUCK_SECONDS)
        listening.cancel()
        await gateway.drain(_DRAIN_SECONDS)


if __name__ == "__main__":
    # It logs every command.
    logs.configure(quiet=["asyncssh"], below=logging.ERROR)
    uvloop.run(serve(Settings()))
