"""A TCP connection that the workspace's pod makes, so that it comes from the workspace's address."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator

from execbay_api.core.job_error import JobError
from execbay_crds.target import Hop
from execbay_executor.protocol.calls.sandbox import OpenConnection
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import Refusal, RefusalError, StreamError
from execbay_executor.protocol.limits import FRAME_BYTES
from execbay_executor.system.tasks import first_of
from execbay_kube.stream import Stream

CONNECT_SECONDS = 20
_DIAL_ERRORS = {
    Refusal.DESTINATION_CLOSED: "host_not_allowed",
    Refusal.DESTINATION_UNREACHABLE: "host_unreachable",
}


@contextlib.asynccontextmanager
async def dialled(stream: Stream, hop: Hop) -> AsyncIterator[socket.socket]:
    """A socket whose other end is a connection from the workspace's pod."""
    with await stream.open(OpenConnection(host=hop.host, port=hop.port)) as channel:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                await channel.receive_reply()
        except RefusalError as refusal:
            raise JobError(_DIAL_ERRORS.get(refusal.code, refusal.code), refusal.message[:1000]) from None
        except TimeoutError:
            raise JobError(
                "host_unreachable", f"{hop.endpoint} did not answer in {CONNECT_SECONDS} seconds."
            ) from None
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_unix_connection(sock=ours, limit=FRAME_BYTES)
            relay = asyncio.create_task(_relay(channel, reader, writer))
            try:
                yield theirs
            finally:
                theirs.close()
                # It ends by itself once the last bytes, which may be a KILL, are on their way.
                await asyncio.wait([relay], timeout=1)
                relay.cancel()
                channel.close()


async def _relay(channel: Channel, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    async def outward() -> None:
        while data := await reader.read(FRAME_BYTES):
            await channel.send(data)

    async def inward() -> None:
        while data := await channel.receive(FRAME_BYTES):
            writer.write(data)
            await writer.drain()

    with contextlib.closing(writer), contextlib.suppress(StreamError, OSError):
        await first_of(outward(), inward())
