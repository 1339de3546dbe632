"""What is told of a file, and of a folder's contents."""

import contextlib
import os
import stat
from collections.abc import Iterator

from execbay_executor.commands import accounts
from execbay_executor.files.tree import labels
from execbay_executor.protocol.calls.tree import TREE_ENTRIES
from execbay_executor.protocol.channels import Message
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import MESSAGE_BYTES, MIB


class Describer:
    """It reads the names of users and groups once, so it is for one call."""

    def __init__(self) -> None:
        self._users, self._groups = accounts.names("/etc/passwd"), accounts.names("/etc/group")

    def entry(self, path: str) -> Message:
        status = os.lstat(path)
        link, kind = None, _kind(status)
        if stat.S_ISLNK(status.st_mode):
            link = os.path.realpath(path)
            with contextlib.suppress(OSError):
                kind = _kind(os.stat(path))
        return {
            "path": path,
            "kind": kind,
            "link": link,
            "size": status.st_size,
            "mode": status.st_mode,
            "owner": self._users.get(status.st_uid, str(status.st_uid)),
            "group": self._groups.get(status.st_gid, str(status.st_gid)),
            "modified_ns": status.st_mtime_ns,
            "labels": labels.read(path),
        }

    def entries(self, folder: str, depth: int) -> list[Message]:
        """By name, each folder before what it holds."""
        found: list[Message] = []
        size = 0
        for path in sorted(_within_limit(folder, depth), key=lambda path: path.split("/")):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
                found.append(self.entry(path))
                if (size := size + len(ascii(found[-1]))) > MESSAGE_BYTES // 2:
                    raise _too_many(f"{MESSAGE_BYTES // 2 // MIB} MiB")
        return found


def walk(folder: str, depth: float) -> Iterator[os.DirEntry[str]]:
    """It follows no link but `folder` itself, and passes over a folder below that goes or can't be read."""
    unvisited = [(folder, 1)]
    while unvisited:
        path, level = unvisited.pop()
        try:
            with os.scandir(path) as entries:
                for entry in entries:
                    yield entry
                    if level < depth and entry.is_dir(follow_symlinks=False):
                        unvisited.append((entry.path, level + 1))
        except OSError:
            if level == 1:
                raise


def _within_limit(folder: str, depth: int) -> Iterator[str]:
    for count, entry in enumerate(walk(folder, depth)):
        if count == TREE_ENTRIES:
            raise _too_many(f"{TREE_ENTRIES:,} entries")
        yield entry.path


def _kind(status: os.stat_result) -> str:
    """A link has the kind of what it leads to, and is `broken` if that is nothing."""
    return "folder" if stat.S_ISDIR(status.st_mode) else "broken" if stat.S_ISLNK(status.st_mode) else "file"


def _too_many(limit: str) -> RefusalError:
    return RefusalError(
        Refusal.INVALID_REQUEST, f"The list is over its limit of {limit}. Go less deep, or run find."
    )
