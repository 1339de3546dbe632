"""A tool's reply, and keeping its text within what a model's client accepts."""

import bisect
import json
from collections.abc import Callable
from typing import Any, NamedTuple

from execbay_executor.protocol.limits import KIB

TEXT_BYTES = 32 * KIB
FEWEST_BYTES = 4 * KIB
MOST_BYTES = 512 * KIB

Fields = dict[str, Any]


class Image(NamedTuple):
    data: bytes
    mime_type: str


class Reply(NamedTuple):
    structured: Fields
    # For the model, where that is less than programs get.
    shown: Fields | None = None
    image: Image | None = None


def as_text(fields: Fields) -> str:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


def fits(fields: Fields, most: int) -> bool:
    return len(as_text(fields).encode()) <= most


def longest(page: Callable[[int], Fields], length: int, most: int, least: int = 1) -> int:
    """How much of `length` makes a page of at most `most` bytes. With `least`, a reader always gets on."""
    if length <= least or (length <= most and fits(page(length), most)):
        return length
    counts = range(least + 1, min(length, most))
    return least + bisect.bisect(counts, False, key=lambda count: not fits(page(count), most))


def reading_on(fields: Fields, tool: str, name: str, value: object) -> Fields:
    advice = f"There is more. Call {tool} with {name}={value}."
    return fields if value is None else {**fields, "read_on": advice}


def clipped(fields: Fields, most: int) -> Fields:
    """The last resort, for what has no pages: ever shorter strings and lists."""
    length, shorter = most, fields
    while length and not fits(shorter, most):
        length //= 2
        shorter = {**_clip(fields, length), "clipped": True}
    return shorter


def _clip(value: Any, length: int) -> Any:
    match value:
        case str() if len(value) > length:
            return value[:length] + "…"
        case list():
            return [_clip(each, length) for each in value[:length]]
        case dict():
            return {name: _clip(each, length) for name, each in value.items()}
        case _:
            return value
