"""Which ports the SSH Service should have.

A change makes every node go over all of them. So a large Service holds spare ports, and seldom changes.
"""

import random
from collections.abc import Collection

_LARGE = 40
_RANDOM = random.SystemRandom()


def ports_to_open(in_use: set[int], present: Collection[int], allowed: range) -> set[int]:
    spare = {port for port in present if port in allowed} - in_use
    wanted = min(len(in_use) // 4, len(allowed) - len(in_use)) if len(in_use) >= _LARGE else 0
    if len(spare) > wanted * 2:
        spare = set(_RANDOM.sample(list(spare), wanted))
    elif len(spare) < wanted / 2:
        spare |= set(_RANDOM.sample(list(set(allowed) - in_use - spare), wanted - len(spare)))
    return in_use | spare
