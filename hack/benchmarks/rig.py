"""A fresh default workspace, and the two ways to it: the API's Service and Kubernetes itself."""

import asyncio
import contextlib
import os
import secrets
import subprocess
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import get_args

import aiohttp

from execbay_crds import keys
from execbay_crds.meta import Metadata
from execbay_crds.workspace import Permission
from execbay_kube import cluster as kube
from execbay_kube import kinds
from execbay_kube.pods import SHELL

NAMESPACE = "workspaces"


@dataclass
class Rig:
    cluster: kube.Cluster
    http: aiohttp.ClientSession
    name: str
    pod: str = ""

    @property
    def executor(self) -> str:
        return f"/api/v1/projects/{self.name}/executor"

    async def run(self, command: str, stdin: str | None = None) -> str:
        async with self.http.post("/v1/exec", json={"command": command, "stdin": stdin}) as response:
            reply = await response.json()
        while reply.get("state") == "running":
            async with self.http.get(f"/v1/sessions/{reply['id']}?wait=20") as response:
                reply = await response.json()
        if reply.get("exit_code") != 0:
            raise RuntimeError(f"{command} failed: {reply}")
        return str(reply["output"])

    async def exec_stream(self, *argv: str) -> aiohttp.ClientWebSocketResponse[bool]:
        return await self.cluster.exec(NAMESPACE, self.pod, SHELL, argv)


@contextlib.asynccontextmanager
async def rig(keep_system: bool = False, prefix: str = "bench-", **more: object) -> AsyncIterator[Rig]:
    name = prefix + secrets.token_hex(3)
    key = keys.mint(NAMESPACE, name)
    ssh_key = {"ref": f"vault://{name}/key"}
    spec = {
        **more,
        "storage": {"whenDeleted": "Delete", "keepSystem": keep_system},
        "secrets": [{**ssh_key, "kind": "SSHKey"}],
        "keys": [
            {
                "name": "bench",
                "sha256": keys.digest(key),
                "secrets": [ssh_key],
                "permissions": get_args(Permission),
            }
        ],
    }
    service = os.environ["EXECBAY_URL"].partition("/w/")[0]
    async with (
        kube.connect() as cluster,
        aiohttp.ClientSession(service, headers={"Authorization": f"Bearer {key}"}) as http,
    ):
        metadata = {"namespace": NAMESPACE, "name": name}
        workspace = await cluster.create(kinds.WORKSPACE, {"metadata": metadata, "spec": spec})
        try:
            ready = Rig(cluster, http, name)
            async with asyncio.timeout(120):
                ready.pod = (await ready.run("hostname")).strip()
            yield ready
        finally:
            await cluster.delete(kinds.WORKSPACE, Metadata.model_validate(workspace["metadata"]))


@contextlib.asynccontextmanager
async def plain_pod(beside: Rig, name: str, command: list[str], lent: str, port: int) -> AsyncIterator[str]:
    """A server with the workspace's image, and a folder of the node as /lent. Yields its address."""
    ours = await beside.cluster.get(kinds.POD, NAMESPACE, beside.pod)
    assert ours is not None
    container = {
        "name": name,
        "image": ours["spec"]["containers"][0]["image"],
        "command": command,
        "resources": ours["spec"]["containers"][0]["resources"],
        "volumeMounts": [{"name": "lent", "mountPath": "/lent", "readOnly": True}],
        "startupProbe": {"tcpSocket": {"port": port}, "periodSeconds": 1, "failureThreshold": 60},
    }
    spec = {"containers": [container], "volumes": [{"name": "lent", "hostPath": {"path": lent}}]}
    metadata = {"namespace": NAMESPACE, "name": f"{beside.name}-{name}"}
    pod = await beside.cluster.create(kinds.POD, {"metadata": metadata, "spec": spec})
    try:
        async with asyncio.timeout(60):
            while not any(each["ready"] for each in pod["status"].get("containerStatuses", [])):
                await asyncio.sleep(0.2)
                pod = await beside.cluster.get(kinds.POD, NAMESPACE, metadata["name"]) or pod
        yield pod["status"]["podIP"]
    finally:
        await beside.cluster.delete(kinds.POD, Metadata.model_validate(pod["metadata"]))


async def call(*argv: str) -> str:
    process = await asyncio.create_subprocess_exec(*argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    output, _ = await process.communicate()
    if process.returncode:
        raise RuntimeError(f"{argv[0]} exited with {process.returncode}")
    return output.decode()
