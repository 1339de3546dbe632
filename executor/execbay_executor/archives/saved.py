"""The system's changes as the volume holds them. Replacing one small file commits a save or a restore."""

import contextlib
import errno
import json
import os
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from execbay_executor.archives.entries import Entry, check_attributes
from execbay_executor.archives.trees import remove
from execbay_executor.protocol.archive import (
    LISTING_BYTES,
    PIECE_BYTES,
    ROOT,
    WORKSPACE,
    Listing,
    Part,
    Piece,
    invalid,
)
from execbay_executor.protocol.errors import RefusalError
from execbay_executor.protocol.limits import MIB

FOLDER = "/var/lib/execbay/system"
# A save in the background must not take the room that a command is about to write to.
_SPARE_SHARE, _MOST_SPARE_BYTES = 20, 64 * MIB
_PIECES_AHEAD = 16


class Record(NamedTuple):
    system: Part = Part()
    # What `system` was made on. None if there is none.
    image: str | None = None
    saved_at: float | None = None
    # The id of the last restore.
    restored: str | None = None
    # While that restore's folders are still to be moved in: the entry of each one's top, by its part.
    unfinished: dict[str, Entry] | None = None


class SavedSystem:
    def __init__(self, folder: str = FOLDER) -> None:
        self._folder = folder
        self._pieces = f"{folder}/pieces"
        self._record = f"{folder}/record.json"

    def load(self) -> Record:
        try:
            document = json.loads(_read(self._record, LISTING_BYTES))
            listing = Listing.decode(json.dumps(document["listing"]).encode())
            return _checked(Record(listing.system, *(document[name] for name in Record._fields[1:])))
        except FileNotFoundError:
            return Record()
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise invalid("the record of the saved system is damaged") from None

    def last_restore(self) -> str | None:
        try:
            return self.load().restored
        except RefusalError:
            return None

    def is_recorded(self) -> bool:
        return os.path.exists(self._record)

    def commit(self, record: Record) -> None:
        fields = record._asdict()
        document = {"listing": json.loads(Listing(fields.pop("system")).encode()), **fields}
        os.makedirs(self._pieces, mode=0o700, exist_ok=True)
        _sync(self._pieces)
        self._write(self._record, json.dumps(document).encode())
        _sync(self._folder)
        _sync(os.path.dirname(self._folder))

    def has(self, piece: Piece) -> bool:
        try:
            return os.stat(f"{self._pieces}/{piece.digest}").st_size == piece.size
        except FileNotFoundError:
            return False

    def put(self, piece: Piece, data: bytes) -> None:
        os.makedirs(self._pieces, mode=0o700, exist_ok=True)
        volume = os.statvfs(self._pieces)
        spare = min(volume.f_blocks * volume.f_frsize // _SPARE_SHARE, _MOST_SPARE_BYTES)
        if volume.f_blocks and volume.f_bfree * volume.f_frsize - piece.size < spare:
            raise OSError(errno.ENOSPC, "The volume has no room for the system's changes")
        self._write(f"{self._pieces}/{piece.digest}", data)

    def read(self, piece: Piece) -> bytes:
        try:
            return _read(f"{self._pieces}/{piece.digest}", PIECE_BYTES)
        except FileNotFoundError:
            raise invalid(f"the piece {piece.digest} is missing from the volume") from None

    def stored(self, part: Part) -> Iterator[bytes]:
        for number, piece in enumerate(part.pieces, _PIECES_AHEAD):
            # A volume that was just attached has nothing cached, and each read would wait in turn.
            for later in part.pieces[number : number + 1]:
                with contextlib.suppress(OSError), _opened(f"{self._pieces}/{later.digest}") as file:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_WILLNEED)
            yield self.read(piece)

    def sweep(self) -> None:
        """Frees what the record does not name, such as the pieces of a save that failed."""
        wanted = {piece.digest for piece in self.load().system.pieces}
        remove(f"{self._folder}/draft")
        with contextlib.suppress(FileNotFoundError):
            for name in set(os.listdir(self._pieces)) - wanted:
                remove(f"{self._pieces}/{name}")

    def discard(self, restored: str | None) -> None:
        """It needs no room that it has not freed, and nothing of the folder to be sound."""
        remove(self._folder)
        _sync(os.path.dirname(self._folder))
        if restored:
            self.commit(Record(restored=restored))

    def _write(self, place: str, data: bytes) -> None:
        remove(draft := f"{self._folder}/draft")
        with open(draft, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, place)


def _checked(record: Record) -> Record:
    """Commands can write to it, and a reset must still work."""
    if not all(isinstance(text, str | None) for text in (record.image, record.restored)):
        raise TypeError
    for name in (WORKSPACE, ROOT) if record.unfinished else ():
        check_attributes((record.unfinished or {})[name])
    return record


def _opened(place: str) -> BinaryIO:
    return open(place, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK))


def _read(place: str, most: int) -> bytes:
    with _opened(place) as file:
        return file.read(min(most, os.fstat(file.fileno()).st_size)) or b""


def _sync(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
