"""The container's memory, as its cgroup counts it."""

from pathlib import Path

# What the kernel can't take back by dropping caches: the names of cgroup v2, then those of v1.
_HELD = (b"anon", b"shmem", b"kernel_stack", b"pagetables", b"slab_unreclaimable", b"sock")
_HELD_V1 = (b"total_rss", b"total_shmem")
_UNLIMITED = 2**60


class Memory:
    def __init__(self, cgroups: Path = Path("/sys/fs/cgroup")) -> None:
        if (cgroups / "memory.max").exists():
            folder, limit, events = cgroups, "memory.max", "memory.events"
            self._held: tuple[bytes, ...] = _HELD
        else:
            folder, limit, events = cgroups / "memory", "memory.limit_in_bytes", "memory.oom_control"
            self._held = _HELD_V1
        self._stat = folder / "memory.stat"
        self._events = folder / events
        text = _contents(folder / limit).strip()
        self.limit = int(text) if text.isdigit() and int(text) < _UNLIMITED else None

    def held(self) -> int:
        counters = _counters(self._stat)
        return sum(int(counters.get(name, 0)) for name in self._held)

    def kernel_kills(self) -> int:
        return int(_counters(self._events).get(b"oom_kill", 0))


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
