"""100 and 1,000 Workspaces on simulated nodes, beside 30 real ones that are all in use.

SCALE=40,320,10 gives other numbers for the three.
"""

import asyncio
import contextlib
import os
import statistics
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import aiohttp

from benchmarks import servers, simulation, waiting
from benchmarks.costs import Costs, print_shares
from benchmarks.report import milliseconds, print_latency, verdict
from benchmarks.rig import Rig, call, rig
from benchmarks.waiting import Callers, Waits
from execbay_crds.executor import Executor
from execbay_crds.workspace import Workspace
from execbay_executor.system.tasks import first_of
from execbay_kube import kinds
from execbay_kube.cache import Cache

# Empty, and with no open range that holds the operator's address.
_NAMESPACE = "workspaces-quota"
_FEW, _MANY, _REAL = map(int, os.environ.get("SCALE", "100,1000,30").split(","))
# Someone calls when all have been submitted, and when these shares of the work are done.
_CALLS_AT = (0, 1 / 3, 2 / 3)
_STAND_INS = _REAL - len(_CALLS_AT) - 1
_STAND_INS_MILLICORES = 260
_REST_SECONDS = 30
_TOGETHER_SECONDS = 10
_PROGRESS_SECONDS = 30
_CALM_SECONDS = 3
_LOOK_SECONDS = 0.1
_PASSES = 'execbay_reconcile_seconds_count{queue="workspaces"}'


class _Figures(NamedTuple):
    seconds: float
    operator_mib: float
    api_mib: float
    p50: float
    writes: int
    costs: Costs


class _Restart(NamedTuple):
    waits: Waits
    operator_mib: float
    writes: int


async def measure(first: Rig) -> bool:
    if "OUTSIDE_URL" not in os.environ:
        print("\nScale is not measured: this needs the cluster in namespaces")
        return True
    async with contextlib.AsyncExitStack() as stack:
        sleepers = await _start(stack, len(_CALLS_AT))
        # One node of two cores has no room for so many default requests.
        share = f"{_STAND_INS_MILLICORES // _STAND_INS}m"
        stand_ins = await _start(stack, _STAND_INS, resources={"requests": {"cpu": share}})
        real = [first, *sleepers, *stand_ins]
        callers = await stack.enter_async_context(waiting.callers(sleepers))
        await stack.enter_async_context(simulation.simulating(stand_ins, _NAMESPACE))
        stack.push_async_callback(simulation.clear, first.cluster, _NAMESPACE)

        at_rest = await _waits_at_rest(callers)
        few = await _measure(real, _Convergence(first, _FEW))
        await asyncio.gather(simulation.clear(first.cluster, _NAMESPACE), callers.prepare())
        # What the callers cost counts against the larger size alone.
        many = await _measure(real, busy := _Convergence(first, _MANY, callers))
        print_shares(few.costs, many.costs, (_FEW, _MANY))
        restart = await _restart_operator(first, callers)

        print(f"\nFrom {_FEW} to {_MANY}")
        return all(
            [
                *_judge_growth(few, many, restart),
                *_judge_waits(at_rest, busy.waits, "during the convergence"),
                *_judge_waits(at_rest, [restart.waits], "after a restart"),
            ]
        )


async def _start(stack: contextlib.AsyncExitStack, count: int, **spec: Any) -> list[Rig]:
    started: list[Rig] = []
    while len(started) < count:
        batch = [rig(**spec) for _ in range(min(4, count - len(started)))]
        async with asyncio.TaskGroup() as group:
            entering = [group.create_task(stack.enter_async_context(each)) for each in batch]
        started += [each.result() for each in entering]
    return started


def _judge_growth(few: _Figures, many: _Figures, restart: _Restart) -> list[bool]:
    seconds, operator, api, p50 = (after / before for before, after in zip(few[:4], many[:4], strict=True))
    peak, writes = max(restart.operator_mib, many.operator_mib), few.writes + many.writes + restart.writes
    most = 1.1 * _MANY / _FEW
    return [
        verdict(f"the time to converge grows {seconds:.1f} times", f"{most:.3g}", seconds <= most),
        verdict(f"memory grows {operator:.2f} times, the API's {api:.2f}", "12", max(operator, api) <= 12),
        verdict(f"the operator's peak is {peak:.0f} MiB", "under 300", peak < 300),
        verdict(f"the p50 of `true` grows by {p50 - 1:.0%}", "under 20%", p50 < 1.2),
        verdict(f"{writes} writes at rest", "0", writes == 0),
    ]


