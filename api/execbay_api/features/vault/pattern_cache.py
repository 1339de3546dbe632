"""A large secret has tens of thousands of patterns, so they are made in a thread, and once for many jobs."""

import asyncio
from typing import NamedTuple

from cachetools import TTLCache

from execbay_api.features.vault.patterns import Patterns, forms_of, lines_of

_QUICK_BYTES = 1024
_KEPT_PATTERNS = 100_000
_KEPT_SECONDS = 60


class _Secrets(NamedTuple):
    values: frozenset[bytes]
    private_keys: frozenset[bytes]


class PatternCache:
    def __init__(self) -> None:
        self._kept: TTLCache[_Secrets, Patterns] = TTLCache(_KEPT_PATTERNS, _KEPT_SECONDS, getsizeof=len)
        # Threads compete with the event loop for the interpreter, so there is only one.
        self._making = asyncio.Lock()

    async def of(self, values: frozenset[bytes], private_keys: frozenset[bytes]) -> Patterns:
        secrets = _Secrets(values, private_keys)
        self._kept.expire()
        if sum(map(len, values)) <= _QUICK_BYTES:
            return _make(secrets)
        if (patterns := self._kept.get(secrets)) is None:
            async with self._making:
                if (patterns := self._kept.get(secrets)) is None:
                    patterns = await asyncio.to_thread(_make, secrets)
                    if len(patterns) <= _KEPT_PATTERNS:
                        self._kept[secrets] = patterns
        return patterns


def _make(secrets: _Secrets) -> Patterns:
    return Patterns(
        {form for value in secrets.values for form in forms_of(value)},
        {line for key in secrets.private_keys for line in lines_of(key)},
    )
