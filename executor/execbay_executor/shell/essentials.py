"""Mends the files without which the container runtime starts no process here, and so opens no stream."""

import asyncio
import contextlib
import os
import stat
import time
from pathlib import Path
from typing import NamedTuple

_LOOK_SECONDS = 2.0
_TABLES = ("etc/passwd", "etc/group")
# The runtime reads the tables with Go's line scanner, which gives up at this length.
_LINE_BYTES = 64 * 1024


class _Node(NamedTuple):
    mode: int
    device: int
    target: str | None

    @classmethod
    def at(cls, path: Path) -> "_Node | None":
        try:
            status = os.lstat(path)
            return cls(status.st_mode, status.st_rdev, os.readlink(path) if path.is_symlink() else None)
        except OSError:
            return None


class Essentials:
    def __init__(self, root: Path = Path("/")) -> None:
        self._null = root / "dev/null"
        self._devices = {
            path: node
            for path in (root / "dev").iterdir()
            if (node := _Node.at(path)) and (stat.S_ISCHR(node.mode) or node.target)
        }
        self._held_null = os.open(self._null, os.O_PATH)
        # The size and time that each had when it was last found readable.
        self._tables: dict[Path, tuple[int, int] | None] = {root / name: None for name in _TABLES}

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            self._mend_devices()
            for path in self._tables:
                # The second is raised while a leak leaves no thread to be had.
                with contextlib.suppress(OSError, RuntimeError):
                    await asyncio.to_thread(self._mend_table, path)

    def mend_null(self) -> None:
        """Quick enough to come before every command."""
        with contextlib.suppress(OSError):
            status, node = os.lstat(self._null), self._devices.get(self._null)
            if node and (status.st_mode, status.st_rdev) == (node.mode, node.device):
                return
        self._mend_devices()

    def _mend_devices(self) -> None:
        for path, node in self._devices.items():
            # Another device may have been replaced on purpose, as /dev/random often is.
            if _Node.at(path) != node if path == self._null else not os.path.lexists(path):
                with contextlib.suppress(OSError):
                    self._restore(path, node)

    def _restore(self, path: Path, node: _Node) -> None:
        draft = path.with_name(f".{path.name}.new")
        draft.unlink(missing_ok=True)
        if node.target:
            draft.symlink_to(node.target)
        else:
            try:
                os.mknod(draft, node.mode, node.device)
                draft.chmod(stat.S_IMODE(node.mode))
            except PermissionError:
                if path != self._null:
                    raise
                # Some runtimes grant no CAP_MKNOD. The device lives on behind our descriptor.
                draft.symlink_to(f"/proc/{os.getpid()}/fd/{self._held_null}")
        if path.is_dir() and not path.is_symlink():
            _set_aside(path)
        draft.replace(path)
        self._devices[path] = _Node.at(path) or node

    def _mend_table(self, path: Path) -> None:
        """The runtime does without a table that is missing, but not with one that it can't read."""
        status = path.stat()
        if (version := (status.st_size, status.st_mtime_ns)) == self._tables[path]:
            return
        if stat.S_ISREG(status.st_mode) and _has_short_lines(path):
            self._tables[path] = version
        elif stat.S_ISFIFO(status.st_mode):
            # A runtime that is already stuck opening it goes on once a writer has come and gone.
            with open(path, "r+b", buffering=0):
                _set_aside(path)
        else:
            _set_aside(path)


def _has_short_lines(path: Path) -> bool:
    with open(path, "rb") as file:
        return all(len(line) < _LINE_BYTES for line in iter(lambda: file.readline(_LINE_BYTES), b""))


def _set_aside(path: Path) -> None:
    path.rename(path.with_name(f"{path.name}.unusable-{time.time_ns()}"))