def _judge_waits(at_rest: Waits, busy: list[Waits], when: str) -> list[bool]:
    ratios = [max(times) / usual for usual, *times in zip(at_rest, *busy, strict=True)]
    return [
        verdict(f"the slowest {name} {when} is {ratio:.1f} of one at rest", "3", ratio <= 3)
        for name, ratio in zip(Waits._fields, ratios, strict=True)
    ]


async def _waits_at_rest(callers: Callers) -> Waits:
    print("\nAt rest")
    await callers.prepare()
    samples = [await callers.wait() for _ in _CALLS_AT]
    await callers.clear()
    await _await_calm()
    usual = Waits(*map(statistics.median, zip(*samples, strict=True)))
    print(f"  As the median of {len(samples)}, {usual}")
    return usual


class _Convergence:
    """Lasts until each is Running, with a jail and an SSH port."""

    def __init__(self, first: Rig, count: int, callers: Callers | None = None) -> None:
        self.count = count
        self.seconds = 0.0
        self.waits: list[Waits] = []
        self._cluster = first.cluster
        self.callers = callers
        self._workspaces = Cache(first.cluster, kinds.WORKSPACE, [_NAMESPACE], Workspace.model_validate)
        self._executors = Cache(first.cluster, kinds.EXECUTOR, [_NAMESPACE], Executor.model_validate)
        self._workspaces.on_transition(self._workspace_changed)
        self._executors.on_transition(self._executor_changed)
        self._begun = self._running = self._equipped = 0
        self._submitted = asyncio.Event()

    async def run(self) -> None:
        async def both() -> None:
            await asyncio.gather(self._converge(), self._call())

        async with asyncio.timeout(300 + 2 * self.count):
            await first_of(self._workspaces.run(), self._executors.run(), self._show_progress(), both())

    def _workspace_changed(self, before: Workspace | None, after: Workspace | None) -> None:
        for each, sign in ((before, -1), (after, 1)):
            self._running += sign * bool(each and each.status.holds("Running"))

    def _executor_changed(self, before: Executor | None, after: Executor | None) -> None:
        for each, sign in ((before, -1), (after, 1)):
            self._begun += sign * bool(each)
            self._equipped += sign * bool(each and each.status.ssh_port and each.status.holds("SandboxReady"))

    @property
    def _done(self) -> int:
        return min(self._running, self._equipped)

    async def _converge(self) -> None:
        async def create() -> None:
            for number in numbers:
                metadata = {"namespace": _NAMESPACE, "name": f"{simulation.NAME}-{number}"}
                await self._cluster.create(kinds.WORKSPACE, {"metadata": metadata, "spec": simulation.SPEC})

        numbers, began = iter(range(self.count)), time.monotonic()
        await asyncio.gather(*(create() for _ in range(8)))
        self._submitted.set()
        await _until(lambda: self._done == self.count)
        self.seconds = time.monotonic() - began

    async def _call(self) -> None:
        await self._submitted.wait()
        for share in _CALLS_AT if self.callers else ():
            await self._call_at(share)

    async def _call_at(self, share: float) -> None:
        assert self.callers
        await _until(lambda: self._begun + self._done >= share * 2 * self.count)
        self.waits.append(await self.callers.wait())
        print(f"  With {self._begun} begun and {self._done} done, {self.waits[-1]}")

    async def _show_progress(self) -> None:
        while True:
            await asyncio.sleep(_PROGRESS_SECONDS)
            verdicts = (each.status.condition("Running") for each in self._workspaces.values())
            print(f"  … {self._done} done: {dict(Counter(each.reason for each in verdicts if each))}")


async def _until(holds: Callable[[], bool]) -> None:
    while not holds():  # noqa: ASYNC110
        await asyncio.sleep(_LOOK_SECONDS)


