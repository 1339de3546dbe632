"""100 and 1,000 Workspaces on simulated nodes, beside 30 real ones that are all in use."""

import asyncio
import contextlib
import os
import time
from collections import Counter
from typing import NamedTuple

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import servers, simulation
from benchmarks.report import medians, milliseconds, print_latency, verdict
from benchmarks.rig import Rig, call, rig
from execbay_crds.executor import Executor
from execbay_crds.meta import GROUP
from execbay_crds.workspace import Workspace
from execbay_executor.system.tasks import first_of
from execbay_kube import kinds
from execbay_kube.cache import Cache

# Empty, and with no open range that holds the operator's address.
_NAMESPACE = "workspaces-quota"
_FEW, _MANY, _REAL = 100, 1000, 30
_REST_SECONDS = 30
_USE_SECONDS = 10
_PROGRESS_SECONDS = 30
_PASSES = 'execbay_reconcile_seconds_count{queue="workspaces"}'
_MADE_BY_US = ("secrets", "configmaps", "persistentvolumeclaims", "networkpolicies", "services")


class _Figures(NamedTuple):
    seconds: float
    operator_mib: float
    api_mib: float
    p50: float
    writes: int


async def measure(first: Rig) -> bool:
    if "OUTSIDE_URL" not in os.environ:
        print("\nScale is not measured: this needs the cluster in namespaces")
        return True
    async with contextlib.AsyncExitStack() as stack:
        real = [first]
        while len(real) < _REAL:
            # One node of two cores has no room for so many default requests.
            made = [rig(resources={"requests": {"cpu": "10m"}}) for _ in range(min(4, _REAL - len(real)))]
            real += await asyncio.gather(*map(stack.enter_async_context, made))
        await stack.enter_async_context(simulation.simulating(real[1:], _NAMESPACE))
        stack.push_async_callback(simulation.clear, first.cluster, _NAMESPACE)
        few = await _measure(real, _FEW)
        await simulation.clear(first.cluster, _NAMESPACE)
        many = await _measure(real, _MANY)
        writes, peak = await _restart_operator(first)
        print(f"\nFrom {_FEW} to {_MANY}")
        seconds, operator, api, p50 = (after / before for before, after in zip(few[:4], many, strict=False))
        peak, writes = max(peak, many.operator_mib), writes + few.writes + many.writes
        return all(
            [
                verdict(f"the time to converge grows {seconds:.1f} times", "12", seconds <= 12),
                verdict(
                    f"memory grows {operator:.2f} times, the API's {api:.2f}", "12", max(operator, api) <= 12
                ),
                verdict(f"the operator's peak is {peak:.0f} MiB", "under 300", peak < 300),
                verdict(f"the p50 of `true` grows by {p50 - 1:.0%}", "under 20%", p50 < 1.2),
                verdict(f"{writes} writes at rest", "0", writes == 0),
            ]
        )


async def _measure(real: list[Rig], count: int) -> _Figures:
    first = real[0]
    print(f"\n{count} simulated Workspaces")
    before = [await servers.operator_metric(first, each) for each in ("process_cpu_seconds_total", _PASSES)]
    seconds = await milliseconds(lambda: _converge(first, count)) / 1000
    processor = await servers.operator_metric(first, "process_cpu_seconds_total") - before[0]
    passes = await servers.operator_metric(first, _PASSES) - before[1]
    print(f"  Converged in {seconds:.0f} s; the operator took {processor:.0f} s for {passes:.0f} passes")

    written = await _writes()
    await asyncio.sleep(_REST_SECONDS)
    writes = _report(await _writes() - written, f"in {_REST_SECONDS} s of rest")
    (p50,) = await medians({"`true`, from one caller": (lambda: first.run("true"), 4000)})
    await _use_all(real)
    (operator,), api = [await servers.memory_of(first, each, "VmHWM") for each in ("operator", "api")]
    print(f"  Peak memory: the operator {operator:.0f} MiB, an API replica {max(api):.0f} MiB")
    return _Figures(seconds, operator, max(api), p50, writes)


async def _converge(first: Rig, count: int) -> None:
    """Until each is Running, with a jail and an SSH port."""
    cluster, numbers = first.cluster, iter(range(count))
    workspaces = Cache(cluster, kinds.WORKSPACE, [_NAMESPACE], Workspace.model_validate, lambda _: None)
    executors = Cache(cluster, kinds.EXECUTOR, [_NAMESPACE], Executor.model_validate, lambda _: None)

    async def create() -> None:
        for number in numbers:
            metadata = {"namespace": _NAMESPACE, "name": f"{simulation.NAME}-{number}"}
            await cluster.create(kinds.WORKSPACE, {"metadata": metadata, "spec": simulation.SPEC})

    def done() -> int:
        return min(
            sum(each.status.holds("Running") for each in workspaces.values()),
            sum(
                bool(each.status.ssh_port and each.status.holds("SandboxReady"))
                for each in executors.values()
            ),
        )

    async def create_and_wait() -> None:
        await asyncio.gather(*(create() for _ in range(8)))
        while done() < count:  # noqa: ASYNC110
            await asyncio.sleep(0.5)

    async def show_progress() -> None:
        while True:
            await asyncio.sleep(_PROGRESS_SECONDS)
            verdicts = (each.status.condition("Running") for each in workspaces.values())
            print(f"  … {done()} done: {dict(Counter(each.reason for each in verdicts if each))}")

    async with asyncio.timeout(3 * count):
        await first_of(workspaces.run(), executors.run(), show_progress(), create_and_wait())


async def _use_all(real: list[Rig]) -> None:
    async def use(each: Rig) -> None:
        while time.monotonic() < deadline:
            times.append(await milliseconds(lambda: each.run("true")))

    times, deadline = list[float](), time.monotonic() + _USE_SECONDS
    await asyncio.gather(*map(use, real))
    print_latency(f"`true` in {len(real)} at once, {len(times) / _USE_SECONDS:.0f} a second", times)


async def _restart_operator(first: Rig) -> tuple[int, float]:
    """A new operator passes over every Workspace, as the old one would within ten minutes."""
    written, began = await _writes(), time.monotonic()
    for verb in ("restart", "status"):
        await call("kubectl", "-n", servers.RELEASE_NAMESPACE, "rollout", verb, "deployment/execbay-operator")
    last, passes = -1.0, 0.0
    while passes < _MANY or passes != last:
        await asyncio.sleep(2)
        with contextlib.suppress(aiohttp.ClientError):
            last, passes = passes, await servers.operator_metric(first, _PASSES)
    print(f"  A new operator has passed over them all after {time.monotonic() - began:.0f} s")
    (peak,) = await servers.memory_of(first, "operator", "VmHWM")
    return _report(await _writes() - written, "by it"), peak


async def _writes() -> Counter[str]:
    """As the API server counts them, so one that changes nothing counts too."""
    counts: Counter[str] = Counter()
    lines = (await call("kubectl", "get", "--raw", "/metrics")).splitlines(keepends=True)
    text = "".join(line for line in lines if line.startswith("apiserver_request_total"))
    for sample in (each for family in text_string_to_metric_families(text) for each in family.samples):
        labels = sample.labels
        is_ours = labels["group"] == GROUP or labels["resource"] in _MADE_BY_US
        if is_ours and labels["verb"] in ("POST", "PUT", "PATCH", "APPLY", "DELETE"):
            counts[f"{labels['verb']} {labels['resource']}"] += int(sample.value)
    return counts


def _report(writes: Counter[str], when: str) -> int:
    print(f"  Writes {when}: {dict(writes) or 'none'}")
    return writes.total()
