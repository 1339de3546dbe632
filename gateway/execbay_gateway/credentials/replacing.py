"""Masks the token in a reply as it streams, and leads its links back here, wherever it is cut. Pure."""

import functools
import re
from collections.abc import Mapping

from execbay_crds import spellings

# A shorter secret would be met in ordinary downloads, which masking would then damage.
SHORTEST = 8

_PRINTABLE = bytes(range(0x20, 0x7F))


@functools.lru_cache(maxsize=256)
def forms_of(values: frozenset[str]) -> tuple[bytes, ...]:
    """Whole ones only, the longest first. Pieces would let a caller guess a token bit by bit."""
    forms = set()
    for value in map(str.encode, values):
        forms |= {value, value.replace(b"/", rb"\/"), *spellings.encodings(value)}
        forms |= set(spellings.unaligned_base64(value))
    return tuple(sorted(forms, key=len, reverse=True))


def masked(text: bytes, forms: tuple[bytes, ...]) -> bytes:
    """The length stays, so Content-Length and ranges stay true."""
    for form in forms:
        text = text.replace(form, b"*" * len(form))
    return text


class Masking:
    """What waits for the next piece never depends on the token's letters, or the wait would spell it out.

    It is the end of an unfinished line, so events and lines of JSON pass at once.
    """

    def __init__(self, forms: tuple[bytes, ...]) -> None:
        self._forms = forms
        self._most_held = max(map(len, forms), default=1) - 1
        self._held = b""

    def feed(self, piece: bytes, is_last: bool) -> bytes:
        text = masked(self._held + piece, self._forms)
        earliest = max(0, len(text) - self._most_held)
        end = len(text) if is_last else earliest + len(text[earliest:].rstrip(_PRINTABLE))
        self._held = text[end:]
        return text[:end]


class Rewriting:
    def __init__(self, replacements: Mapping[bytes, bytes]) -> None:
        self._replacements = replacements
        self._pattern = re.compile(b"|".join(map(re.escape, replacements)))
        self._most_held = max(map(len, replacements)) - 1
        self._held = b""

    def feed(self, piece: bytes, is_last: bool) -> bytes:
        text = self._held + piece
        decided = len(text) if is_last else max(0, len(text) - self._most_held)
        result, position = bytearray(), 0
        for found in self._pattern.finditer(text):
            if found.start() >= decided:
                break
            result += text[position : found.start()] + self._replacements[found[0]]
            position = found.end()
        self._held = text[max(position, decided) :]
        return bytes(result + text[position:decided])
