"""Our own client of Kubernetes, in the test's process."""

import asyncio
import contextlib

from execbay_kube import cluster as kube


@contextlib.asynccontextmanager
async def connected():
    """A closed TLS connection waits for its peer's goodbye, and the test's loop would end before that."""
    try:
        async with kube.connect() as cluster:
            yield cluster
    finally:
        for transport in list(asyncio.get_running_loop()._transports.values()):
            if transport.is_closing() or _is_saying_goodbye(transport.get_protocol()):
                transport.abort()
        await asyncio.sleep(0)


def _is_saying_goodbye(protocol):
    states = asyncio.sslproto.SSLProtocolState
    return getattr(protocol, "_state", None) in (states.FLUSHING, states.SHUTDOWN)
