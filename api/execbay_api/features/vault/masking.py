"""Replaces secrets in a stream of bytes, wherever it is cut. It catches accidents only."""

import asyncio
import string
from collections.abc import AsyncIterator

from execbay_api.features.vault.patterns import LONGEST, Patterns

MASK = b"***"

_BASE64 = f"{string.ascii_letters}{string.digits}+/=".encode()
_TURN_BYTES = 16 * 1024


class Masker:
    """What is held back must tell nothing of a private key, or a caller could guess it letter by letter.

    So for a key's sake, any unfinished word of Base64 waits. Where a dialogue would stall on that, set
    `holds_words` to false: a key's line is then masked only if it comes in one piece.
    """

    def __init__(self, patterns: Patterns, holds_words: bool = True) -> None:
        self.holds_words = holds_words and patterns.has_key_lines
        self._patterns = patterns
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
        for start, end in sorted(self._patterns.matches(text, decided)):
            if start > position or not self._in_mask:
                result += text[position:start] + MASK
            position, self._in_mask = max(position, end), True
        if position < decided:
            result += text[position:decided]
            self._in_mask = False
        self._held, self._covered = text[decided:], max(0, position - decided)
        return bytes(result)

    async def feed_in_turns(self, data: bytes) -> AsyncIterator[bytes]:
        """Like `feed`, but other tasks run between the pieces of a large block."""
        if not self._patterns or len(data) <= _TURN_BYTES:
            yield self.feed(data)
            return
        for start in range(0, len(data), _TURN_BYTES):
            yield self.feed(data[start : start + _TURN_BYTES])
            await asyncio.sleep(0)

    def _undecided_from(self, text: bytes) -> int:
        earliest = max(0, len(text) - LONGEST)
        word = earliest + len(text[earliest:].rstrip(_BASE64)) if self.holds_words else len(text)
        starts = range(earliest, word)
        return next((each for each in starts if self._patterns.has_form_that_continues(text[each:])), word)
