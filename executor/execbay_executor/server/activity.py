"""How long the container has had nothing to do. It is judged here, so an API restart changes nothing."""

import asyncio
import contextlib
import time
from collections.abc import Iterator

from execbay_executor.protocol.calls.activity import Hold, Retire
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import Refusal, RefusalError, StreamError
from execbay_executor.server.routes import C, Handler

# If the operator has not ended the pod by then, it has failed, and work is taken again.
_RETIREMENT_SECONDS = 30
_POLL_SECONDS = 0.02


class Activity:
    def __init__(self) -> None:
        self.stopping = False
        self._busy = 0
        self._active_at = time.monotonic()
        self._retired_until = 0.0

    @property
    def retired(self) -> bool:
        return time.monotonic() < self._retired_until

    @property
    def idle_seconds(self) -> float:
        return 0 if self._busy else time.monotonic() - self._active_at

    def begin(self) -> None:
        self._busy += 1

    def end(self) -> None:
        self._busy -= 1
        self.touch()

    def touch(self) -> None:
        self._active_at = time.monotonic()

    def require_open(self) -> None:
        """A refusal tells the caller that nothing was done, so it can go to the next pod."""
        if self.stopping or self.retired:
            raise RefusalError(Refusal.EXECUTOR_NOT_READY, "The workspace's container is being stopped.")

    def counting(self, handler: Handler[C]) -> Handler[C]:
        """The call is activity, unless it is refused."""

        async def counted(request: C, channel: Channel) -> None:
            self._busy += 1
            try:
                await handler(request, channel)
            except StreamError:
                self.touch()
                raise
            finally:
                self._busy -= 1
            self.touch()

        return counted

    async def hold(self, request: Hold, channel: Channel) -> None:
        """Keeps the container up until the caller leaves, for work that could not be repeated elsewhere."""
        self.require_open()
        try:
            with self.occupied():
                await channel.send_message({})
                await channel.receive()
        finally:
            if request.is_activity:
                self.touch()

    async def retire(self, request: Retire, channel: Channel) -> None:
        """Checks and closes in one step, so that no call slips in between and dies with the pod."""
        now, idle_seconds = time.monotonic(), self.idle_seconds
        if idle_seconds >= request.after_seconds:
            self._retired_until = now + _RETIREMENT_SECONDS
        await channel.send_message({"idle_seconds": idle_seconds})

    async def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._busy and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)

    @contextlib.contextmanager
    def occupied(self) -> Iterator[None]:
        self._busy += 1
        try:
            yield
        finally:
            self._busy -= 1
