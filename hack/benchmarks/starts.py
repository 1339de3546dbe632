"""How soon a workspace answers: a new one from a pool, and one that was stopped."""

import asyncio
import contextlib
import json
import random
import secrets
from collections.abc import Callable

from benchmarks.report import milliseconds, print_latency, verdict
from benchmarks.rig import NAMESPACE, Rig
from benchmarks.rig import rig as new_rig
from devenv.enforcer import early
from execbay_crds import keys
from execbay_crds.meta import WORKSPACE_LABEL, Manifest, Metadata
from execbay_crds.pool import POOL_LABEL
from execbay_kube import kinds
from execbay_kube.cluster import KubeError
from execbay_kube.kinds import Kind
from execbay_kube.pods import SHELL

_SAMPLES = 11
_AT_ONCE, _RUSHES = 20, 3
_KNOCK_SECONDS = 0.05
_STATUS_CHANNEL = 3


async def measure(rig: Rig) -> bool:
    return all([await _from_a_pool(rig), await _from_a_stop(rig)])


async def _from_a_pool(rig: Rig) -> bool:
    print("\nFrom a pool to the first result, with the node at rest before each")
    pool = await rig.cluster.create(
        kinds.POOL, {"metadata": {"namespace": NAMESPACE, "name": rig.name}, "spec": {"size": 2}}
    )
    metadata = Metadata.model_validate(pool["metadata"])
    try:
        samples = [(await take_over(rig, rig.name, {}), await _new_stream(rig)) for _ in range(_SAMPLES)]
        await rig.cluster.patch(kinds.POOL, metadata, {"spec": {"size": _AT_ONCE}}, if_unchanged=False)
        rushes = [await take_over(rig, rig.name, {}, _AT_ONCE) for _ in range(_RUSHES)]
    finally:
        await rig.cluster.delete(kinds.POOL, metadata)
    await _await_no_pod(rig, f"{POOL_LABEL}={rig.name}")
    one = print_latency("a Workspace from a pool", [each for each, _ in samples])
    stream = print_latency("`true` on a new exec stream", [each for _, each in samples])
    many = print_latency(f"the last of {_AT_ONCE} Workspaces at once", rushes)
    return all(
        [
            verdict(f"p50 is {one / stream:.2f} of a new exec stream's", "1.2", one <= 1.2 * stream),
            verdict(f"{_AT_ONCE} at once take {many / one:.1f} times as long as one", "12", many <= 12 * one),
        ]
    )


async def _from_a_stop(rig: Rig) -> bool:
    async def wake(each: Rig) -> float:
        await _pause()
        time = await milliseconds(lambda: each.run("true"))
        await stop(each)
        return time

    print("\nFrom a stop, with the node at rest and a random pause before each")
    ours = await rig.cluster.get(kinds.POD, NAMESPACE, rig.pod)
    assert ours is not None
    image = ours["spec"]["containers"][0]["image"]
    async with new_rig(prefix=early.PREFIX) as known_early:
        await asyncio.gather(stop(rig), stop(known_early))
        samples = [
            (await wake(rig), await wake(known_early), await _bare_pod(rig, image)) for _ in range(_SAMPLES)
        ]
    rig.pod = (await rig.run("hostname")).strip()
    labels = (
        "a stopped workspace, to its first result",
        "the same, if its policy needs no report",
        "a bare pod, to the first exec that works",
    )
    usual, unreported, baseline = map(print_latency, labels, map(list, zip(*samples, strict=True)))
    print(f"  Where the policy needs no report, p50 is {unreported / baseline:.2f} of a bare pod's")
    return verdict(f"p50 is {usual / baseline:.2f} of a bare pod's", "2", usual <= 2 * baseline)


async def take_over(rig: Rig, pool: str, template: Manifest, count: int = 1) -> float:
    """The time until the last of that many new workspaces has given a result."""

    async def create_and_run(name: str) -> None:
        key = keys.mint(NAMESPACE, name)
        spec = {
            **template,
            "pool": pool,
            "storage": {"whenDeleted": "Delete"},
            "keys": [{"name": "bench", "sha256": keys.digest(key)}],
        }
        manifest = {"metadata": {"namespace": NAMESPACE, "name": name}, "spec": spec}
        made.append(await rig.cluster.create(kinds.WORKSPACE, manifest))
        await run_in_a_warm_pod(rig, pool, key)

    names, made = [f"warm-{secrets.token_hex(4)}" for _ in range(count)], list[Manifest]()
    await await_pool(rig, pool)
    try:
        time = await milliseconds(lambda: asyncio.gather(*map(create_and_run, names)))
    finally:
        for each in made:
            await rig.cluster.delete(kinds.WORKSPACE, Metadata.model_validate(each["metadata"]))
    await await_rest(rig, pool, *names)
    return time


