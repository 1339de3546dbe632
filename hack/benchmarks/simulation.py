"""Nodes and volumes that exist only as objects, so that one machine can hold a thousand workspaces.

The operator must talk to a pod's supervisors before it is Running. So a simulated kubelet passes every exec
stream on to the real one, for real pods that stand in by turns. A single one would choke its runtime.
"""

import asyncio
import base64
import contextlib
import functools
import itertools
import os
import re
import ssl
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlencode

import yaml

from benchmarks.rig import NAMESPACE, Rig, call
from execbay_crds.meta import Manifest, Metadata, rfc3339
from execbay_executor.system.tasks import first_of
from execbay_kube import kinds
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster, unless_overtaken
from execbay_kube.kinds import Kind

NAME = "simulated"
SPEC = {
    "nodeSelector": {NAME: "true"},
    "tolerations": [{"key": NAME, "operator": "Exists"}],
    "resources": {"limits": {"cpu": "1", "memory": "1Gi"}},
    "storage": {"size": "1Gi", "storageClassName": NAME, "whenDeleted": "Delete"},
}

# The node controller would take a namesake of an earlier run's node for one that has long been silent.
_NODES = [f"{NAME}-{os.getpid()}-{number}" for number in range(10)]
_LIKE_A_CLOUDS_CLASS = {"provisioner": f"execbay.dev/{NAME}", "volumeBindingMode": "WaitForFirstConsumer"}
_LEASES = "kube-node-lease"
_NODE = Kind("v1", "Node", "nodes")
_VOLUME = Kind("v1", "PersistentVolume", "persistentvolumes")
_CLASS = Kind("storage.k8s.io/v1", "StorageClass", "storageclasses")
_LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases")


@contextlib.asynccontextmanager
async def simulating(stand_ins: list[Rig], namespace: str) -> AsyncIterator[None]:
    cluster = stand_ins[0].cluster
    async with await _kubelet(stand_ins) as kubelet, asyncio.TaskGroup() as group:
        try:
            await cluster.create(_CLASS, {"metadata": _named(NAME), **_LIKE_A_CLOUDS_CLASS})
            for name in _NODES:
                await cluster.create(_NODE, _node(name, kubelet.sockets[0].getsockname()[1]))
            parts = [
                group.create_task(_beat(cluster)),
                group.create_task(_serve(cluster, kinds.POD, namespace, _start)),
                group.create_task(_serve(cluster, kinds.CLAIM, namespace, _provision)),
            ]
            yield
            for part in parts:
                part.cancel()
        finally:
            await call("kubectl", "delete", "nodes,storageclasses", f"--selector={NAME}")
            await call("kubectl", "delete", "leases", f"--selector={NAME}", f"--namespace={_LEASES}")


async def clear(cluster: Cluster, namespace: str) -> None:
    """Deletes every Workspace of the namespace, and waits until nothing of them is left."""
    await delete_all(cluster, kinds.WORKSPACE, namespace)
    for kind in (kinds.EXECUTOR, kinds.POD, kinds.CLAIM, kinds.POLICY):
        while (await anext(cluster.pages(kind, namespace)))["items"]:
            # No kubelet confirms that a pod has ended.
            await delete_all(cluster, kinds.POD, namespace)
            await asyncio.sleep(2)
    await delete_all(cluster, _VOLUME, None, labelSelector=NAME)


async def delete_all(cluster: Cluster, kind: Kind, namespace: str | None, **selectors: str) -> None:
    """In batches, since one request for a thousand outlasts the API server's patience."""
    query = urlencode({**selectors, "limit": 100, "gracePeriodSeconds": 0})
    while (await anext(cluster.pages(kind, namespace, **selectors)))["items"]:
        await call("kubectl", "delete", "--raw", f"{kind.path(namespace)}?{query}")


def _named(name: str) -> Manifest:
    return {"name": name, "labels": {NAME: "true"}}


