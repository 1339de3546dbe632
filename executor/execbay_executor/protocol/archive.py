"""All that is known of an archive outside a workspace: its pieces' digests and sizes, in order.

docs/snapshot-format.md describes the format. Every later release must read what this one writes.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import MIB

FORMAT = 1
SYSTEM, WORKSPACE, ROOT = PARTS = ("system", "workspace", "root")

DIGEST_BYTES = 32
# Both as stored and as unpacked.
PIECE_BYTES = 4 * MIB
PIECES = 200_000
LISTING_BYTES = 16 * MIB
# Of each part.
ENTRIES = 2_000_000

_DIGEST = re.compile(r"[0-9a-f]{64}")


def digest_of(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=DIGEST_BYTES).hexdigest()


def invalid(cause: str) -> RefusalError:
    return RefusalError(Refusal.INVALID_ARCHIVE, f"The archive is not valid: {cause}.")


def too_large(cause: str) -> RefusalError:
    return RefusalError(Refusal.ARCHIVE_TOO_LARGE, f"The archive is too large: {cause}.")


class Piece(NamedTuple):
    digest: str
    size: int

    @classmethod
    def of(cls, data: bytes) -> "Piece":
        return cls(digest_of(data), len(data))

    def check(self, data: bytes) -> bytes:
        if Piece.of(data) != self:
            raise invalid(f"the piece {self.digest} does not match its digest")
        return data


class Part(NamedTuple):
    pieces: tuple[Piece, ...] = ()
    entries: int = 0
    # Of the files' contents, without their holes.
    unpacked_bytes: int = 0

    @property
    def stored_bytes(self) -> int:
        return sum(piece.size for piece in set(self.pieces))


class Listing(NamedTuple):
    system: Part = Part()
    workspace: Part = Part()
    root: Part = Part()

    def pieces(self) -> Iterator[Piece]:
        """In the order in which they are applied. One may come more than once."""
        for part in self:
            yield from part.pieces

    @property
    def stored_bytes(self) -> int:
        return sum(piece.size for piece in set(self.pieces()))

    def encode(self) -> bytes:
        parts = {name: part._asdict() for name, part in zip(PARTS, self, strict=True)}
        return json.dumps({"format": FORMAT, **parts}, separators=(",", ":")).encode()

    @classmethod
    def decode(cls, data: bytes) -> "Listing":
        try:
            document = json.loads(data)
        except (ValueError, RecursionError):
            raise invalid("its listing is not JSON") from None
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise invalid(f"its listing is not of format {FORMAT}, the newest that this release reads")
        listing = cls(*(_part(document.get(name)) for name in PARTS))
        if sum(len(part.pieces) for part in listing) > PIECES:
            raise too_large(f"it has over {PIECES} pieces")
        return listing


def _part(document: object) -> Part:
    match document:
        case {"pieces": list(pieces), "entries": int(entries), "unpacked_bytes": int(size)}:
            if 0 <= entries <= ENTRIES and 0 <= size < 2**63:
                return Part(tuple(map(_piece, pieces)), entries, size)
    raise invalid("a part of its listing is malformed")


def _piece(document: object) -> Piece:
    match document:
        case [str(digest), int(size)] if _DIGEST.fullmatch(digest) and 0 < size <= PIECE_BYTES:
            return Piece(digest, size)
    raise invalid("a piece in its listing is malformed")
