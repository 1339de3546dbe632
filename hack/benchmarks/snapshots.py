"""What snapshots cost, beside GNU tar with zstd through a bare exec stream."""

import asyncio
import contextlib
import secrets
import shutil
import statistics
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import IO, Any

from benchmarks import starts
from benchmarks.report import milliseconds, print_latency, verdict
from benchmarks.rig import NAMESPACE, Rig
from benchmarks.servers import first_output, memory_of
from execbay_crds.meta import Metadata
from execbay_kube import kinds

_MIB = 1024 * 1024
_FILES, _ROUNDS, _TAKEOVERS = 5000, 3, 7
_STDIN, _STDOUT = b"\0", b"\1"
# No snapshot holds this folder.
_ZSTD = "/dev/shm/zstd"
# 40 kB each. Half of that is noise, so zstd leaves a little over half.
MAKE_TREE = """
import os, sys
for number in range(int(sys.argv[1])):
    os.makedirs(folder := f"tree/{number // 100}", exist_ok=True)
    with open(f"{folder}/{number}", "wb") as file:
        file.write(os.urandom(20_000) + (f"line {number} of a text\\n".encode() * 2000)[:20_000])
"""


async def measure(rig: Rig) -> bool:
    return all([await _beside_tar(rig, _FILES, _ROUNDS), await _from_a_pool(rig)])


async def measure_large(rig: Rig) -> bool:
    return await _beside_tar(rig, 10 * _FILES, 1)


async def _beside_tar(rig: Rig, files: int, rounds: int) -> bool:
    print(f"\nSnapshots of {files:,} files and {files * 40 // 1000:,} MB, the median of {rounds}")
    (before,) = await memory_of(rig, "snapshots", "VmRSS", reset_peak=True)
    samples = [await _round(rig, files) for _ in range(rounds)]
    (peak,) = await memory_of(rig, "snapshots", "VmHWM")
    got = {name: statistics.median(each[name] for each in samples) for name in samples[0]}

    def against(name: str, baseline: str, most: float) -> bool:
        figure = (
            f"{name}: {got[name]:.0f} ms, {got[name] / got[baseline]:.2f} of {baseline}'s {got[baseline]:.0f}"
        )
        return verdict(figure, f"{most:g}", got[name] <= most * got[baseline])

    print(f"  a restart alone: {got['restart']:.0f} ms")
    print(f"  the supervisor's peak memory after both snapshots: {got['supervisor']:.0f} MiB")
    return all(
        [
            against("the first", "tar -c", 1.5),
            against("the second", "the first", 0.2),
            verdict(f"the second stores {got['new'] / _MIB:.2f} MiB", "under 1 MiB", got["new"] < _MIB),
            against("a restore, to the next command", "tar -x", 1.5),
            verdict(
                f"the worker's memory grew by {peak - before:.0f} MiB", "under 64 MiB", peak - before < 64
            ),
        ]
    )


async def _round(rig: Rig, files: int) -> dict[str, float]:
    """With new contents each time, so that no first snapshot finds any in the store."""
    got = {"restart": await milliseconds(lambda: _post(rig, "/v1/restart"))}
    rig.pod = (await rig.run("hostname")).strip()
    program = await asyncio.to_thread(Path(shutil.which("zstd") or "/usr/bin/zstd").read_bytes)
    async with rig.http.put("/files/zstd", data=program, raise_for_status=True):
        await rig.run(f"chmod +x zstd; mv zstd {_ZSTD}; rm -rf tree; python - {files}; sync", MAKE_TREE)
    with tempfile.TemporaryFile() as archive:
        got["tar -c"] = await milliseconds(lambda: _bare_take(rig, archive))
        await rig.run("mkdir bare; sync")
        got["tar -x"] = await milliseconds(lambda: _bare_restore(rig, archive))
    await rig.run("diff -rq tree bare/tree && rm -r bare && sync")
    async with _snapshot(rig) as (first, got["the first"]):
        await rig.run("echo edited >>tree/7/700")
        async with _snapshot(rig) as (second, got["the second"]):
            got["new"] = second["new_bytes"]
        got["supervisor"] = int(await rig.run("awk '/VmHWM/ {print $2}' /proc/1/status")) / 1024
        await rig.run("rm -r tree; sync")
        route = f"/v1/snapshots/{first['name']}/restore"
        got["a restore, to the next command"] = await milliseconds(lambda: _post(rig, route))
    await rig.run(f"test $(find tree -type f | wc -l) = {files}")
    rig.pod = (await rig.run("hostname")).strip()
    return got


async def _from_a_pool(rig: Rig) -> bool:
    print("\nFrom a pool, with the node at rest before each")
    async with _snapshot(rig) as (snapshot, _), contextlib.AsyncExitStack() as stack:
        templates: dict[str, dict[str, Any]] = {
            f"empty-{secrets.token_hex(3)}": {},
            f"prepared-{secrets.token_hex(3)}": {"from": {"snapshot": snapshot["name"]}},
        }
        for name, template in templates.items():
            manifest = {"metadata": {"namespace": NAMESPACE, "name": name}, "spec": {"template": template}}
            pool = await rig.cluster.create(kinds.POOL, manifest)
            stack.push_async_callback(
                rig.cluster.delete, kinds.POOL, Metadata.model_validate(pool["metadata"])
            )
        for name in templates:
            await starts.await_pool(rig, name)
        samples = [
            [await starts.take_over(rig, name, template) for name, template in templates.items()]
            for _ in range(_TAKEOVERS)
        ]
    empty = print_latency("an empty workspace, to its first result", [each for each, _ in samples])
    prepared = print_latency("a prepared one", [each for _, each in samples])
    return verdict(
        f"p50 is {prepared / empty:.2f} of an empty one's", "1, within a tenth", prepared <= 1.1 * empty
    )


@contextlib.asynccontextmanager
async def _snapshot(rig: Rig) -> AsyncIterator[tuple[dict[str, Any], float]]:
    async def take() -> None:
        taken.update(await _post(rig, "/v1/snapshots"))

    taken: dict[str, Any] = {}
    time = await milliseconds(take)
    try:
        if taken["state"] != "ready":
            raise RuntimeError(f"the snapshot is not ready: {taken}")
        yield taken, time
    finally:
        async with rig.http.delete(f"/v1/snapshots/{taken['name']}", raise_for_status=True):
            pass


async def _post(rig: Rig, route: str) -> dict[str, Any]:
    async with rig.http.post(route) as response:
        if not response.ok:
            raise RuntimeError(f"{route} failed: {await response.text()}")
        return dict(await response.json())


async def _bare_take(rig: Rig, archive: IO[bytes]) -> None:
    """Into a file, with no fsync. Without the last `cat`, the stream would lose its tail."""
    end = secrets.token_hex(16)
    async with await rig.exec_stream("sh", "-c", f"tar -c -I {_ZSTD} tree; printf {end}; cat") as socket:
        tail = b""
        async for message in socket:
            if message.data[:1] == _STDOUT:
                archive.write(message.data[1:])
                if (tail := (tail + message.data[1:][-len(end) :])[-len(end) :]) == end.encode():
                    break
    archive.truncate(archive.tell() - len(end))


async def _bare_restore(rig: Rig, archive: IO[bytes]) -> None:
    """With no fsync, which ours includes."""
    script = f"head -c {archive.seek(0, 2)} | tar -x -I {_ZSTD} -C bare; echo done; cat"
    archive.seek(0)
    async with await rig.exec_stream("sh", "-c", script) as socket:
        while piece := archive.read(_MIB):
            await socket.send_bytes(_STDIN + piece)
        await first_output(socket)
