"""What `storage.keepSystem` costs a command and a wake, and how long a change waits to be saved."""

import asyncio
import functools
import shutil
import statistics
from pathlib import Path

from benchmarks import snapshots, starts
from benchmarks.report import medians, milliseconds, print_latency, verdict
from benchmarks.rig import Rig, rig

_FILES = 5000
_RECORD = "/var/lib/execbay/system/record.json"
_TIMED = "sync; began=$(date +%s%N); {}; echo $(($(date +%s%N) - began))"


async def measure(plain: Rig) -> bool:
    return await _measure(plain, _FILES, 7)


async def measure_large(plain: Rig) -> bool:
    return await _measure(plain, 10 * _FILES, 2)


async def _measure(plain: Rig, files: int, wakes: int) -> bool:
    print(f"\nA kept system of {files:,} files and {files * 40 // 1000:,} MB")
    async with rig(keep_system=True) as kept:
        await kept.run(f"cd /opt; python - {files}", snapshots.MAKE_TREE)
        await _until_saved(kept)
        waits = [await _until_saved(kept) for _ in range(5)]
        print(f"  a small change is saved after {statistics.median(waits):.1f} s, at most {max(waits):.1f} s")
        await _print_memory(kept, "saving")
        met = [await _true(plain, kept), await _wake(plain, kept, files, wakes)]
        await _print_memory(kept, "applying")
        await kept.run(f"test $(find /opt/tree -type f | wc -l) = {files}")
    return all(met)


async def _true(plain: Rig, kept: Rig) -> bool:
    steps = {"`true`": plain, "`true` with keepSystem": kept}
    without, ours = await medians(
        {name: (functools.partial(on.run, "true"), 3000) for name, on in steps.items()}
    )
    return verdict(f"p50 is {ours / without:.2f} of that without it", "1.05", ours <= 1.05 * without)


async def _wake(plain: Rig, kept: Rig, files: int, count: int) -> bool:
    program = await asyncio.to_thread(Path(shutil.which("zstd") or "/usr/bin/zstd").read_bytes)
    async with plain.http.put("/files/zstd", data=program, raise_for_status=True):
        pack = f"chmod +x zstd; python - {files}; tar -cf tree.tar.zst -I ./zstd tree; rm -r tree"
        await plain.run(pack, snapshots.MAKE_TREE)
    samples = []
    for _ in range(count):
        wakes = []
        for each in (plain, kept):
            await starts.stop(each)
            wakes.append(await milliseconds(functools.partial(each.run, "true")))
        unpacking = await plain.run(_TIMED.format("tar -xf tree.tar.zst -I /workspace/zstd -C /opt"))
        samples.append((*wakes, int(unpacking) / 1e6))
    names = ("a plain wake, to its first result", "a wake with the system", "tar -x with zstd in the pod")
    without, ours, tar = map(print_latency, names, map(list, zip(*samples, strict=True)))
    plain.pod = (await plain.run("rm -r zstd tree.tar.zst /opt/tree; hostname")).strip()
    return verdict(f"p50 adds {(ours - without) / tar:.2f} of tar's", "1.5", ours <= without + 1.5 * tar)


async def _until_saved(kept: Rig) -> float:
    """Seconds from a change, made right after a save, to the next save."""
    wait = f"date +%N >/etc/changed; until [ {_RECORD} -nt /etc/changed ]; do sleep 0.05; done"
    return int(await kept.run(_TIMED.format(wait))) / 1e9


async def _print_memory(kept: Rig, after: str) -> None:
    peak = int(await kept.run("awk '/VmHWM/ {print $2}' /proc/1/status")) / 1024
    print(f"  the supervisor's peak memory after {after} it: {peak:.0f} MiB")
