"""A local port whose connections are carried to a workspace, each in a WebSocket of its own."""

import asyncio
import contextlib
import json
import logging
import ssl
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple

import anyio.from_thread
import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, WebSocketException

# Within the API's limit for one message.
_CHUNK_BYTES = 128 * 1024
# The first connection may wait for the executor to start.
_OPEN_SECONDS = 120

log = logging.getLogger("execbay")


class Remote(NamedTuple):
    url: httpx.URL
    authorization: str
    trust: ssl.SSLContext


class Address(NamedTuple):
    host: str
    port: int


@contextlib.asynccontextmanager
async def async_forwarding(remote: Remote, local: Address) -> AsyncIterator[Address]:
    carrying: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        carrying.add(task := asyncio.create_task(_carry(remote, reader, writer)))
        task.add_done_callback(carrying.discard)

    server = await asyncio.start_server(accept, *local)
    try:
        yield Address(*server.sockets[0].getsockname()[:2])
    finally:
        server.close()
        for task in carrying:
            task.cancel()
        await asyncio.gather(*carrying, return_exceptions=True)


@contextlib.contextmanager
def forwarding(remote: Remote, local: Address) -> Iterator[Address]:
    """In a thread, so that the caller's own can use the port."""
    with (
        anyio.from_thread.start_blocking_portal() as portal,
        portal.wrap_async_context_manager(async_forwarding(remote, local)) as address,
    ):
        yield address


async def _carry(remote: Remote, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    is_secure = remote.url.scheme == "https"
    with contextlib.closing(writer):
        try:
            async with connect(
                str(remote.url.copy_with(scheme="wss" if is_secure else "ws")),
                additional_headers={"Authorization": remote.authorization},
                ssl=remote.trust if is_secure else None,
                compression=None,
                open_timeout=_OPEN_SECONDS,
                close_timeout=2,
                # An answer to a ping waits behind data that the server has not read yet.
                ping_timeout=None,
            ) as socket:
                await _pump(socket, reader, writer)
        except InvalidStatus as refusal:
            body = bytes(refusal.response.body).decode(errors="replace")
            # A proxy's refusal is no JSON.
            with contextlib.suppress(ValueError, KeyError, TypeError):
                body = str(json.loads(body)["message"])
            log.warning("A connection was refused with %d: %r", refusal.response.status_code, body[:500])
        except (OSError, WebSocketException) as error:
            log.warning("A connection broke: %s", error)


async def _pump(socket: ClientConnection, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """An empty message ends one direction, and the other goes on."""

    async def outward() -> None:
        data = None
        while data != b"":
            await socket.send(data := await reader.read(_CHUNK_BYTES))

    async def inward() -> None:
        while data := await socket.recv(decode=False):
            writer.write(data)
            await writer.drain()
        writer.write_eof()

    sending = asyncio.create_task(outward())
    closed = asyncio.create_task(socket.wait_closed())
    receiving = asyncio.create_task(inward())
    try:
        await asyncio.wait([sending, receiving], return_when=asyncio.FIRST_COMPLETED)
        # What has arrived is delivered also after the API has closed, but not to a program that has gone.
        if sending.done() and isinstance(sending.exception(), OSError):
            return
        await receiving
        await asyncio.wait([sending, closed], return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in (sending, closed, receiving):
            task.cancel()
        await asyncio.gather(sending, closed, receiving, return_exceptions=True)
