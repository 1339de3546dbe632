"""HTTP/1.1 to an application, over tunnels that are kept for its next request."""

import asyncio
import time
from collections.abc import Hashable

import h11

from execbay_api.features.ports.tunnels import Tunnel
from execbay_executor.protocol.limits import KIB

HEAD_BYTES = 64 * KIB

# Node closes an idle connection after 5 s.
_KEPT_SECONDS = 4
_KEPT = 16
# A reply in chunks of one byte would otherwise keep the event loop from every other call.
_EVENTS_IN_A_TURN = 32


class Upstream:
    def __init__(self, tunnel: Tunnel) -> None:
        self.tunnel = tunnel
        self.http = h11.Connection(h11.CLIENT, max_incomplete_event_size=HEAD_BYTES)
        # Whether any byte has come for the present request.
        self.has_answered = False
        self._events = 0

    async def send(self, *events: h11.Event) -> None:
        await self.tunnel.send(b"".join(self.http.send(event) or b"" for event in events))

    async def next_event(self) -> object:
        self._events += 1
        if not self._events % _EVENTS_IN_A_TURN:
            await asyncio.sleep(0)
        while (event := self.http.next_event()) is h11.NEED_DATA:
            data = await self.tunnel.receive()
            self.has_answered |= bool(data)
            self.http.receive_data(data)
        return event

    @property
    def is_reusable(self) -> bool:
        is_done = self.http.our_state is h11.DONE and self.http.their_state is h11.DONE
        return is_done and self.http.trailing_data == (b"", False) and self.tunnel.is_quiet


class Pool:
    def __init__(self) -> None:
        self._idle: dict[Hashable, dict[Upstream, tuple[float, asyncio.TimerHandle]]] = {}

    def take(self, key: Hashable, within_seconds: float = _KEPT_SECONDS) -> Upstream | None:
        """The one that was used last."""
        while idle := self._idle.get(key):
            upstream, (since, timer) = next(reversed(idle.items()))
            if time.monotonic() - since > within_seconds:
                break
            timer.cancel()
            self._remove(key, upstream)
            if upstream.tunnel.is_quiet:
                return upstream
            upstream.tunnel.close()
        return None

    def give_back(self, key: Hashable, upstream: Upstream) -> None:
        if not upstream.is_reusable or len(self._idle.get(key, ())) >= _KEPT:
            upstream.tunnel.close()
            return
        upstream.http.start_next_cycle()
        upstream.has_answered = False
        timer = asyncio.get_running_loop().call_later(_KEPT_SECONDS, self._expire, key, upstream)
        self._idle.setdefault(key, {})[upstream] = (time.monotonic(), timer)

    def _expire(self, key: Hashable, upstream: Upstream) -> None:
        self._remove(key, upstream)
        upstream.tunnel.close()

    def _remove(self, key: Hashable, upstream: Upstream) -> None:
        del self._idle[key][upstream]
        if not self._idle[key]:
            del self._idle[key]
