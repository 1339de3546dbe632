"""What moving files costs."""

import asyncio
import os
import statistics
from collections.abc import AsyncIterator, Awaitable, Callable

from benchmarks.report import medians, milliseconds, print_latency, verdict
from benchmarks.rig import Rig
from benchmarks.servers import first_output, memory_of

_MIB = 1024 * 1024
_MIBS = 1024
_ROUNDS = 3
_PIECE = os.urandom(_MIB)
_STDIN, _STDOUT = b"\0", b"\1"


async def measure(rig: Rig) -> bool:
    # In this order, so that the memory's peak is that of the transfers.
    return all([await _large_files(rig), await _small_file(rig)])


async def _large_files(rig: Rig) -> bool:
    print(f"\nMoving 1 GiB, the median of {_ROUNDS}")
    ways = {"up": (_upload, _bare_upload), "down": (_download, _bare_download)}
    before = await memory_of(rig, "api", "VmRSS", reset_peak=True)
    met = []
    for direction, both in ways.items():
        rates = [[await _rate(rig, transfer) for transfer in both] for _ in range(_ROUNDS)]
        ours, bare = (statistics.median(column) for column in zip(*rates, strict=True))
        figure = f"{direction}: {ours:.0f} MiB/s, {ours / bare:.2f} of a bare exec stream's {bare:.0f}"
        met.append(verdict(figure, "0.7", ours >= 0.7 * bare))
    growth = max(
        peak - start for peak, start in zip(await memory_of(rig, "api", "VmHWM"), before, strict=True)
    )
    met.append(
        verdict(f"an API replica's memory grew by at most {growth:.0f} MiB", "under 64 MiB", growth < 64)
    )

    for direction, (transfer, _) in ways.items():
        moving, times = asyncio.create_task(transfer(rig)), []
        while not moving.done():
            times.append(await milliseconds(lambda: rig.run("true")))
        await moving
        print_latency(f"`true` during a transfer {direction}", times)
    return all(met)


async def _small_file(rig: Rig) -> bool:
    async def read() -> None:
        async with rig.http.get("/files/small", raise_for_status=True) as response:
            if len(await response.read()) != 1024:
                raise RuntimeError("the small file came back short")

    print("\nReading 1 KiB")
    await rig.run("head -c 1024 /dev/urandom >small")
    ours, command = await medians(
        {"GET /files/small": (read, 1000), "`true`": (lambda: rig.run("true"), 1000)}
    )
    return verdict(f"p50 is {ours / command:.2f} of that of `true`", "at most 1", ours <= command)


async def _rate(rig: Rig, transfer: Callable[[Rig], Awaitable[None]]) -> float:
    # So that no transfer pays for the disk writes that the one before left pending.
    await rig.run("sync .; sync bare; true")
    return _MIBS / await milliseconds(lambda: transfer(rig)) * 1000


async def _upload(rig: Rig) -> None:
    async def pieces() -> AsyncIterator[bytes]:
        for _ in range(_MIBS):
            yield _PIECE

    length = {"Content-Length": str(_MIBS * _MIB)}
    async with rig.http.put("/files/large", data=pieces(), headers=length, raise_for_status=True) as response:
        _require_whole((await response.json())["size"])


async def _download(rig: Rig) -> None:
    async with rig.http.get("/files/large", raise_for_status=True, read_bufsize=_MIB) as response:
        _require_whole(sum([len(chunk) async for chunk in response.content.iter_any()]))


async def _bare_upload(rig: Rig) -> None:
    """With no fsync, which ours includes."""
    async with await rig.exec_stream("sh", "-c", f"head -c {_MIBS}M >bare; stat -c %s bare") as socket:
        for _ in range(_MIBS):
            await socket.send_bytes(_STDIN + _PIECE)
        _require_whole(int(await first_output(socket)))


async def _bare_download(rig: Rig) -> None:
    # The last `cat` keeps the process alive, or the stream would lose its tail.
    async with await rig.exec_stream("sh", "-c", "cat large; cat") as socket:
        received = 0
        async for message in socket:
            received += len(message.data) - 1 if message.data[:1] == _STDOUT else 0
            if received >= _MIBS * _MIB:
                break
        _require_whole(received)


def _require_whole(size: int) -> None:
    if size != _MIBS * _MIB:
        raise RuntimeError(f"{size} bytes arrived")
