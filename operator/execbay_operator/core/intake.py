"""Lets new workspaces in only as fast as Kubernetes finds them nodes and volumes.

Its scheduler and its volume controller serve in order. A backlog that has reached them can't be overtaken,
and they go over all of it again and again, so it is better kept here.
"""

import math
import time
from collections.abc import Callable, Collection

from cachetools import TTLCache

Key = tuple[str, str]

# One that is stuck, or whose storage is slow, then holds up no other.
_LONGEST_SECONDS = 10
# A backlog pauses while someone waits for a start. Such pauses use up an allowance that other time refills,
# so steady callers take at most half of the time.
_ALLOWANCE_SECONDS = 30.0
_REMEMBERED_SECONDS = 600


class Intake:
    def __init__(
        self, places: int, is_new: Callable[[Key], bool], awaits_node: Callable[[Key], bool]
    ) -> None:
        self._places = places
        self._is_new = is_new
        self._awaits_node = awaits_node
        self._let_in_at: dict[Key, float] = {}
        # The watch still shows a workspace as new for a moment after its first pass.
        self._had_a_turn: TTLCache[Key, bool] = TTLCache(math.inf, _REMEMBERED_SECONDS)
        self._allowance, self._is_paused, self._looked_at = _ALLOWANCE_SECONDS, False, time.monotonic()

    def needs_a_turn(self, key: Key) -> bool:
        return self._is_new(key) and key not in self._had_a_turn

    def has_room(self, in_a_pass: Collection[Key], should_pause: bool) -> bool:
        lately = time.monotonic() - _LONGEST_SECONDS
        self._let_in_at = {
            key: at
            for key, at in self._let_in_at.items()
            if at > lately and (key in in_a_pass or self._awaits_node(key))
        }
        return not self._pauses(should_pause) and len(self._let_in_at) < self._places

    def let_in(self, key: Key) -> None:
        self._let_in_at[key] = time.monotonic()
        self._had_a_turn[key] = True

    def _pauses(self, should_pause: bool) -> bool:
        before, self._looked_at = self._looked_at, time.monotonic()
        gained = (self._looked_at - before) * (-1 if self._is_paused else 1)
        self._allowance = min(max(self._allowance + gained, 0), _ALLOWANCE_SECONDS)
        self._is_paused = should_pause and self._allowance > 0
        return self._is_paused