async def run_in_a_warm_pod(rig: Rig, pool: str, key: str) -> None:
    headers = {"Authorization": f"Bearer {key}"}
    async with rig.http.post("/v1/exec", json={"command": "hostname"}, headers=headers) as response:
        if not (reply := await response.json()).get("output", "").startswith(pool):
            raise RuntimeError(f"no warm pod answered: {reply}")


async def await_rest(rig: Rig, pool: str, *deleted: str) -> None:
    await _await_no_pod(rig, f"{WORKSPACE_LABEL} in ({','.join(deleted)})")
    await await_pool(rig, pool)


async def await_pool(rig: Rig, name: str) -> None:
    await _await(rig, kinds.POOL, name, lambda pool: pool["status"].get("ready") == pool["spec"]["size"])
    await asyncio.sleep(1)


async def _pause() -> None:
    """So that no sample is in step with the kubelet's one-second beat."""
    await asyncio.sleep(random.random())


async def _new_stream(rig: Rig) -> float:
    async def run() -> None:
        if not await _exec_works(rig, rig.pod):
            raise RuntimeError(f"an exec in {rig.pod} failed")

    return await milliseconds(run)


async def _exec_works(rig: Rig, pod: str) -> bool:
    with contextlib.suppress(KubeError):
        async with await rig.cluster.exec(NAMESPACE, pod, SHELL, ["true"]) as stream:
            async for message in stream:
                if message.data[0] == _STATUS_CHANNEL and len(message.data) > 1:
                    return bool(json.loads(message.data[1:])["status"] == "Success")
    return False


async def _bare_pod(rig: Rig, image: str) -> float:
    async def create_and_knock() -> None:
        made.update(await rig.cluster.create(kinds.POD, {"metadata": metadata, "spec": spec}))
        async with asyncio.timeout(120):
            while not await _exec_works(rig, name):  # noqa: ASYNC110
                await asyncio.sleep(_KNOCK_SECONDS)

    name, made = f"bare-{secrets.token_hex(4)}", Manifest()
    metadata = {"namespace": NAMESPACE, "name": name, "labels": {"bench": name}}
    container = {"name": SHELL, "image": image, "command": ["sleep", "600"]}
    spec = {"containers": [container], "terminationGracePeriodSeconds": 1}
    await _pause()
    time = await milliseconds(create_and_knock)
    await rig.cluster.delete(kinds.POD, Metadata.model_validate(made["metadata"]))
    await _await_no_pod(rig, f"bench={name}")
    return time


async def stop(rig: Rig) -> None:
    executor = await rig.cluster.get(kinds.EXECUTOR, NAMESPACE, rig.name)
    assert executor is not None
    metadata = Metadata.model_validate(executor["metadata"])
    await rig.cluster.patch(kinds.EXECUTOR, metadata, {"spec": {"replicas": 0}}, if_unchanged=False)
    await _await_no_pod(rig, f"{WORKSPACE_LABEL}={rig.name}")


async def _await_no_pod(rig: Rig, selector: str) -> None:
    while await rig.cluster.find(kinds.POD, NAMESPACE, labelSelector=selector):  # noqa: ASYNC110
        await asyncio.sleep(0.2)
    await asyncio.sleep(0.5)


async def _await(rig: Rig, kind: Kind, name: str, holds: Callable[[Manifest], bool]) -> None:
    async with asyncio.timeout(300):
        while (found := await rig.cluster.get(kind, NAMESPACE, name)) and not holds(found):
            version = found["metadata"]["resourceVersion"]
            events = rig.cluster.watch(kind, NAMESPACE, version, fieldSelector=f"metadata.name={name}")
            async with contextlib.aclosing(events):
                async for event in events:
                    if event["type"] != "BOOKMARK" and holds(event["object"]):
                        return