def _node(name: str, port: int) -> Manifest:
    room = {"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "110"}
    return {
        "metadata": _named(name),
        "spec": {"taints": [{"key": NAME, "effect": "NoSchedule"}]},
        "status": {
            "capacity": room,
            "allocatable": room,
            "conditions": [{"type": "Ready", "status": "True"}],
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        },
    }


async def _beat(cluster: Cluster) -> None:
    manifests = [{"metadata": {**_named(name), "namespace": _LEASES}} for name in _NODES]
    leases = [Metadata.model_validate((await cluster.create(_LEASE, each))["metadata"]) for each in manifests]
    while True:
        spec = {"renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")}
        for lease in leases:
            await cluster.patch(_LEASE, lease, {"spec": spec}, if_unchanged=False)
        await asyncio.sleep(10)


async def _serve(
    cluster: Cluster, kind: Kind, namespace: str, handle: Callable[[Cluster, Manifest], Awaitable[bool]]
) -> None:
    """`handle` sees each object's versions until it says that it is done with it."""
    changes, done = asyncio.Queue[Manifest](), set[str]()

    async def work() -> None:
        while changed := await changes.get():
            if (uid := changed["metadata"]["uid"]) not in done:
                with unless_overtaken():
                    if await handle(cluster, changed):
                        done.add(uid)

    await first_of(Cache(cluster, kind, [namespace], dict, changes.put_nowait).run(), work(), work(), work())


async def _start(cluster: Cluster, pod: Manifest) -> bool:
    def containers(field: str, state: Manifest) -> list[Manifest]:
        common = {"state": state, "ready": True, "restartCount": 0, "imageID": ""}
        return [{"name": each["name"], "image": each["image"], **common} for each in pod["spec"][field]]

    if pod["spec"].get("nodeName") not in _NODES:
        return False
    now = rfc3339(datetime.now(UTC))
    status = {
        **pod["status"],
        "phase": "Running",
        "startTime": now,
        "conditions": [{"type": each, "status": "True"} for each in ("PodScheduled", "Initialized", "Ready")],
        "initContainerStatuses": containers("initContainers", {"terminated": {"exitCode": 0}}),
        "containerStatuses": containers("containers", {"running": {"startedAt": now}}),
    }
    await cluster.write_status(kinds.POD, Metadata.model_validate(pod["metadata"]), status)
    return True


async def _provision(cluster: Cluster, claim: Manifest) -> bool:
    if "volume.kubernetes.io/selected-node" not in claim["metadata"].get("annotations", {}):
        return False
    spec = {
        "accessModes": claim["spec"]["accessModes"],
        "capacity": claim["spec"]["resources"]["requests"],
        "claimRef": {key: claim["metadata"][key] for key in ("namespace", "name", "uid")},
        "hostPath": {"path": "/nowhere"},
        "storageClassName": NAME,
    }
    await cluster.create(_VOLUME, {"metadata": _named(f"pvc-{claim['metadata']['uid']}"), "spec": spec})
    return True


async def _kubelet(stand_ins: list[Rig]) -> asyncio.Server:
    pod = await stand_ins[0].cluster.get(kinds.POD, NAMESPACE, stand_ins[0].pod)
    assert pod is not None
    serving, dialling = _contexts()
    paths = itertools.cycle(f"/exec/{NAMESPACE}/{each.pod}/".encode() for each in stand_ins)
    dial = functools.partial(asyncio.open_connection, pod["status"]["hostIP"], 10250, ssl=dialling)

    async def pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Python 3.11 prints a traceback for each connection whose task ends cancelled.
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.CancelledError):
            first_line = re.sub(rb"/exec/[^/]+/[^/]+/", next(paths), await reader.readline())
            far_reader, far_writer = await dial()
            with contextlib.closing(far_writer):
                far_writer.write(first_line)
                await first_of(_copy(reader, far_writer), _copy(far_reader, writer))

    return await asyncio.start_server(pass_on, "127.0.0.1", ssl=serving)


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while data := await source.read(65536):
        sink.write(data)
        await sink.drain()


def _contexts() -> tuple[ssl.SSLContext, ssl.SSLContext]:
    """The kubeconfig's certificate serves both ways: this cluster does not check a kubelet's."""
    user = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())["users"][0]["user"]
    serving, dialling = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    dialling.check_hostname, dialling.verify_mode = False, ssl.CERT_NONE
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.writelines(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key"))
        for context in (serving, dialling):
            context.load_cert_chain(file.name)
    return serving, dialling
