"""An SSH agent's socket for one jail. Requests go to the caller, who alone has the key."""

import asyncio
import contextlib
import os

from execbay_executor.protocol.calls.sandbox import ServeAgent
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import StreamError
from execbay_executor.protocol.jail import AGENT_MESSAGE_BYTES, AGENTS_FOLDER

_CONNECTIONS = 32


def path(jail_id: str) -> str:
    return f"{AGENTS_FOLDER}/{jail_id}"


async def serve(request: ServeAgent, channel: Channel) -> None:
    turn = asyncio.Lock()
    writers: set[asyncio.StreamWriter] = set()

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writers.add(writer)
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, StreamError):
            while len(writers) <= _CONNECTIONS:
                if (length := int.from_bytes(await reader.readexactly(4))) > AGENT_MESSAGE_BYTES:
                    break
                question = await reader.readexactly(length)
                async with turn:
                    await channel.send_block(question)
                    answer = await channel.receive_block(AGENT_MESSAGE_BYTES)
                writer.write(len(answer).to_bytes(4) + answer)
                await writer.drain()
        writers.discard(writer)

    server = await asyncio.start_unix_server(converse, path(request.id))
    try:
        await channel.send_message({})
        await channel.failure()
    finally:
        server.close()
        os.unlink(path(request.id))
