"""A local folder that receives a remote one. The agent is root there, so no name or archive is trusted.

Only listed names are written. Every folder is made before the first link, and no link can take a folder's
place, so nothing is ever written through one.
"""

import contextlib
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from execbay import disk
from execbay.errors import LocalFileError, UnexpectedReplyError
from execbay.folders.plan import Item
from execbay.models import Entry
from execbay_executor.protocol import tar
from execbay_executor.protocol.errors import RefusalError


def top(root: Path, entry: Entry) -> Item:
    if root.exists() and not root.is_dir():
        raise LocalFileError(f"{root} is not a folder.")
    return Item(_member("", "folder", entry), entry, is_unchanged=root.exists())


def child(root: Path, folder: str, name: str, entry: Entry) -> Item:
    relative = f"{folder}/{name}" if folder else name
    left_out = Item(_member(relative, "other", entry))
    if entry.type == "other" or name != Path(name).name or name in ("", "..") or "\0" in name:
        return left_out
    try:
        status = (root / relative).lstat()
    except FileNotFoundError:
        return Item(_member(relative, entry.type, entry), entry, entry.etag)
    is_ordinary = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
    if not (is_ordinary or (stat.S_ISLNK(status.st_mode) and entry.type == "symlink")):
        return left_out
    if stat.S_ISDIR(status.st_mode) != (entry.type == "folder"):
        raise LocalFileError(
            f"Of {root / relative} and its source, only one is a folder. Nothing was copied."
        )
    return Item(_member(relative, entry.type, entry), entry, entry.etag, disk.is_same(status, entry))


def prepare(root: Path, items: list[Item]) -> None:
    """Makes the folders, and corrects the mode of a file that needs nothing else."""
    root.parent.mkdir(parents=True, exist_ok=True)
    for member, entry, _, is_unchanged in items:
        path = root / member.name
        if member.kind == "folder" and not is_unchanged:
            path.mkdir(member.mode | stat.S_IRWXU, exist_ok=True)
            if not os.access(path, os.W_OK | os.X_OK):
                path.chmod(member.mode | stat.S_IRWXU)
        elif member.kind == "file" and is_unchanged and entry and disk.modes_differ(path.lstat(), entry):
            with contextlib.suppress(PermissionError):
                path.chmod(member.mode)


def settle(root: Path, folders: list[Item]) -> None:
    """Last, and from the inside out: a mode may forbid writing, and writing changes the time."""
    for member, _, _, is_unchanged in reversed(folders):
        if not is_unchanged:
            with contextlib.suppress(PermissionError):
                os.utime(root / member.name, (member.modified,) * 2)
                (root / member.name).chmod(member.mode)


class Unpacker:
    """Takes each member that has arrived out of `wanted`. Each replaces its file whole, or not at all."""

    def __init__(
        self, root: Path, wanted: dict[str, Item], skipped: list[str], progress: Callable[[int], object]
    ) -> None:
        self._root = root
        self._wanted = wanted
        self._skipped = skipped
        self._progress = progress
        self._decoder = tar.Decoder()
        self._written: set[str] = set()
        self._open: tuple[BinaryIO, tar.Member] | None = None
        self._draft: Path | None = None

    def close(self) -> None:
        if self._open:
            self._open[0].close()
        if self._draft:
            self._draft.unlink(missing_ok=True)

    def write(self, data: bytes) -> None:
        with _distrusting():
            for event in self._decoder.feed(data):
                if isinstance(event, tar.Member):
                    self._begin(event)
                else:
                    self._fill(event)

    def finish(self) -> None:
        with _distrusting():
            self._decoder.finish()

    def _begin(self, member: tar.Member) -> None:
        item = self._wanted.get(member.name)
        if item is None or item.member.kind != ("file" if member.kind == "hardlink" else member.kind):
            return
        self._draft = draft = (self._root / member.name).with_name(disk.PARTIAL_PREFIX + secrets.token_hex(8))
        if member.kind == "file":
            self._open = disk.open_private(draft, "xb"), member
            self._fill(b"")
        elif member.kind == "hardlink":
            if member.link not in self._written or (first := self._root / member.link).is_symlink():
                raise tar.invalid(f"{tar.shown(member.name)} is a hard link to no earlier file in it")
            try:
                os.link(first, draft)
            except OSError:
                shutil.copy2(first, draft)
            self._place(draft, member)
        else:
            try:
                os.symlink(member.link, draft)
            except OSError:  # Windows lets few users make one, and some file systems have none.
                self._skipped.append(self._wanted.pop(member.name).member.name)
                return
            if os.utime in os.supports_follow_symlinks:
                os.utime(draft, (member.modified,) * 2, follow_symlinks=False)
            self._place(draft, member)

    def _fill(self, data: bytes) -> None:
        if not (self._open and self._draft):
            return
        file, member = self._open
        file.write(data)
        if file.tell() == member.size:
            file.close()
            self._open = None
            self._draft.chmod(member.mode)
            os.utime(self._draft, (member.modified,) * 2)
            self._place(self._draft, member)
            self._written.add(member.name)
            self._progress(member.size)

    def _place(self, draft: Path, member: tar.Member) -> None:
        draft.replace(self._root / member.name)
        self._draft = None
        del self._wanted[member.name]


def _member(name: str, kind: tar.Kind, entry: Entry) -> tar.Member:
    mode = int(entry.mode or ("755" if kind == "folder" else "644"), 8) & (
        0o1777 if kind == "folder" else 0o777
    )
    return tar.Member(name, kind, mode, entry.modified_at.timestamp(), entry.size if kind == "file" else 0)


@contextlib.contextmanager
def _distrusting() -> Iterator[None]:
    try:
        yield
    except RefusalError as refusal:
        raise UnexpectedReplyError(200, refusal.code, refusal.message) from None
