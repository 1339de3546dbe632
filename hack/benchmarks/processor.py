"""Where the processor's time goes, on a cluster whose processes this one can see."""

import contextlib
import os
from collections import Counter
from pathlib import Path

from benchmarks.report import Step

# By a part of the command line. The first that fits counts.
_PARTS = {
    "execbay_api": "the API",
    "execbay_executor": "the supervisor",
    "benchmarks": "the client",
    **dict.fromkeys(("kube-apiserver", "kubelet", "containerd"), "Kubernetes' relays"),
}


async def print_profile(step: Step, count: int) -> None:
    before = _milliseconds()
    for _ in range(count):
        await step()
    shares = (f"{name} {spent / count:.2f}" for name, spent in (_milliseconds() - before).most_common())
    print(f"  Processor time for each, in ms: {', '.join(shares)}")


def _milliseconds() -> Counter[str]:
    spent: Counter[str] = Counter()
    tick = 1000 // os.sysconf("SC_CLK_TCK")
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            command = (folder / "cmdline").read_text(errors="replace")
            own_user, own_system, child_user, child_system = map(
                int, (folder / "stat").read_text().rpartition(")")[2].split()[11:15]
            )
            if name := next((name for part, name in _PARTS.items() if part in command), None):
                spent[name] += (own_user + own_system) * tick
                spent["Bash"] += (child_user + child_system) * tick * (name == "the supervisor")
    return spent
