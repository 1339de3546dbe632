"""Limits on how often something may happen. Pure: the clock is an argument."""

from collections.abc import Hashable

from cachetools import LRUCache

_TRACKED = 50_000


class Attempts:
    """Each key may be charged `burst` times at once, and once more for every `interval` that passes."""

    def __init__(self, burst: int, interval: float) -> None:
        self._burst = burst
        self._interval = interval
        self._clear_at: LRUCache[Hashable, float] = LRUCache(_TRACKED)

    def wait(self, key: Hashable, now: float) -> float:
        """Seconds until the next attempt is allowed."""
        return max(0, self._clear_at.get(key, now) - now - (self._burst - 1) * self._interval)

    def charge(self, key: Hashable, now: float) -> None:
        self._clear_at[key] = max(self._clear_at.get(key, now), now) + self._interval

    def refund(self, key: Hashable) -> None:
        if key in self._clear_at:
            self._clear_at[key] -= self._interval
