"""Runs at most one pass at a time for each object, and owns retries: kopf never repeats an event."""

import asyncio
import contextlib
import logging
import math
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable

from cachetools import TTLCache
from prometheus_client import Counter, Histogram

from execbay_kube.cluster import KubeError
from execbay_operator.core.intake import Intake

Key = tuple[str, str]

RESYNC_SECONDS = 600
# For a namespace in which we have no rights, since no event tells of their return.
UNSERVED_SECONDS = 15

# As many more may run for those for whom someone waits.
_AT_ONCE = 16
# A pass that takes longer is waiting for something, such as a supervisor, and costs nobody anything.
_BRIEF_SECONDS = 0.25
_FIRST_RETRY_SECONDS = 0.2
_LAST_RETRY_SECONDS = 15
_STUCK_SECONDS = 300
_SOON_SECONDS = 1
# About as long as a caller waits for a start.
HURRY_SECONDS = 60

_PASS_SECONDS = Histogram("execbay_reconcile_seconds", "Time for one pass over an object.", ["queue"])
_PASS_ERRORS = Counter("execbay_reconcile_errors", "Passes that failed, and will be repeated.", ["queue"])

log = logging.getLogger(__name__)


class WorkQueue:
    """`reconcile` takes a namespace and a name, and returns the seconds until it wants to run again."""

    def __init__(
        self,
        reconcile: Callable[[str, str], Awaitable[float | None]],
        name: str = "",
        is_starting: Callable[[Key], bool] = lambda _: False,
        intake: Intake | None = None,
    ) -> None:
        self._seconds, self._errors = _PASS_SECONDS.labels(name), _PASS_ERRORS.labels(name)
        self._reconcile = reconcile
        self._is_starting = is_starting
        self._intake = intake
        # In the order of their turns: those for whom someone waits, the rest, and new ones not yet let in.
        self._lanes: tuple[OrderedDict[Key, None], ...] = (OrderedDict(), OrderedDict(), OrderedDict())
        self._stirred = asyncio.Event()
        self._hurried: TTLCache[Key, bool] = TTLCache(math.inf, HURRY_SECONDS)
        self._wanted: set[Key] = set()
        self._busy_since: dict[Key, float] = {}
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        self._retry_seconds: dict[Key, float] = {}
        self._delayed: set[Key] = set()

    @property
    def stuck(self) -> bool:
        return any(time.monotonic() - since > _STUCK_SECONDS for since in self._busy_since.values())

    def wake(self, key: Key) -> None:
        if key not in self._wanted:
            self._wanted.add(key)
            if key not in self._busy_since:
                self._line_up(key)

    def hurry(self, key: Key) -> None:
        """Someone waits for this object, so for a while its passes go before the others."""
        front, *others = self._lanes
        self._hurried[key] = True
        for lane in others:
            if key in lane:
                front[key] = lane.pop(key)
                self._stirred.set()

    def wake_soon(self, key: Key) -> None:
        """For a pass that sums up many objects, so that a burst of changes costs one."""
        if key not in self._delayed:
            self._delayed.add(key)
            asyncio.get_running_loop().call_later(_SOON_SECONDS, self._end_delay, key)

    def _end_delay(self, key: Key) -> None:
        self._delayed.remove(key)
        self.wake(key)

    def _line_up(self, key: Key) -> None:
        self._lanes[key not in self._hurried][key] = None
        self._stirred.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                self._stirred.clear()
                while key := self._next():
                    self._wanted.remove(key)
                    self._busy_since[key] = time.monotonic()
                    group.create_task(self._pass(key))
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_BRIEF_SECONDS if any(self._lanes) else None):
                        await self._stirred.wait()

    def _next(self) -> Key | None:
        (front, back, new), busy, intake = self._lanes, len(self._busy_since), self._intake
        if front and busy < 2 * _AT_ONCE:
            return front.popitem(last=False)[0]
        if busy >= _AT_ONCE or self._gives_way():
            return None
        while back:
            key, _ = back.popitem(last=False)
            if not (intake and intake.needs_a_turn(key)):
                return key
            new[key] = None
        if new and intake and intake.has_room(self._busy_since, self._is_in_someones_way()):
            intake.let_in(key := new.popitem(last=False)[0])
            return key
        return None

    def _is_in_someones_way(self) -> bool:
        """Whether there is a backlog while someone waits for a start."""
        return sum(map(len, self._lanes[1:])) > _AT_ONCE and any(
            key in self._busy_since or self._is_starting(key) for key in self._hurried
        )

    def _gives_way(self) -> bool:
        """A start also needs the API server, so a backlog that is in its way moves one pass at a time."""
        lately = time.monotonic() - _BRIEF_SECONDS
        return any(since > lately for since in self._busy_since.values()) and self._is_in_someones_way()

    async def _pass(self, key: Key) -> None:
        if timer := self._timers.pop(key, None):
            timer.cancel()
        seconds = await self._attempt(key)
        del self._busy_since[key]
        self._stirred.set()
        if key in self._wanted:
            self._line_up(key)
        elif seconds is not None:
            self._timers[key] = asyncio.get_running_loop().call_later(seconds, self.wake, key)

    async def _attempt(self, key: Key) -> float | None:
        seconds = self._retry_seconds.pop(key, _FIRST_RETRY_SECONDS)
        try:
            with self._seconds.time(), self._errors.count_exceptions():
                return await self._reconcile(*key)
        except KubeError as error:
            log.warning("%s/%s: %s", *key, error)
        except Exception:
            log.exception("%s/%s: the pass failed", *key)
        self._retry_seconds[key] = min(seconds * 2, _LAST_RETRY_SECONDS)
        return seconds
