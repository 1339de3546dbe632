"""How long to leave the API server alone after it has failed."""

import random
from collections.abc import Iterator

_FIRST_SECONDS = 0.5
# Well within the time for which a cache counts as fresh.
_LONGEST_SECONDS = 10


class Pauses:
    """Each iteration doubles from the first to the longest, with jitter to spread clients out."""

    def __iter__(self) -> Iterator[float]:
        seconds = _FIRST_SECONDS
        while True:
            yield random.uniform(seconds / 2, seconds)
            seconds = min(2 * seconds, _LONGEST_SECONDS)
