"""What happened between two looks at a folder. Pure."""

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple, Self


class Seen(NamedTuple):
    inode: int
    mode: int
    uid: int
    gid: int
    size: int
    modified_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        # A folder's size and time only repeat what its entries tell.
        content = (0, 0) if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns)
        return cls(status.st_ino, status.st_mode, status.st_uid, status.st_gid, *content)


Look = dict[str, Seen]


def between(old: Look, new: Look) -> Iterator[tuple[str, str]]:
    """Each change's kind and name. As with inotify, a move is a `rename` of the old name and a `create`."""
    arrived = {name: seen for name, seen in new.items() if _is_another(seen, old.get(name))}
    gone = {name: seen for name, seen in old.items() if _is_another(seen, new.get(name))}
    moved = set(arrived.values()) & set(gone.values())
    for name in sorted(gone, reverse=True):
        if gone[name] in moved:
            yield "rename", name
        elif name not in new:
            yield "remove", name
    for name in sorted(arrived):
        yield "create", name
        if arrived[name] not in moved and stat.S_ISREG(arrived[name].mode) and arrived[name].size:
            yield "write", name
    for name, seen in new.items():
        if name not in arrived and seen != (before := old[name]):
            if (seen.size, seen.modified_ns) != (before.size, before.modified_ns):
                yield "write", name
            if (seen.mode, seen.uid, seen.gid) != (before.mode, before.uid, before.gid):
                yield "chmod", name


def _is_another(seen: Seen, other: Seen | None) -> bool:
    return other is None or (seen.inode, stat.S_IFMT(seen.mode)) != (other.inode, stat.S_IFMT(other.mode))
