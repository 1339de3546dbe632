"""An archive that is unpacked out of sight, and merged into its folder only once all of it is there."""

import contextlib
import os
import shutil
import stat
import threading
import time
from collections import Counter
from collections.abc import Iterator

from execbay_executor.files import merging, paths
from execbay_executor.files.draft import temporary_name, write_all
from execbay_executor.files.paths import Path
from execbay_executor.protocol import tar
from execbay_executor.protocol.channels import Message

_TOP = "contents"


class Unpacking:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._decoder = tar.Decoder()
        self._counts = Counter(dict.fromkeys(("files", "folders", "links", "skipped", "bytes"), 0))
        # The file whose content is arriving, and how much of it is still to come.
        self._file: tuple[int, tar.Member] | None = None
        self._left = 0
        # The last member's folder stays open, since the next is most likely in it too.
        self._parent: tuple[Path, int] | None = None
        self._leave_parent = contextlib.ExitStack()
        # A cancelled caller closes this while its thread still writes.
        self._busy = threading.Lock()
        with contextlib.ExitStack() as cleanup:
            above = cleanup.enter_context(paths.nearest_folder(path))
            os.mkdir(name := temporary_name(), 0o700, dir_fd=above)
            cleanup.callback(shutil.rmtree, name, dir_fd=above, ignore_errors=True)
            self._hidden = cleanup.enter_context(paths.closing(paths.open_folder(name, above)))
            cleanup.enter_context(self._leave_parent)
            self._cleanup = cleanup.pop_all()

    def close(self) -> None:
        with self._busy, self._cleanup:
            if self._file:
                os.close(self._file[0])

    def write(self, data: bytes) -> None:
        with self._busy:
            for event in self._decoder.feed(data):
                if isinstance(event, tar.Member):
                    self._add(event)
                else:
                    self._fill(event)

    def commit(self) -> Message:
        with self._busy:
            self._decoder.finish()
            self._leave_parent.close()
            with self._folder([_TOP]) as top:
                merging.merge(top, self._path)
            return dict(self._counts)

    def _add(self, member: tar.Member) -> None:
        *above, name = _names(member.name)
        if member.kind == "other":
            self._counts["skipped"] += 1
            return
        if member.kind == "hardlink" and member.link == member.name:
            return  # As GNU tar writes a file that it was given twice.
        folder = self._enter(above)
        try:
            self._make(member, folder, name)
        except FileExistsError:
            # Of two members with one name the later counts, as tar has it.
            if member.kind == "folder" or stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
                raise tar.invalid(f"{tar.shown(member.name)} is a folder, and also something else") from None
            os.unlink(name, dir_fd=folder)
            self._make(member, folder, name)

    def _make(self, member: tar.Member, folder: int, name: str) -> None:
        times = (time.time(), member.modified)
        if member.kind == "file":
            self._begin_file(member, folder, name)
        elif member.kind == "folder":
            if not ((old := paths.peek(folder, name)) and stat.S_ISDIR(old.st_mode)):
                os.mkdir(name, dir_fd=folder)
            with paths.closing(paths.open_folder(name, folder)) as made:
                os.fchmod(made, member.mode)
                os.utime(made, times)
            self._counts["folders"] += bool(member.name)
        elif member.kind == "symlink":
            os.symlink(member.link, name, dir_fd=folder)
            os.utime(name, times, dir_fd=folder, follow_symlinks=False)
            self._counts["links"] += 1
        else:
            *above, first = _names(member.link)
            with self._folder(above) as source:
                if (old := paths.peek(source, first)) is None or stat.S_ISDIR(old.st_mode):
                    raise tar.invalid(f"{tar.shown(member.name)} is a hard link to no earlier file in it")
                os.link(first, name, src_dir_fd=source, dst_dir_fd=folder, follow_symlinks=False)
            self._counts["links"] += 1

    def _begin_file(self, member: tar.Member, folder: int, name: str) -> None:
        paths.require_room(folder, member.size)
        self._file = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), member
        self._left = member.size
        self._counts.update(files=1, bytes=member.size)
        self._fill(b"")

    def _fill(self, data: bytes) -> None:
        assert self._file is not None
        descriptor, member = self._file
        write_all(descriptor, data)
        self._left -= len(data)
        if not self._left:
            self._file = None
            with paths.closing(descriptor):
                os.fchmod(descriptor, member.mode)
                # The fraction keeps two versions of one second from sharing an ETag.
                now = time.time_ns()
                os.utime(descriptor, ns=(now, int(member.modified) * 10**9 + now % 10**9))
                # Starts the disk on it now, so that syncing each file later has little to wait for.
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)

    def _enter(self, names: Path) -> int:
        if self._parent is None or self._parent[0] != names:
            self._leave_parent.close()
            folder = self._leave_parent.enter_context(self._folder(names))
            self._leave_parent.enter_context(_keeping_time(folder))
            self._parent = names, folder
        return self._parent[1]

    def _folder(self, names: Path) -> contextlib.AbstractContextManager[int]:
        """Makes what is missing, and follows no link."""
        descriptor = os.dup(self._hidden)
        for depth, name in enumerate(names, 1):
            with paths.closing(descriptor) as above:
                if (old := paths.peek(above, name)) and not stat.S_ISDIR(old.st_mode):
                    culprit = tar.shown("/".join(names[1:depth]))
                    raise tar.invalid(f"it puts something inside {culprit}, which is a link or a file")
                if old is None:
                    with _keeping_time(above):
                        os.mkdir(name, dir_fd=above)
                descriptor = paths.open_folder(name, above)
            if old is None:
                merging.mark_as_implied(descriptor)
        return paths.closing(descriptor)


def _names(member: str) -> Path:
    return [_TOP, *member.split("/")] if member else [_TOP]


@contextlib.contextmanager
def _keeping_time(folder: int) -> Iterator[None]:
    """So that no list of folders and their times has to be held until the end."""
    status = os.fstat(folder)
    yield
    os.utime(folder, ns=(status.st_atime_ns, status.st_mtime_ns))
