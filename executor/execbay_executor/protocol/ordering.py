"""A folder in the order that people read it: folders first, and file2 before file10. Pure.

The API orders the listing of an older supervisor by the same rules, so a cursor holds across a restart.
"""

import heapq
import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, NamedTuple, Self

Sort = Literal["name", "size", "modified"]

_DIGITS = re.compile(r"[0-9]+")
_MEASURE_BYTES = 8


class Place(NamedTuple):
    """All that decides where an entry stands."""

    is_folder: bool
    measure: int
    name: bytes

    @classmethod
    def of(cls, sort: str, name: bytes, is_folder: bool, size: int, modified: float) -> Self:
        measures = {"size": 0 if is_folder else size, "modified": int(modified * 1e6)}
        return cls(is_folder, min(max(measures.get(sort, 0), 0), 2**63), name)

    @classmethod
    def from_cursor(cls, cursor: bytes) -> Self:
        return cls(
            cursor[0] == 1, int.from_bytes(cursor[1 : 1 + _MEASURE_BYTES]), cursor[1 + _MEASURE_BYTES :]
        )

    @property
    def cursor(self) -> bytes:
        return bytes([self.is_folder]) + self.measure.to_bytes(_MEASURE_BYTES) + self.name


class Selection:
    """One page of the places that it is offered. It holds no more than that, however many they are."""

    def __init__(self, search: str, descending: bool, after: bytes, limit: int) -> None:
        self._search = _folded(search)
        self._descending = descending
        self._after = self._rank(Place.from_cursor(after)) if after else None
        self._limit = limit
        self._best: list[Place] = []
        # Of the places that fit the search: all, and those on earlier pages.
        self.total = self.earlier = 0

    def offer(self, places: Iterable[Place]) -> None:
        def candidates() -> Iterable[Place]:
            yield from self._best
            for place in places:
                if self._search in _folded(place.name.decode(errors="replace")):
                    self.total += 1
                    if self._is_earlier(place):
                        self.earlier += 1
                    else:
                        yield place

        first = heapq.nlargest if self._descending else heapq.nsmallest
        self._best = first(self._limit, candidates(), key=self._rank)

    @property
    def page(self) -> list[Place]:
        return self._best

    @property
    def next(self) -> str | None:
        """The next page's cursor, in hexadecimal."""
        return self._best[-1].cursor.hex() if self.earlier + len(self._best) < self.total else None

    def _is_earlier(self, place: Place) -> bool:
        if self._after is None:
            return False
        return self._rank(place) >= self._after if self._descending else self._rank(place) <= self._after

    def _rank(self, place: Place) -> tuple[bool, int, str, bytes]:
        spoken = _DIGITS.sub(lambda digits: digits[0].zfill(20), _folded(place.name.decode(errors="replace")))
        return place.is_folder == self._descending, place.measure, spoken, place.name


def _folded(text: str) -> str:
    """A Mac writes an accent as a character of its own, and a keyboard does not."""
    return unicodedata.normalize("NFD", text.casefold())
