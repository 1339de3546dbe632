import statistics
import time
from collections.abc import Awaitable, Callable, Mapping

Step = Callable[[], Awaitable[object]]

_ROUNDS = 10


async def milliseconds(step: Step) -> float:
    began = time.perf_counter()
    await step()
    return (time.perf_counter() - began) * 1000


async def medians(steps: Mapping[str, tuple[Step, int]]) -> list[float]:
    """Times each step its number of times and prints it. They take turns, so drift hits them alike."""
    samples: dict[str, list[float]] = {name: [] for name in steps}
    for step, _ in steps.values():
        await step()
    for _ in range(_ROUNDS):
        for name, (step, count) in steps.items():
            samples[name] += [await milliseconds(step) for _ in range(count // _ROUNDS)]
    return [print_latency(name, times) for name, times in samples.items()]


def print_latency(name: str, times: list[float]) -> float:
    p50, p99 = statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[98]
    print(f"  {name:<44} p50 {p50:7.2f} ms   p99 {p99:7.2f} ms   n={len(times)}")
    return p50


def verdict(figure: str, target: str, met: bool) -> bool:
    print(f"  {figure:<60} target {target}: {'met' if met else 'MISSED'}")
    return met
