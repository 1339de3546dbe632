"""Describing files and folders, and checking a caller's expectations of them."""

import contextlib
import heapq
import os
import stat
from collections.abc import Iterator

from execbay_executor.files import paths
from execbay_executor.files.paths import Path
from execbay_executor.protocol.calls.files import Conditional, DescribeSpace, ListFolder, ListInOrder
from execbay_executor.protocol.channels import Message
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import PROPERTY_BYTES
from execbay_executor.protocol.ordering import Place, Selection

# Holds what WebDAV clients attach to a file, so that it follows the file through a rename.
PROPERTIES = "user.execbay.properties"

_TYPES = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "symlink"}


def etag(status: os.stat_result) -> str:
    return f'"{status.st_ino:x}-{status.st_size:x}-{status.st_mtime_ns & (2**64 - 1):x}"'


def describe(name: str, status: os.stat_result) -> Message:
    return {
        "name": os.fsencode(name).hex(),
        "type": _TYPES.get(stat.S_IFMT(status.st_mode), "other"),
        "size": status.st_size,
        "mode": stat.S_IMODE(status.st_mode),
        "modified": status.st_mtime,
        "inode": status.st_ino,
        "etag": etag(status),
    }


def properties_of(target: int | str) -> bytes:
    """A volume without extended attributes has none."""
    try:
        value = os.getxattr(target, PROPERTIES, follow_symlinks=isinstance(target, int))
    except OSError:
        return b""
    return value if len(value) <= PROPERTY_BYTES else b""


def check_conditions(request: Conditional, path: Path, status: os.stat_result | None) -> None:
    def matches(tags: list[str]) -> bool:
        return status is not None and ("*" in tags or etag(status) in tags)

    if request.if_match is not None and not matches(request.if_match):
        state = "has changed since you read it" if status else "does not exist"
        raise RefusalError(Refusal.PRECONDITION_FAILED, f"{paths.shown(path)} {state}.")
    if status and (since := request.if_unmodified_since) is not None and int(status.st_mtime) > since:
        raise RefusalError(Refusal.PRECONDITION_FAILED, f"{paths.shown(path)} has changed since that time.")
    if matches(request.if_none_match or []):
        raise RefusalError(Refusal.PRECONDITION_FAILED, f"{paths.shown(path)} already exists.")


def describe_space(request: DescribeSpace) -> Message:
    with paths.folder([]) as folder:
        volume = os.fstatvfs(folder)
    used = max(0, volume.f_blocks - volume.f_bfree)
    return {"used": used * volume.f_frsize, "available": volume.f_bavail * volume.f_frsize}


def list_page(request: ListFolder) -> Message:
    """The first names after `after`. Only that many are held, however large the folder."""
    after, limit = os.fsdecode(bytes.fromhex(request.after)), request.limit
    entries = []
    with paths.folder(paths.from_wire(request.path)) as folder:
        with os.scandir(folder) as found:
            names = heapq.nsmallest(limit + 1, (entry.name for entry in found if entry.name > after))
        for name in names[:limit]:
            with contextlib.suppress(FileNotFoundError):
                entries.append(describe(name, os.stat(name, dir_fd=folder, follow_symlinks=False)))
                if request.properties:
                    entries[-1]["properties"] = properties_of(f"/proc/self/fd/{folder}/{name}").hex()
    return {"entries": entries, "next": os.fsencode(names[limit - 1]).hex() if len(names) > limit else None}


def list_in_order(request: ListInOrder) -> Message:
    selection = Selection(request.search, request.descending, bytes.fromhex(request.after), request.limit)
    with paths.folder(paths.from_wire(request.path)) as folder:
        selection.offer(_places(folder, request.sort))
        names = [os.fsdecode(place.name) for place in selection.page]
        entries = [describe(name, status) for name in names if (status := paths.peek(folder, name))]
    return {
        "entries": entries,
        "next": selection.next,
        "total": selection.total,
        "earlier": selection.earlier,
    }


def _places(folder: int, sort: str) -> Iterator[Place]:
    with os.scandir(folder) as found:
        for entry in found:
            name, is_folder = os.fsencode(entry.name), entry.is_dir(follow_symlinks=False)
            if sort == "name":
                yield Place(is_folder, 0, name)
            elif status := paths.peek(folder, entry.name):
                yield Place.of(sort, name, is_folder, status.st_size, status.st_mtime)
