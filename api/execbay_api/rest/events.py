"""A command's output as server-sent events."""

import contextlib
from collections.abc import AsyncIterator

from execbay_api.auth.caller import Caller
from execbay_api.core.shutdown import shutting_down
from execbay_api.features.commands.models import Page, Session
from execbay_api.features.commands.service import Commands

# A comment this often keeps proxies from closing a quiet stream.
_QUIET_SECONDS = 10


@contextlib.asynccontextmanager
async def events(
    commands: Commands, caller: Caller, handle: str, offset: int
) -> AsyncIterator[AsyncIterator[bytes]]:
    async def following(page: Page) -> AsyncIterator[bytes]:
        while True:
            yield _event("output", page.next_offset, page) if page.next_offset > page.offset else b":\n\n"
            if page.state != "running" and page.next_offset >= page.available_offset:
                yield _event("end", page.next_offset, Session.model_validate(page.model_dump()))
                return
            if shutting_down.is_set():
                return
            page = await commands.read(caller.current(), handle, page.next_offset, _QUIET_SECONDS)

    yield following(await commands.read(caller, handle, offset, 0))


def _event(name: str, offset: int, data: Session) -> bytes:
    return f"event: {name}\nid: {offset}\ndata: {data.model_dump_json()}\n\n".encode()
