"""A command's output: the last few MiB, addressed by offsets that count every byte ever written."""

from itertools import compress
from typing import NamedTuple, Protocol

from execbay_executor.protocol.limits import LEAD_BYTES, PAGE_BYTES, RING_BYTES

_FLIP = bytes.maketrans(b"\0\1", b"\1\0")


class Held(Protocol):
    """The last bytes of an output, in memory or in a file."""

    @property
    def start(self) -> int: ...

    def read(self, start: int, end: int) -> bytes: ...


class Ring:
    def __init__(self, capacity: int) -> None:
        self.end = 0
        self._capacity = capacity
        self._bytes = bytearray()

    @property
    def start(self) -> int:
        return self.end - len(self._bytes)

    def append(self, data: bytes) -> None:
        while data:
            position = self.end % self._capacity
            piece, data = data[: self._capacity - position], data[self._capacity - position :]
            self._bytes[position : position + len(piece)] = piece
            self.end += len(piece)

    def read(self, start: int, end: int) -> bytes:
        """What is still held of the bytes from `start` up to `end`."""
        start = max(start, self.start)
        count = max(0, min(end, self.end) - start)
        position = start % self._capacity
        first = self._bytes[position : position + count]
        return bytes(first + self._bytes[: count - len(first)])

    def pieces(self) -> list[memoryview]:
        """All that is held, in order and not copied. Nothing can be appended while they are in use."""
        position, view = self.start % self._capacity, memoryview(self._bytes)
        return [view[position:], view[:position]]


class Excerpt(NamedTuple):
    # The bytes just before `data`, with which a reader can finish a character that a page's edge has cut.
    lead: bytes
    data: bytes


class Output:
    def __init__(self, split: bool, capacity: int = RING_BYTES) -> None:
        self.ring = Ring(capacity)
        # One byte for each of output, 1 where it came from stderr: unlike a list of runs, its size is fixed.
        self.origins = Ring(capacity) if split else None

    @property
    def held_bytes(self) -> int:
        return (self.ring.end - self.ring.start) * (2 if self.origins else 1)

    def append(self, data: bytes, from_stderr: bool = False) -> None:
        self.ring.append(data)
        if self.origins:
            self.origins.append(bytes([from_stderr]) * len(data))

    def run_at(self, offset: int, most: int) -> tuple[bytes, bool]:
        """The bytes from `offset` on that have one origin, and whether that is stderr."""
        if self.origins is None:
            return self.ring.read(offset, offset + most), False
        origins = self.origins.read(offset, offset + most)
        change = origins.find(1 - origins[0])
        return self.ring.read(offset, offset + (most if change < 0 else change)), bool(origins[0])

    def page(self, offset: int, size: int = PAGE_BYTES) -> list[Excerpt]:
        return excerpts_of(self.ring, self.origins, offset, size)


def excerpts_of(ring: Held, origins: Held | None, offset: int, size: int = PAGE_BYTES) -> list[Excerpt]:
    """The combined page, then its stdout and its stderr where they are kept apart."""
    data = ring.read(offset, offset + size)
    excerpts = [Excerpt(ring.read(offset - LEAD_BYTES, offset), data)]
    if origins:
        is_stderr = origins.read(offset, offset + size)
        earlier = origins.read(ring.start, offset)
        for origin, selected in enumerate((is_stderr.translate(_FLIP), is_stderr)):
            excerpts.append(Excerpt(_last_from(ring, origin, earlier), bytes(compress(data, selected))))
    return excerpts


def _last_from(ring: Held, origin: int, origins: bytes) -> bytes:
    lead, position = b"", len(origins)
    while len(lead) < LEAD_BYTES and (position := origins.rfind(origin, 0, position)) >= 0:
        lead = ring.read(ring.start + position, ring.start + position + 1) + lead
    return lead
