"""Lays out one number for each day as bars, in hundredths of the plot. Pure."""

import math
from collections.abc import Mapping
from datetime import date, timedelta
from typing import NamedTuple


class Bar(NamedTuple):
    day: date
    value: float
    left: float
    width: float
    height: float


class Plot(NamedTuple):
    bars: list[Bar]
    # The value at the upper edge.
    top: float


def plot(values: Mapping[date, float], first: date, last: date) -> Plot:
    days = [first + timedelta(days=count) for count in range((last - first).days + 1)]
    top, slot = _round_above(max(values.values(), default=0) or 1), 100 / len(days)
    bars = [
        Bar(day, value := values.get(day, 0), (index + 0.15) * slot, 0.7 * slot, 100 * value / top)
        for index, day in enumerate(days)
    ]
    return Plot(bars, top)


def _round_above(value: float) -> float:
    """Its half is a round number too."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 3, 4, 6, 8, 10, 20) if step * power >= value)
