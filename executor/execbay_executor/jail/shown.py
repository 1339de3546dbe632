"""What an owner can see of the jails of direct SSH, for as long as they run."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from execbay_executor.protocol.calls.sandbox import ListJails, PeekJail, Shown
from execbay_executor.protocol.channels import Channel, Message
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import TAIL_BYTES, TEXT_BYTES

_TITLE_CHARACTERS = 200


@dataclass
class _Entry:
    id: str
    shown: Shown
    started_at: float
    tail: bytes = b""
    written: int = 0

    def note(self, block: bytes) -> None:
        """A block starts with its mark."""
        if self.shown.has_output:
            self.tail = (self.tail + block[max(1, len(block) - TAIL_BYTES) :])[-TAIL_BYTES:]
            self.written += len(block) - 1

    def summary(self) -> Message:
        return {
            "id": self.id,
            "owner": self.shown.owner,
            "command": self.shown.text[:_TITLE_CHARACTERS],
            "has_output": self.shown.has_output,
            "started_at": self.started_at,
            "available_offset": self.written,
        }


class ShownJails:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}

    @contextlib.contextmanager
    def showing(self, id: str, shown: Shown | None) -> Iterator[Callable[[bytes], None]]:
        """Yields what takes each block of the jail's output."""
        if shown is None:
            yield lambda _: None
            return
        entry = self._entries[id] = _Entry(id, shown, time.time())
        try:
            yield entry.note
        finally:
            del self._entries[id]

    async def list(self, _: ListJails, channel: Channel) -> None:
        await channel.send_message({"jails": [each.summary() for each in self._entries.values()]})

    async def peek(self, request: PeekJail, channel: Channel) -> None:
        if (entry := self._entries.get(request.id)) is None:
            raise RefusalError(Refusal.SESSION_NOT_FOUND, "That jail has ended.")
        summary, tail = entry.summary(), entry.tail
        await channel.send_message(summary)
        await channel.send_block(entry.shown.text.encode()[: TEXT_BYTES + 1])
        await channel.send_block(tail)
