"""What the release's own pods use."""

import re

import aiohttp

from benchmarks.rig import Rig
from devenv.release import ENTER_SERVER_PROCESS
from execbay_crds.meta import Manifest
from execbay_kube import kinds

RELEASE_NAMESPACE = "execbay"
COMPONENT = "app.kubernetes.io/component"


async def pods_of(rig: Rig, component: str) -> list[Manifest]:
    selector = f"{COMPONENT}={component}"
    found = await rig.cluster.find(kinds.POD, RELEASE_NAMESPACE, labelSelector=selector)
    return [pod for pod in found if "deletionTimestamp" not in pod["metadata"]]


async def memory_of(rig: Rig, component: str, field: str, reset_peak: bool = False) -> list[float]:
    """A field of the server process's status, in MiB, for each pod."""
    argv = ["sh", "-c", f"{ENTER_SERVER_PROCESS}; {'echo 5 >clear_refs && ' * reset_peak}cat status"]
    figures = []
    for pod in await pods_of(rig, component):
        async with await rig.cluster.exec(
            RELEASE_NAMESPACE, pod["metadata"]["name"], component, argv
        ) as socket:
            status = (await first_output(socket)).decode()
        figures.append(int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1024)
    return figures


async def operator_metric(rig: Rig, series: str) -> float:
    (pod,) = await pods_of(rig, "operator")
    async with aiohttp.request("GET", f"http://{pod['status'].get('podIP')}:9090/metrics") as response:
        values = re.findall(rf"^{re.escape(series)} (\S+)", await response.text(), re.MULTILINE)
    return sum(map(float, values))


async def first_output(socket: aiohttp.ClientWebSocketResponse[bool]) -> bytes:
    async for message in socket:
        if message.data[:1] == b"\1" and len(message.data) > 1:
            return bytes(message.data[1:])
    raise RuntimeError("the exec stream ended without output")