async def _measure(real: list[Rig], convergence: _Convergence) -> _Figures:
    first = real[0]
    print(f"\n{convergence.count} simulated Workspaces")
    passes, before = await servers.operator_metric(first, _PASSES), await Costs.so_far()
    await convergence.run()
    costs, passes = await before.since(), await servers.operator_metric(first, _PASSES) - passes
    print(f"  Converged in {convergence.seconds:.1f} s, with {passes / convergence.count:.1f} passes each")

    if convergence.callers:
        # An account's usage is written every minute while a workspace of it runs.
        await convergence.callers.clear()
        await _await_calm()
    # Commands cause no write, so they run meanwhile.
    before = await Costs.so_far()
    p50 = await _use([first], _REST_SECONDS - _TOGETHER_SECONDS)
    await _use(real, _TOGETHER_SECONDS)
    writes = _report(await before.since(), f"in {_REST_SECONDS} s of rest")
    (operator,), api = [await servers.memory_of(first, each, "VmHWM") for each in ("operator", "api")]
    print(f"  Peak memory: the operator {operator:.0f} MiB, an API replica {max(api):.0f} MiB")
    return _Figures(convergence.seconds, operator, max(api), p50, writes, costs)


async def _await_calm() -> None:
    """A stop or a deletion causes writes for a few seconds more."""
    async with asyncio.timeout(120):
        while True:
            before = await Costs.so_far()
            await asyncio.sleep(_CALM_SECONDS)
            if not (await before.since()).our_writes:
                return


async def _use(real: list[Rig], seconds: float) -> float:
    async def use(each: Rig) -> None:
        while time.monotonic() < deadline:
            times.append(await milliseconds(lambda: each.run("true")))

    times, deadline = list[float](), time.monotonic() + seconds
    await asyncio.gather(*map(use, real))
    return print_latency(f"`true` in {len(real)} at once, {len(times) / seconds:.0f} a second", times)


async def _restart_operator(first: Rig, callers: Callers) -> _Restart:
    """A new operator passes over every Workspace, as the old one would within ten minutes.

    That is done twice: once to count its writes, and once with a caller, who causes some.
    """
    print("\nA restarted operator")
    await callers.prepare()
    await _await_calm()
    before = await Costs.so_far()
    down = await milliseconds(lambda: _new_operator(first)) / 1000
    processor = await servers.operator_metric(first, "process_cpu_seconds_total")
    seconds = await milliseconds(lambda: _passed_over_all(first)) / 1000
    processor = await servers.operator_metric(first, "process_cpu_seconds_total") - processor
    print(f"  It acted after {down:.0f} s, and had passed over them all {seconds:.0f} s later")
    print(f"  Each took {processor * 1000 / _MANY:.1f} ms of its processor time")
    (peak,) = await servers.memory_of(first, "operator", "VmHWM")
    writes = _report(await before.since(), "by it")

    await _new_operator(first)
    waits = await callers.wait()
    print(f"  From a new operator's first pass to its {await _passes(first):.0f}th, {waits}")
    return _Restart(waits, peak, writes)


async def _new_operator(first: Rig) -> None:
    """Returns once it has made a pass."""
    await call(
        "kubectl", "-n", servers.RELEASE_NAMESPACE, "delete", "pods", f"-l{servers.COMPONENT}=operator"
    )
    async with asyncio.timeout(120):
        while not await _passes(first):  # noqa: ASYNC110
            await asyncio.sleep(_LOOK_SECONDS)


async def _passed_over_all(first: Rig) -> None:
    last, passes = -1.0, 0.0
    while passes < _MANY or passes != last:
        await asyncio.sleep(1)
        last, passes = passes, await _passes(first)


async def _passes(first: Rig) -> float:
    """None has been made while there is no pod, or it does not answer."""
    if any("podIP" in pod["status"] for pod in await servers.pods_of(first, "operator")):
        with contextlib.suppress(aiohttp.ClientError):
            return await servers.operator_metric(first, _PASSES)
    return 0


def _report(costs: Costs, when: str) -> int:
    print(f"  Writes {when}: {costs.our_writes or 'none'}")
    return sum(costs.our_writes.values())
