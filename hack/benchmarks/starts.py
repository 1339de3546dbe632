"""How soon a workspace answers: a new one from a pool, and one that was stopped."""

import asyncio
import contextlib
import secrets
from collections.abc import Callable

from benchmarks.report import milliseconds, print_latency, verdict
from benchmarks.rig import NAMESPACE, Rig
from execbay_crds import keys
from execbay_crds.meta import WORKSPACE_LABEL, Manifest, Metadata
from execbay_kube import kinds
from execbay_kube.kinds import Kind

_SAMPLES = 11


async def measure(rig: Rig) -> bool:
    pod = await rig.cluster.get(kinds.POD, NAMESPACE, rig.pod)
    assert pod is not None
    return all([await _from_a_pool(rig, pod["spec"]), await _from_a_stop(rig, pod["spec"])])


async def _from_a_pool(rig: Rig, ours: Manifest) -> bool:
    print("\nFrom creation, with the node at rest before each")
    bare = {
        "containers": [{"name": "bare", "image": ours["containers"][0]["image"], "command": ["sleep", "600"]}]
    }
    pool = await rig.cluster.create(
        kinds.POOL, {"metadata": {"namespace": NAMESPACE, "name": rig.name}, "spec": {"size": 2}}
    )
    try:
        samples = [
            (await take_over(rig, rig.name, {}), await _until_ready(rig, bare)) for _ in range(_SAMPLES)
        ]
    finally:
        await rig.cluster.delete(kinds.POOL, Metadata.model_validate(pool["metadata"]))
    warm = print_latency("a Workspace from a pool, to its first result", [each for each, _ in samples])
    baseline = print_latency("a bare pod, to Ready", [each for _, each in samples])
    return verdict(f"p50 is {warm / baseline:.2f} of a bare pod's", "0.25", warm <= baseline / 4)


async def _from_a_stop(rig: Rig, ours: Manifest) -> bool:
    print("\nFrom a stop, with the node at rest before each")
    plain = {name: value for name, value in ours.items() if name != "nodeName"}
    samples = []
    for _ in range(_SAMPLES):
        await stop(rig)
        baseline = await _until_ready(rig, plain)
        samples.append((await milliseconds(lambda: rig.run("true")), baseline))
    cold = print_latency("a stopped workspace, to its first result", [each for each, _ in samples])
    baseline = print_latency("a plain pod of the same spec, to Ready", [each for _, each in samples])
    rig.pod = (await rig.run("hostname")).strip()
    return verdict(f"p50 is {cold / baseline:.2f} of a plain pod's", "1.3", cold <= 1.3 * baseline)


async def take_over(rig: Rig, pool: str, template: Manifest) -> float:
    async def create_and_run() -> None:
        made.update(
            await rig.cluster.create(
                kinds.WORKSPACE, {"metadata": {"namespace": NAMESPACE, "name": name}, "spec": spec}
            )
        )
        await run_in_a_warm_pod(rig, pool, key)

    name, made = f"warm-{secrets.token_hex(4)}", Manifest()
    key = keys.mint(NAMESPACE, name)
    spec = {
        **template,
        "pool": pool,
        "storage": {"whenDeleted": "Delete"},
        "keys": [{"name": "bench", "sha256": keys.digest(key)}],
    }
    await await_pool(rig, pool)
    time = await milliseconds(create_and_run)
    await rig.cluster.delete(kinds.WORKSPACE, Metadata.model_validate(made["metadata"]))
    await await_rest(rig, pool, name)
    return time


async def run_in_a_warm_pod(rig: Rig, pool: str, key: str) -> None:
    headers = {"Authorization": f"Bearer {key}"}
    async with rig.http.post("/v1/exec", json={"command": "hostname"}, headers=headers) as response:
        if not (reply := await response.json()).get("output", "").startswith(pool):
            raise RuntimeError(f"no warm pod answered: {reply}")


async def await_rest(rig: Rig, pool: str, deleted: str) -> None:
    await _await_no_pod(rig, f"{WORKSPACE_LABEL}={deleted}")
    await await_pool(rig, pool)


async def await_pool(rig: Rig, name: str) -> None:
    await _await(rig, kinds.POOL, name, lambda pool: pool["status"].get("ready") == pool["spec"]["size"])
    await asyncio.sleep(1)


async def _until_ready(rig: Rig, spec: Manifest) -> float:
    def is_ready(pod: Manifest) -> bool:
        return any(
            (each["type"], each["status"]) == ("Ready", "True")
            for each in pod["status"].get("conditions", [])
        )

    async def create_and_wait() -> None:
        made.update(await rig.cluster.create(kinds.POD, {"metadata": metadata, "spec": spec}))
        await _await(rig, kinds.POD, name, is_ready)

    name, made = f"plain-{secrets.token_hex(4)}", Manifest()
    metadata = {"namespace": NAMESPACE, "name": name, "labels": {"bench": name}}
    spec = {**spec, "terminationGracePeriodSeconds": 1}
    time = await milliseconds(create_and_wait)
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
    async with asyncio.timeout(120):
        while (found := await rig.cluster.get(kind, NAMESPACE, name)) and not holds(found):
            version = found["metadata"]["resourceVersion"]
            events = rig.cluster.watch(kind, NAMESPACE, version, fieldSelector=f"metadata.name={name}")
            async with contextlib.aclosing(events):
                async for event in events:
                    if event["type"] != "BOOKMARK" and holds(event["object"]):
                        return
