"""The container's memory, as its cgroup counts it, or as estimated where gVisor's cgroups don't."""

import os
from pathlib import Path

from execbay_executor.protocol.limits import MEMORY_VARIABLE
from execbay_executor.system import processes

# What the kernel can't take back by dropping caches: the names of cgroup v2, then those of v1.
_HELD = (b"anon", b"shmem", b"kernel_stack", b"pagetables", b"slab_unreclaimable", b"sock")
_HELD_V1 = (b"total_rss", b"total_shmem")
_UNLIMITED = 2**60


class Memory:
    def __init__(self, cgroups: Path = Path("/sys/fs/cgroup"), meminfo: Path = Path("/proc/meminfo")) -> None:
        if (cgroups / "memory.max").exists():
            folder, limit, events = cgroups, "memory.max", "memory.events"
            self._held: tuple[bytes, ...] = _HELD
        else:
            folder, limit, events = cgroups / "memory", "memory.limit_in_bytes", "memory.oom_control"
            self._held = _HELD_V1
        self._stat = folder / "memory.stat"
        self._events = folder / events
        self._events_descriptor: int | None = None
        self._meminfo = meminfo
        self._is_counted = self._stat.exists()
        # gVisor's cgroups show no limit, or the whole pod's.
        declared = None if self._is_counted else os.environ.get(MEMORY_VARIABLE)
        text = declared or _contents(folder / limit).strip()
        self.limit = int(text) if text.isdigit() and int(text) < _UNLIMITED else None

    def held(self) -> int:
        if not self._is_counted:
            return self._estimate()
        counters = _counters(self._stat)
        return sum(int(counters.get(name, 0)) for name in self._held)

    def cached(self) -> int:
        """The files' pages that the kernel can take back."""
        counters = _counters(self._stat)
        files = int(counters.get(b"file") or counters.get(b"total_cache") or 0)
        return max(0, files - int(counters.get(b"shmem") or counters.get(b"total_shmem") or 0))

    def kernel_kills(self) -> int:
        """Every command asks, so the file stays open."""
        if self._events_descriptor is None:
            try:
                self._events_descriptor = os.open(self._events, os.O_RDONLY)
            except FileNotFoundError:
                return 0
        _, _, count = (b"\n" + os.pread(self._events_descriptor, 4096, 0)).partition(b"\noom_kill ")
        return int(count.split()[0]) if count else 0

    def _estimate(self) -> int:
        """The lower of two upper bounds: the whole pod's use, and a sum that counts shared pages often."""
        rows = map(bytes.split, _contents(self._meminfo).splitlines())
        sizes = {row[0]: int(row[1]) * 1024 for row in rows}
        # gVisor counts the files of a tmpfs among these.
        whole_pod = sizes.get(b"AnonPages:", 0)
        if whole_pod < (self.limit or 0) // 2:
            return whole_pod
        resident = sum(each.resident_bytes for each in map(processes.read, processes.pids()) if each)
        return min(whole_pod, resident + sizes.get(b"Shmem:", 0))


def _counters(path: Path) -> dict[bytes, bytes]:
    words = _contents(path).split()
    return dict(zip(words[::2], words[1::2], strict=True))


def _contents(path: Path) -> bytes:
    # Sandboxed runtimes such as gVisor show only some of these files.
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(16384)
    except FileNotFoundError:
        return b""
