"""What in the container differs from its image: whatever has a `ctime` later than the start.

An archive names all that a changed folder holds, so a deletion needs no listing of the image.
"""

import contextlib
import errno
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator

from execbay_executor.archives.trees import Tree, ancestors

# File times are taken from a clock that lags by up to a tick.
_TICK_NS = 20_000_000
_PROBE_DEPTH = 3


class ImageChanges(Tree):
    """Make it before anything has changed."""

    def __init__(self, root: str, mounts: Iterable[str]) -> None:
        super().__init__(root, mounts)
        self._since = self._filesystem_now()
        self._clock_offset = self._least_offset = _clock_offset()
        # Only where the short walk can't be had: the inode of each of the image's folders.
        self._folders: dict[str, int] | None = None
        if not self._changes_show_in_parents():
            self._folders = dict(self._image_folders())

    @property
    def walks_everything(self) -> bool:
        return self._folders is not None

    def watch_clock(self) -> None:
        """After a step back, new changes look older than the start."""
        self._least_offset = min(self._least_offset, _clock_offset())

    def walk(self) -> Iterator[tuple[str, os.stat_result | None]]:
        self.watch_clock()
        return super().walk()

    def still_has(self, paths: Iterable[str]) -> bool:
        """Whether each is as in the image. Once that is hidden, only a new container brings it back."""
        same = {path for path, status in self.walk() if status is None}
        return all(path in same or not same.isdisjoint(ancestors(path)) for path in paths)

    def _may_differ(self, path: str, status: os.stat_result) -> bool:
        stepped_back = self._clock_offset - self._least_offset
        if status.st_ctime_ns >= self._since - (stepped_back + _TICK_NS if stepped_back > 1_000_000 else 0):
            return True
        # The runtime has copied up the folders above its mounts, so a change below may leave them old.
        return stat.S_ISDIR(status.st_mode) and (self.walks_everything or path in self.above_foreign)

    def _is_new_folder(self, path: str, status: os.stat_result) -> bool:
        """What is in a renamed folder keeps its times."""
        return self._folders is not None and self._folders.get(path) != status.st_ino

    def _filesystem_now(self) -> int:
        """In a virtual machine, the files' clock may be the host's."""
        try:
            os.chmod(root := self.at(""), stat.S_IMODE(os.stat(root).st_mode))
        except OSError:
            # An admission rule may have made the root read-only, which keeps no workspace from starting.
            return time.time_ns() - _TICK_NS
        return os.stat(root).st_ctime_ns

    def _changes_show_in_parents(self) -> bool:
        """So on overlayfs, where a folder of the image can't be renamed either, but for `redirect_dir`."""
        deep = (path for path, _ in self._image_folders() if path.count("/") >= _PROBE_DEPTH - 1)
        if (path := next((each for each in deep if each not in self.above_foreign), None)) is None:
            return False
        folder, aside = self.at(path), self.at(f"{path}.execbay-probe")
        try:
            parent = os.stat(os.path.dirname(folder))
            os.chmod(folder, stat.S_IMODE(os.stat(folder).st_mode))
            above = [each for each in ancestors(path) if each not in self.above_foreign]
            if not above or any(os.stat(self.at(each)).st_ctime_ns < self._since for each in above):
                return False
            os.rename(folder, aside)
        except OSError as error:
            return error.errno == errno.EXDEV
        os.rename(aside, folder)
        os.utime(os.path.dirname(folder), ns=(parent.st_atime_ns, parent.st_mtime_ns))
        return False

    def _image_folders(self) -> Iterator[tuple[str, int]]:
        pending = [""]
        while pending:
            parent = pending.pop()
            with contextlib.suppress(OSError), os.scandir(self.at(parent)) as found:
                for name in sorted(each.name for each in found if each.is_dir(follow_symlinks=False)):
                    if (path := f"{parent}/{name}".lstrip("/")) not in self.foreign:
                        pending.append(path)
                        yield path, os.lstat(self.at(path)).st_ino


def mount_points() -> set[str]:
    with open("/proc/self/mountinfo", "rb") as table:
        escaped = [line.split(b" ")[4] for line in table]
    paths = (re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), each) for each in escaped)
    return {os.fsdecode(path).lstrip("/") for path in paths} - {""}


def _clock_offset() -> int:
    return time.time_ns() - time.monotonic_ns()
