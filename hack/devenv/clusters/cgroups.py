"""The cgroups that hold a cluster, one in each hierarchy of cgroup v1."""

import os
from contextlib import suppress
from pathlib import Path

HIERARCHIES = Path("/sys/fs/cgroup")
USUAL_SHARES = 1024


def uses_v1() -> bool:
    return (HIERARCHIES / "memory" / "tasks").exists()


def below_own(name: str) -> list[Path]:
    """Below the caller's cgroups, the caller's limits still bind the cluster."""
    cgroups = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        hierarchy = HIERARCHIES / (controllers.removeprefix("name=") or "unified")
        if hierarchy.exists():
            cgroups.append(hierarchy / path.lstrip("/") / name)
    return cgroups


def create(cgroup: Path) -> None:
    cgroup.mkdir(exist_ok=True)
    # A new cpuset is empty, and takes no process until it is filled.
    for name in ("cpuset.cpus", "cpuset.mems"):
        if (cgroup / name).exists():
            (cgroup / name).write_text((cgroup.parent / name).read_text())


def double_processor_share(cgroup: Path) -> None:
    if (shares := cgroup / "cpu.shares").exists():
        shares.write_text(str(2 * USUAL_SHARES))


def try_to_remove(cgroup: Path) -> bool:
    """Fails while a process is left in it."""
    for folder, _, _ in os.walk(cgroup, topdown=False):
        with suppress(OSError):
            os.rmdir(folder)
    return not cgroup.exists()
