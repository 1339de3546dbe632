"""Replaces secrets in a stream of bytes, wherever it is cut. It catches accidents only. Pure."""

import base64
import bisect
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

MASK = b"***"

# `base64` and `openssl` wrap their lines at these. A longer form is matched in pieces of the same sizes.
_WIDTHS = (76, 64)
# A shorter part of a secret would match ordinary text.
_SHORTEST = 4
_LONG_LINE = 40


def forms_of(value: bytes) -> set[bytes]:
    whole = value.strip()
    lines = [line.strip() for line in whole.splitlines()]
    wholes = {form for each in (value, whole, whole + b"\n") for form in _encodings(each)} if whole else set()
    parts = {whole, *wholes, *lines, *(_unaligned_base64(whole))}
    pieces = {piece for part in parts for piece in _pieces(part) if len(piece) >= _SHORTEST}
    return pieces | ({whole} if 0 < len(whole) < _SHORTEST else set())


def lines_of(private_key: bytes) -> set[bytes]:
    """For what the caller may not read. Short or overlapping pieces would let it guess a key bit by bit."""
    return {
        line for each in private_key.splitlines() if _LONG_LINE <= len(line := each.strip()) <= max(_WIDTHS)
    }


class Masker:
    def __init__(self, patterns: Iterable[bytes]) -> None:
        self._patterns = sorted(patterns)
        self._held = b""
        # How much of what is held a mask already stands for.
        self._covered = 0
        self._in_mask = False

    def feed(self, data: bytes, is_last: bool = False) -> bytes:
        """Holds back only an end that may yet become a secret."""
        if not self._patterns:
            return data
        text = self._held + data
        decided = len(text) if is_last else self._undecided_from(text)
        result, position = bytearray(), self._covered
        for start, end in sorted(self._matches(text, decided)):
            if start > position or not self._in_mask:
                result += text[position:start] + MASK
            position, self._in_mask = max(position, end), True
        if position < decided:
            result += text[position:decided]
            self._in_mask = False
        self._held, self._covered = text[decided:], max(0, position - decided)
        return bytes(result)

    def _matches(self, text: bytes, before: int) -> Iterator[tuple[int, int]]:
        for pattern in self._patterns:
            start = -1
            while 0 <= (start := text.find(pattern, start + 1)) < before:
                yield start, start + len(pattern)

    def _undecided_from(self, text: bytes) -> int:
        for start in range(max(0, len(text) - max(_WIDTHS)), len(text)):
            index = bisect.bisect_right(self._patterns, tail := text[start:])
            if index < len(self._patterns) and self._patterns[index].startswith(tail):
                return start
        return len(text)


def _encodings(value: bytes) -> Iterator[bytes]:
    yield from (base64.b64encode(value), base64.urlsafe_b64encode(value))
    for encoded in (quote(value), quote(value, safe=""), quote(value, safe="!*'()"), quote_plus(value)):
        yield encoded.encode()
        yield re.sub("%..", lambda escape: escape[0].lower(), encoded).encode()
    yield json.dumps(value.decode(errors="replace"))[1:-1].encode()


def _unaligned_base64(value: bytes) -> Iterator[bytes]:
    """Inside a longer text, such as `user:password`: the characters that depend on the value alone."""
    for before in range(3):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(bytes(before) + value)[(before * 8 + 5) // 6 : (before + len(value)) * 8 // 6]


def _pieces(form: bytes) -> Iterator[bytes]:
    for width in _WIDTHS:
        yield from (form[start : start + width] for start in range(0, len(form), width))
    yield form[-max(_WIDTHS) :]
