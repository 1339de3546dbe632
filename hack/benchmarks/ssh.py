"""Direct SSH, beside Debian's OpenSSH server in a pod of the same cluster."""

import asyncio
import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.report import medians, milliseconds, print_latency, verdict
from benchmarks.rig import Rig, call, plain_pod
from devenv.clusters.namespaced import OPENSSH

_MIBS = 200
_ROUNDS = 3
_SERVE = """
useradd --system sshd; mkdir /run/sshd; ssh-keygen -q -t ed25519 -N '' -f /host-key; echo "$0" >/authorized
export LD_LIBRARY_PATH=$(echo /lent/usr/lib/*-linux-gnu)
exec /lent/usr/sbin/sshd -D -f /dev/null -h /host-key \
  -o AuthorizedKeysFile=/authorized -o 'Subsystem=sftp /usr/lib/openssh/sftp-server'
"""


async def measure(rig: Rig) -> bool:
    if "OUTSIDE_SSH" not in os.environ:
        print("\nDirect SSH is not measured: this needs the cluster in namespaces")
        return True
    with tempfile.TemporaryDirectory() as name:
        await call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", f"{name}/key")
        public_key = _prepare(Path(name))
        async with rig.http.post(f"{rig.executor}/ssh-access", json={"public_key": public_key}) as response:
            access = await response.json()
        async with plain_pod(rig, "openssh", ["sh", "-ec", _SERVE, public_key], str(OPENSSH), 22) as address:
            _configure(Path(name), {"jail": (access["host"], access["port"]), "openssh": (address, 22)})
            return all([await _log_in(name), await _copy(name), await _disturbance(rig, name)])


async def _log_in(folder: str) -> bool:
    print("\n`ssh … true`")
    ours, baseline = await medians(
        {
            "into the jail": (lambda: _true(folder, "jail"), 100),
            "into OpenSSH": (lambda: _true(folder, "openssh"), 100),
        }
    )
    return verdict(f"p50 is {ours / baseline:.2f} of OpenSSH's", "1", ours <= baseline)


async def _copy(folder: str) -> bool:
    async def rate(host: str, up: bool) -> float:
        return _MIBS * 1000 / await milliseconds(lambda: _scp(folder, host, up))

    print(f"\nscp of {_MIBS} MiB, the median of {_ROUNDS}")
    met = []
    for direction in ("up", "down"):
        rates = [
            [await rate(host, direction == "up") for host in ("jail", "openssh")] for _ in range(_ROUNDS)
        ]
        ours, baseline = (statistics.median(column) for column in zip(*rates, strict=True))
        figure = f"{direction}: {ours:.0f} MiB/s, {ours / baseline:.2f} of OpenSSH's {baseline:.0f}"
        met.append(verdict(figure, "0.3", ours >= 0.3 * baseline))
    return all(met)


async def _disturbance(rig: Rig, folder: str) -> bool:
    async def during(label: str, host: str) -> float:
        async def traffic() -> None:
            for up in (True, False):
                await _scp(folder, host, up)

        moving, times = asyncio.create_task(traffic()), []
        while not moving.done():
            times.append(await milliseconds(lambda: rig.run("true")))
        await moving
        return print_latency(label, times)

    print("\n`true` by /v1/exec")
    (quiet,) = await medians({"with no SSH traffic": (lambda: rig.run("true"), 500)})
    busy = await during("during scp with the jail", "jail")
    await during("during scp with OpenSSH", "openssh")
    return verdict(f"p50 grows {busy / quiet:.1f} times", "under 2", busy < 2 * quiet)


async def _true(folder: str, host: str) -> None:
    await call("ssh", "-F", f"{folder}/config", host, "true")


async def _scp(folder: str, host: str, up: bool) -> None:
    ends = [f"{folder}/data", f"{host}:data"]
    await call("scp", "-q", "-F", f"{folder}/config", *(ends if up else reversed(ends)))


def _prepare(folder: Path) -> str:
    (folder / "data").write_bytes(os.urandom(2**20) * _MIBS)
    return (folder / "key.pub").read_text()


def _configure(folder: Path, hosts: dict[str, tuple[str, int]]) -> None:
    lines = [f"Host {name}\nHostName {host}\nPort {port}" for name, (host, port) in hosts.items()]
    lines += ["Host *", "User root", f"IdentityFile {folder}/key", f"UserKnownHostsFile {folder}/known"]
    (folder / "config").write_text(
        "\n".join([*lines, "StrictHostKeyChecking accept-new", "LogLevel ERROR", ""])
    )
