import asyncio

import h11

from execbay_api.previews.upstream import Upstream


class Crumbs:
    """A tunnel on which a whole reply is waiting, in chunks of one byte."""

    async def send(self, _):
        pass

    async def receive(self):
        return b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + b"1\r\nx\r\n" * 1000


async def test_a_reply_in_tiny_chunks_lets_other_calls_run():
    upstream = Upstream(Crumbs())
    await upstream.send(h11.Request(method="GET", target="/", headers=[("host", "a")]), h11.EndOfMessage())
    other = asyncio.create_task(asyncio.sleep(0))

    for _ in range(100):
        await upstream.next_event()

    assert other.done()
