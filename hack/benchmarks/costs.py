"""What a stretch of time has cost the local cluster: processor time by program, and requests by kind."""

import contextlib
import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple, Self

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.rig import call
from execbay_crds.meta import GROUP

_MADE_BY_US = ("secrets", "configmaps", "persistentvolumeclaims", "networkpolicies", "services")
_WRITES = ("POST", "PUT", "PATCH", "APPLY", "DELETE")
_SHOWN = 16


class Request(NamedTuple):
    verb: str
    group: str
    resource: str

    def __str__(self) -> str:
        return f"{self.verb} {self.resource}"


class Costs(NamedTuple):
    milliseconds: Counter[str]
    # As the API server counts them, so a write that changes nothing counts too.
    requests: Counter[Request]

    @classmethod
    async def so_far(cls) -> Self:
        return cls(_milliseconds(), await _requests())

    async def since(self) -> "Costs":
        now = await self.so_far()
        return Costs(now.milliseconds - self.milliseconds, now.requests - self.requests)

    @property
    def our_writes(self) -> dict[str, int]:
        return {
            str(request): count
            for request, count in self.requests.items()
            if request.verb in _WRITES and (request.group == GROUP or request.resource in _MADE_BY_US)
        }


def print_shares(few: Costs, many: Costs, sizes: tuple[int, int]) -> None:
    """What grows in a straight line costs each workspace the same at both sizes."""

    def table(title: str, before: Counter[str], after: Counter[str]) -> None:
        print(f"\n  {title:<48}{sizes[0]:>8}{sizes[1]:>8}")
        rows = [(name, before[name], spent) for name, spent in after.most_common(_SHOWN)]
        for name, *both in [("in all", before.total(), after.total()), *rows]:
            shares = (f"{spent / size:8.1f}" for spent, size in zip(both, sizes, strict=True))
            print(f"  {name:<48}{''.join(shares)}")

    table("Processor time for each workspace, in ms", few.milliseconds, many.milliseconds)
    named = (Counter({str(kind): count for kind, count in each.requests.items()}) for each in (few, many))
    table("Requests for each workspace, from anyone", next(named), next(named))


async def _requests() -> Counter[Request]:
    counts: Counter[Request] = Counter()
    lines = (await call("kubectl", "get", "--raw", "/metrics")).splitlines(keepends=True)
    text = "".join(line for line in lines if line.startswith("apiserver_request_total"))
    for sample in (each for family in text_string_to_metric_families(text) for each in family.samples):
        labels = sample.labels
        counts[Request(labels["verb"], labels["group"], labels["resource"])] += int(sample.value)
    return counts


def _milliseconds() -> Counter[str]:
    """Of the processes in the node's network and their descendants, each with its ended children."""
    network, tick = Path("/proc/self/ns/net").readlink(), 1000 // os.sysconf("SC_CLK_TCK")
    parents, costs, on_node = dict[str, str](), dict[str, tuple[str, int]](), set[str]()
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            fields = (folder / "stat").read_text().rpartition(")")[2].split()
            parents[folder.name] = fields[1]
            costs[folder.name] = (_program(folder), sum(map(int, fields[11:15])) * tick)
            if (folder / "ns/net").readlink() == network:
                on_node.add(folder.name)

    def is_ours(pid: str) -> bool:
        return pid in on_node or (pid in parents and is_ours(parents[pid]))

    spent: Counter[str] = Counter()
    for pid in filter(is_ours, costs):
        program, cost = costs[pid]
        spent[program] += cost
    return spent


def _program(folder: Path) -> str:
    module = re.search(r"\0-m\0([\w.]+)", (folder / "cmdline").read_text(errors="replace"))
    return module[1] if module else (folder / "comm").read_text().strip()
