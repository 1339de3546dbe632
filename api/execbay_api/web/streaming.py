"""A reply that is either complete, or visibly cut off."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager

from fastapi import Response
from starlette.types import Receive, Scope, Send

from execbay_api.core.errors import ApiError
from execbay_api.features.files.transfers import STALL_SECONDS

log = logging.getLogger(__name__)


class Streamed(Response):
    """Opens its source before it sends the status, so what is refused at once is an ordinary error."""

    def __init__(
        self,
        source: AbstractAsyncContextManager[AsyncIterator[bytes]],
        status: int,
        headers: Mapping[str, str],
    ) -> None:
        self._source = source
        self.status_code = status
        self.background = None
        self.init_headers(headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False
        disconnected = asyncio.create_task(_disconnection(receive))
        try:
            async with self._source as chunks:
                await send(
                    {"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers}
                )
                started = True
                async for chunk in chunks:
                    if disconnected.done():
                        return
                    async with asyncio.timeout(STALL_SECONDS):
                        await send({"type": "http.response.body", "body": chunk, "more_body": True})
                await send({"type": "http.response.body"})
        except (ApiError, TimeoutError) as error:
            if not started:
                raise
            # Returning without the body's end makes the server drop the connection.
            log.warning("A reply was cut off: %r", getattr(error, "code", "the reader stalled"))
        finally:
            disconnected.cancel()


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
