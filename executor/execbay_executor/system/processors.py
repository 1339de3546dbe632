"""How many processors the container can keep busy, which is fewer than the node's that programs count."""

import contextlib
import functools
import math
import os
from pathlib import Path

from execbay_executor.protocol.limits import CORES_VARIABLE

# GNU nproc, OpenBLAS, MKL and PyTorch follow the first. A variable of their own would defeat a script's
# `OMP_NUM_THREADS=1`. MAKEFLAGS is left alone, since `-j` breaks a Makefile with missing dependencies.
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "CARGO_BUILD_JOBS",
    "CMAKE_BUILD_PARALLEL_LEVEL",
    "GOMAXPROCS",
    "MAX_JOBS",
    "NUMBA_NUM_THREADS",
    "PYTEST_XDIST_AUTO_NUM_WORKERS",
    "PYTHON_CPU_COUNT",
    "RAYON_NUM_THREADS",
)


@functools.cache
def thread_variables() -> dict[str, str]:
    if (cores := limit()) is None:
        return {}
    return dict.fromkeys(_THREAD_VARIABLES, str(min(cores, len(os.sched_getaffinity(0)))))


def limit(cgroups: Path = Path("/sys/fs/cgroup")) -> int | None:
    """The cgroup's quota in cores, rounded up, or else the limit that the pod declares."""
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        # No limit reads `max` in cgroup v2, and -1 in v1.
        with contextlib.suppress(OSError, ValueError):
            quota, period = (int(word) for name in files for word in (cgroups / name).read_text().split())
            if quota > 0:
                return math.ceil(quota / period)
    return int(declared) if (declared := os.environ.get(CORES_VARIABLE)) else None


def seconds_used(cgroups: Path = Path("/sys/fs/cgroup"), stat: Path = Path("/proc/stat")) -> float:
    """By cgroup v2, by v1, or by the kernel of a runtime that has one for each pod."""
    with contextlib.suppress(OSError):
        return int((cgroups / "cpu.stat").read_text().split()[1]) / 1e6
    with contextlib.suppress(OSError):
        return int((cgroups / "cpuacct/cpuacct.usage").read_text()) / 1e9
    return sum(map(int, stat.read_text().split()[1:4])) / os.sysconf("SC_CLK_TCK")
