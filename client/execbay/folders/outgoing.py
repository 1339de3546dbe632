"""A local folder, as items to send and as an archive of them."""

import os
import stat
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path

from execbay import disk
from execbay.errors import LocalFileError
from execbay.folders.plan import Item
from execbay.models import Entry
from execbay_executor.protocol import tar
from execbay_executor.protocol.limits import FRAME_BYTES

_KINDS: dict[int, tar.Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "symlink"}


def top(root: Path, entry: Entry | None) -> Item:
    if not stat.S_ISDIR((status := root.stat()).st_mode):
        raise LocalFileError(f"{root} is not a folder.")
    return Item(tar.Member("", "folder", status.st_mode & 0o1777, status.st_mtime), entry)


def children(root: Path, folder: str, there: Mapping[str, Entry]) -> Iterator[Item]:
    for path in sorted((root / folder).iterdir()):
        if disk.is_partial(path.name):
            continue
        status, entry = path.lstat(), there.get(path.name)
        member = tar.Member(
            f"{folder}/{path.name}" if folder else path.name,
            kind := _KINDS.get(stat.S_IFMT(status.st_mode), "other"),
            stat.S_IMODE(status.st_mode),
            max(0, int(status.st_mtime)),
            status.st_size if kind == "file" else 0,
            os.readlink(path) if kind == "symlink" else "",
        )
        is_unchanged = (
            entry is not None and disk.is_same(status, entry) and not disk.modes_differ(status, entry)
        )
        identity = (status.st_dev, status.st_ino) if status.st_nlink > 1 and status.st_ino else member.name
        yield Item(member, entry, identity, is_unchanged)


class Archive:
    """It can be read again for another attempt, and its length is known beforehand."""

    def __init__(self, root: Path, items: list[Item]) -> None:
        self._root = root
        self._members: list[tuple[bytes, tar.Member]] = []
        first_names: dict[Hashable, str] = {}
        for member, _, identity, _ in items:
            if (
                member.kind == "file"
                and (first := first_names.setdefault(identity, member.name)) != member.name
            ):
                member = member._replace(kind="hardlink", size=0, link=first)
            self._members.append((tar.header(member), member))
        sizes = (len(header) + each.size + len(tar.padding(each.size)) for header, each in self._members)
        self.length = sum(sizes) + len(tar.END)

    def pieces(self) -> Iterator[tuple[bytes, int]]:
        """Each with how many bytes of the files it holds."""
        pending, content = bytearray(), 0
        for header, member in self._members:
            pending += header
            for data in self._content(member) if member.kind == "file" else ():
                pending += data
                content += len(data)
                if len(pending) >= FRAME_BYTES:
                    yield bytes(pending), content
                    pending, content = bytearray(), 0
            pending += tar.padding(member.size)
        yield bytes(pending) + tar.END, content

    def _content(self, member: tar.Member) -> Iterator[bytes]:
        source = disk.Source.of(self._root / member.name)
        if source.size != member.size:
            raise source.changed()
        return source.pieces(range(source.size))
