"""What a Masker looks for: the forms in which secrets may show, and a search for them all. Pure."""

import bisect
from collections.abc import Collection, Iterator

from execbay_crds.spellings import encodings, unaligned_base64

# `base64` and `openssl` wrap their lines at these. A longer form is matched in pieces of the same sizes.
_WIDTHS = (76, 64)
LONGEST = max(_WIDTHS)
# A shorter part of a secret would match ordinary text.
_SHORTEST = 4
_LONG_LINE = 40
# Up to this many, a search for each is quicker than a look-up at every byte.
_FEW = 200


def forms_of(value: bytes) -> set[bytes]:
    whole = value.strip()
    lines = [line.strip() for line in whole.splitlines()]
    wholes = {form for each in {value, whole, whole + b"\n"} for form in encodings(each)} if whole else set()
    parts = {whole, *wholes, *lines, *unaligned_base64(whole)}
    pieces = {piece for part in parts for piece in _pieces(part) if len(piece) >= _SHORTEST}
    return pieces | ({whole} if 0 < len(whole) < _SHORTEST else set())


def lines_of(private_key: bytes) -> set[bytes]:
    """For what the caller may not read. Short or overlapping pieces would let it guess a key bit by bit."""
    return {line for each in private_key.splitlines() if _LONG_LINE <= len(line := each.strip()) <= LONGEST}


class Patterns:
    def __init__(self, forms: Collection[bytes] = (), key_lines: Collection[bytes] = ()) -> None:
        self.has_key_lines = bool(key_lines)
        self._forms = sorted(forms)
        self._all = {*forms, *key_lines}
        self._searched: list[bytes] = []
        # By a pattern's first bytes, the lengths of all that start so.
        self._lengths: dict[bytes, bytes] = {}
        for pattern in self._all:
            if len(self._all) <= _FEW or len(pattern) < _SHORTEST:
                self._searched.append(pattern)
            elif len(pattern) not in (known := self._lengths.get(pattern[:_SHORTEST], b"")):
                self._lengths[pattern[:_SHORTEST]] = known + bytes([len(pattern)])

    def __len__(self) -> int:
        return len(self._all)

    def matches(self, text: bytes, before: int) -> Iterator[tuple[int, int]]:
        """The start and the end of each that starts before that position, in no order."""
        for pattern in self._searched:
            start = -1
            while 0 <= (start := text.find(pattern, start + 1)) < before:
                yield start, start + len(pattern)
        if lengths := self._lengths:
            for start in [each for each in range(before) if text[each : each + _SHORTEST] in lengths]:
                for length in lengths[text[start : start + _SHORTEST]]:
                    if (piece := text[start : start + length]) in self._all:
                        yield start, start + len(piece)

    def has_form_that_continues(self, text: bytes) -> bool:
        index = bisect.bisect_right(self._forms, text)
        return index < len(self._forms) and self._forms[index].startswith(text)


def _pieces(form: bytes) -> Iterator[bytes]:
    for width in _WIDTHS:
        yield from (form[start : start + width] for start in range(0, len(form), width))
    yield form[-LONGEST:]
