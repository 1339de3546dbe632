import argparse
import asyncio
import os
import platform
import sys

from benchmarks import (
    accounts,
    commands,
    console,
    credentials,
    e2b_sdk,
    files,
    jobs,
    kept_system,
    previews,
    rival,
    scale,
    snapshots,
    ssh,
    starts,
)
from benchmarks.rig import rig

BENCHMARKS = {
    "commands": commands.measure,
    "files": files.measure,
    "jobs": jobs.measure,
    "ssh": ssh.measure,
    "previews": previews.measure,
    "credentials": credentials.measure,
    "rival": rival.measure,
    "starts": starts.measure,
    "accounts": accounts.measure_creation,
    "e2b": e2b_sdk.measure,
    "listing": accounts.measure_listing,
    "console": console.measure,
    "snapshots": snapshots.measure,
    "snapshots-large": snapshots.measure_large,
    "system": kept_system.measure,
    "system-large": kept_system.measure_large,
    "scale": scale.measure,
}


async def main(names: list[str]) -> bool:
    print(f"{os.cpu_count()} cores, {platform.machine()}, {platform.system()} {platform.release()}")
    async with rig() as ready:
        return all([await BENCHMARKS[name](ready) for name in names])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="hack/bench", description="Exits with 1 if a target is missed.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(BENCHMARKS)}")
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    sys.exit(not asyncio.run(main(names)))
