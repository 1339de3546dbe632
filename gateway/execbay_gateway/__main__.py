import asyncio
import contextlib
import signal
import socket
import sys
import tempfile
from pathlib import Path

import uvloop

from execbay_executor.system.descriptors import raise_open_file_limit
from execbay_gateway.gateway import Gateway
from execbay_gateway.settings import Settings
from execbay_kube import cluster as kube
from execbay_kube import logs


def _check_address(settings: Settings) -> None:
    if settings.exit and settings.binds:
        try:
            socket.create_server((str(settings.exit.source), 0)).close()
        except OSError as error:
            sys.exit(
                f"This node does not hold {settings.exit.source} ({error.strerror}). Put it on an "
                f"interface, or correct bind or nodeSelector for {settings.exit_for} in egress.addresses."
            )


async def main(settings: Settings) -> None:
    async with kube.connect() as cluster:
        with tempfile.TemporaryDirectory() as folder, contextlib.suppress(asyncio.CancelledError):
            running = asyncio.create_task(Gateway(cluster, settings, Path(folder)).run())
            # Squid ends with the container.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, running.cancel)
            await running


if __name__ == "__main__":
    raise_open_file_limit()
    logs.configure()
    _check_address(settings := Settings())
    uvloop.run(main(settings))
