"""What a copy of a folder has to move, and in which portions. Pure."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from execbay.models import Entry
from execbay_executor.protocol.limits import CHECKSUM_FILE_BYTES, MIB
from execbay_executor.protocol.tar import Member

# A larger file goes alone, so that it can be resumed.
LARGE_BYTES = 8 * MIB

# A copy that breaks loses at most one archive's work.
_ARCHIVE_BYTES = 64 * MIB
_ARCHIVE_MEMBERS = 5000
_ARCHIVE_NAME_CHARACTERS = 256 * 1024


@dataclass(frozen=True)
class Copied:
    files: int
    bytes: int
    # Symbolic links, which are copied every time.
    links: int
    unchanged: int
    # What was left out, relative to the folder.
    skipped: tuple[str, ...]


class Item(NamedTuple):
    member: Member
    # What is at the remote end now.
    entry: Entry | None = None
    # The same for the hard links of one file.
    identity: Hashable = None
    is_unchanged: bool = False


class Plan:
    def __init__(self, items: list[Item]) -> None:
        self.folders = [item for item in items if item.member.kind == "folder"]
        self.skipped = [item.member.name for item in items if item.member.kind == "other"]
        self._links = [item for item in items if item.member.kind == "symlink"]
        by_identity: dict[Hashable, list[Item]] = {}
        for item in (item for item in items if item.member.kind == "file"):
            by_identity.setdefault(item.identity, []).append(item)
        needed = [names for names in by_identity.values() if not all(item.is_unchanged for item in names)]
        self.large = [names[0] for names in needed if _goes_alone(names)]
        self.small = [item for names in needed if not _goes_alone(names) for item in names] + self._links
        self.size = sum(names[0].member.size for names in needed)
        self._files = sum(map(len, needed))
        self.unchanged = sum(map(len, by_identity.values())) - self._files

    def result(self) -> Copied:
        left_out = set(self.skipped)
        links = sum(item.member.name not in left_out for item in self._links)
        return Copied(self._files, self.size, links, self.unchanged, tuple(self.skipped))


def in_doubt(items: list[Item]) -> list[Item]:
    """Files that look unchanged, and are small enough to make sure."""
    alike = (item for item in items if item.is_unchanged and item.member.kind == "file")
    return [item._replace(identity=None) for item in alike if item.member.size <= CHECKSUM_FILE_BYTES]


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Only a file's hard links can make one larger than its bytes allow, since they must travel together."""
    batch: list[Item] = []
    size = characters = 0
    for item in items:
        is_same_file = bool(batch) and item.identity is not None and item.identity == batch[-1].identity
        is_full = size >= _ARCHIVE_BYTES and not is_same_file
        if is_full or len(batch) >= _ARCHIVE_MEMBERS or characters >= _ARCHIVE_NAME_CHARACTERS:
            yield batch
            batch, size, characters = [], 0, 0
        batch.append(item)
        size += 0 if is_same_file else item.member.size
        characters += len(item.member.name)
    if batch:
        yield batch


def _goes_alone(names: list[Item]) -> bool:
    return len(names) == 1 and names[0].member.size > LARGE_BYTES
