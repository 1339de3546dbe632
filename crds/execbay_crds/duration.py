"""Lengths of time, such as `90s` and `1h30m`."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import Field

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}

# One or more parts, of which the first is not zero.
PATTERN = r"^[1-9][0-9]{0,4}[dhms]([0-9]{1,5}[hms]){0,3}$"

Duration = Annotated[str, Field(max_length=24, pattern=PATTERN)]


def length(duration: str) -> timedelta:
    return timedelta(seconds=sum(int(n) * _UNITS[unit] for n, unit in re.findall(r"(\d+)(\w)", duration)))


def written(seconds: int) -> str:
    parts = {"h": seconds // 3600, "m": seconds // 60 % 60, "s": seconds % 60}
    return "".join(f"{count}{unit}" for unit, count in parts.items() if count) or "0s"
