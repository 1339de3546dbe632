"""A folder to be archived, and the walk through it."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterable, Iterator

# What a walk meets when something has been removed or replaced since its folder was read.
VANISHED = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ESTALE)


class Tree:
    """All of a folder. Paths are relative to it, and its own is empty."""

    def __init__(self, root: str, foreign: Iterable[str] = ()) -> None:
        self.root = root.rstrip("/")
        # Neither read nor written, like the mounts in a container.
        self.foreign = frozenset(foreign)
        self.above_foreign = frozenset(above for path in self.foreign for above in ancestors(path))

    def at(self, path: str) -> str:
        return f"{self.root}/{path}"

    def walk(self) -> Iterator[tuple[str, os.stat_result | None]]:
        """Each folder comes before its names, which are sorted. None stands for "as in the image"."""
        yield "", os.lstat(self.at(""))
        levels = [(self._paths_in(""), False)]
        while levels:
            paths, is_new = levels[-1]
            if (path := next(paths, None)) is None:
                levels.pop()
            elif path in self.foreign:
                # The image may have something of its own beneath a mount.
                yield path, None
            elif status := self._status(path):
                is_taken = is_new or self._may_differ(path, status)
                yield path, status if is_taken else None
                if is_taken and stat.S_ISDIR(status.st_mode):
                    levels.append((self._paths_in(path), is_new or self._is_new_folder(path, status)))

    def _may_differ(self, path: str, status: os.stat_result) -> bool:
        return True

    def _is_new_folder(self, path: str, status: os.stat_result) -> bool:
        """Whether all below it must be taken, however old."""
        return True

    def _status(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(self.at(path))
        except OSError as error:
            if error.errno not in VANISHED:
                raise
            return None

    def _paths_in(self, folder: str) -> Iterator[str]:
        names = []
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            names = sorted(os.listdir(self.at(folder)))
        return (f"{folder}/{name}" for name in names) if folder else iter(names)


def ancestors(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def remove(path: str) -> None:
    """Whatever is there, at any depth, and nothing behind a link."""
    pending = [path]
    while pending:
        place = pending.pop()
        with contextlib.suppress(FileNotFoundError):
            if not stat.S_ISDIR(os.lstat(place).st_mode):
                os.unlink(place)
            elif names := os.listdir(place):
                pending += [place, *(f"{place}/{name}" for name in names)]
            else:
                os.rmdir(place)
