"""What one command costs."""

import subprocess

from benchmarks.report import medians, verdict
from benchmarks.rig import Rig

_STATUS_CHANNEL = b"\x03"


async def new_stream(rig: Rig) -> None:
    async with await rig.exec_stream("bash", "-c", "true") as socket:
        async for message in socket:
            if message.data[:1] == _STATUS_CHANNEL and b"Success" in message.data:
                return
    raise RuntimeError("the exec stream reported no success")


async def measure(rig: Rig) -> bool:
    async def local_bash() -> None:
        subprocess.run(["bash", "-c", "true"], check=True)  # noqa: ASYNC221 - nothing else runs meanwhile

    print("\nRunning `true`")
    idle_mib = int(await rig.run("awk '/VmRSS/ {print $2}' /proc/1/status")) / 1024
    ours, baseline, _ = await medians(
        {
            "POST /v1/exec, through the Service": (lambda: rig.run("true"), 1000),
            "a new Kubernetes exec stream each time": (lambda: new_stream(rig), 200),
            "a local bash -c true": (local_bash, 1000),
        }
    )
    fast = verdict(f"p50 is 1/{baseline / ours:.1f} of a new stream's", "1/10", ours <= baseline / 10)
    small = verdict(f"an idle supervisor takes {idle_mib:.1f} MiB", "25 MiB", idle_mib <= 25)
    return fast and small
