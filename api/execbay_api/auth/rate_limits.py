"""How much of an API replica one credential may take, so that it can't starve the others."""

import time
from collections import Counter

from execbay_api.auth.attempts import Attempts
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError

_BURST_SECONDS = 2


class RateLimits:
    def __init__(self, calls_per_second: int, open_calls: int) -> None:
        self._per_second = calls_per_second
        self._most_open = open_calls
        self._rate = Attempts(burst=calls_per_second * _BURST_SECONDS, interval=1 / calls_per_second)
        self._open: Counter[str] = Counter()

    def enter(self, identity: str) -> None:
        if self._open[identity] >= self._most_open:
            raise ApiError(
                Code.RATE_LIMITED, f"This credential has {self._most_open} calls open. Let one end."
            )
        if self._rate.wait(identity, now := time.monotonic()) > 0:
            raise ApiError(Code.RATE_LIMITED, f"A credential may make {self._per_second} calls a second.")
        self._rate.charge(identity, now)
        self._open[identity] += 1

    def leave(self, identity: str) -> None:
        self._open[identity] -= 1
        if not self._open[identity]:
            del self._open[identity]
