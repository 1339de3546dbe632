"""Commands beside SWE-ReX's server, in pods of the same cluster."""

import asyncio
import contextlib
import functools
import statistics
import sysconfig
import time
from collections.abc import AsyncIterator

import aiohttp

from benchmarks.commands import new_stream
from benchmarks.processor import print_profile
from benchmarks.report import Step, medians, verdict
from benchmarks.rig import Rig, plain_pod, rig

_CALLERS = 16
_WORKSPACES = 4
_ROUNDS = 3
_SECONDS = 4


async def measure(first: Rig) -> bool:
    async with contextlib.AsyncExitStack() as stack:
        rigs = [first, *[await stack.enter_async_context(rig()) for _ in range(_WORKSPACES - 1)]]
        rivals = [await stack.enter_async_context(_swe_rex(each)) for each in rigs]
        print("\nRunning `true`, beside SWE-ReX")
        ours, stream, rival = await medians(
            {
                "POST /v1/exec, through the Service": (lambda: first.run("true"), 1000),
                "a new Kubernetes exec stream each time": (lambda: new_stream(first), 200),
                "SWE-ReX's /execute, to its pod": (rivals[0], 1000),
            }
        )
        await print_profile(lambda: first.run("true"), 3000)
        met = [
            verdict(f"p50 is 1/{stream / ours:.1f} of a new stream's", "1/15", ours <= stream / 15),
            verdict(f"p50 is {ours / rival:.2f} of SWE-ReX's", "1", ours <= rival),
        ]
        print(
            f"\nCommands a second, {_CALLERS} callers over {_WORKSPACES} workspaces, the median of {_ROUNDS}"
        )
        ways: list[list[Step]] = [
            [functools.partial(each.run, "true") for each in rigs],
            [functools.partial(new_stream, each) for each in rigs],
            rivals,
        ]
        rates = [[await _rate(way) for way in ways] for _ in range(_ROUNDS)]
        ours, stream, rival = (statistics.median(column) for column in zip(*rates, strict=True))
        met += [
            verdict(
                f"{ours:.0f}, {ours / stream:.1f} times a new stream's {stream:.0f}", "8", ours >= 8 * stream
            ),
            verdict(f"{ours:.0f}, {ours / rival:.2f} times SWE-ReX's {rival:.0f}", "1", ours >= rival),
        ]
    return all(met)


async def _rate(steps: list[Step]) -> float:
    async def caller(step: Step) -> int:
        count = 0
        while time.perf_counter() < began + _SECONDS:
            await step()
            count += 1
        return count

    began = time.perf_counter()
    counts = await asyncio.gather(*(caller(steps[number % len(steps)]) for number in range(_CALLERS)))
    return sum(counts) / (time.perf_counter() - began)


@contextlib.asynccontextmanager
async def _swe_rex(beside: Rig) -> AsyncIterator[Step]:
    """With the workspace's image, and the packages of .venv, which has uvloop and httptools for it too."""

    async def execute() -> None:
        async with http.post("/execute", json={"command": ["bash", "-c", "true"]}) as response:
            if (reply := await response.json()).get("exit_code") != 0:
                raise RuntimeError(f"SWE-ReX failed: {reply}")

    command = ["env", "PYTHONPATH=/lent", "python", "-m", "swerex", "--port", "8000", "--auth-token", "bench"]
    async with (
        plain_pod(beside, "swe-rex", command, sysconfig.get_path("purelib"), 8000) as address,
        aiohttp.ClientSession(f"http://{address}:8000", headers={"X-API-Key": "bench"}) as http,
    ):
        yield execute
