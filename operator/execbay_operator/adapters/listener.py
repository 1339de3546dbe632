"""What a workspace's probe tries to reach. It is open to every pod, so only a policy can stand in the way."""

import asyncio


async def listen(port: int) -> asyncio.Server:
    return await asyncio.start_server(lambda _, writer: writer.close(), port=port, backlog=1024)
