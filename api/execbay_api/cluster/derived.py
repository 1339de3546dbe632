"""Answers that depend only on the caches and the clock, kept until either could change them."""

import math
import time
from collections.abc import Hashable
from datetime import datetime
from typing import Generic, TypeVar

from execbay_api.cluster.caches import Caches

T = TypeVar("T")


class Derived(Generic[T]):
    def __init__(self, caches: Caches) -> None:
        self._caches = caches
        self._version = caches.version
        self._answers: dict[Hashable, tuple[T, float]] = {}

    def get(self, question: Hashable) -> T | None:
        answer, ends_at = self._answers.get(question, (None, 0.0))
        return answer if self._version == self._caches.version and time.time() < ends_at else None

    def put(self, question: Hashable, answer: T, *ends: datetime | None) -> None:
        """The answer must have been worked out since the last `await`."""
        if self._version != self._caches.version:
            self._version, self._answers = self._caches.version, {}
        self._answers[question] = answer, min((end.timestamp() for end in ends if end), default=math.inf)
