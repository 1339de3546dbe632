"""A small request with a credential, against the same one through a tunnel of the plain gateway."""

import asyncio
import json
import os
import secrets
import shlex
from pathlib import Path

from benchmarks.report import print_latency, verdict
from benchmarks.rig import NAMESPACE, Rig, rig
from execbay_crds.meta import Metadata
from execbay_crds.vault import VAULT_LABEL
from execbay_kube import kinds

_HOST = "outside.test"
# It runs in the workspace. Each way keeps one connection, and they take turns request by request.
_CLIENT = """
import base64, http.client, json, os, sys, time, urllib.parse
proxy, stand_in = (urllib.parse.urlsplit(os.environ[name]) for name in ("https_proxy", "FAR"))
login = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
plain = http.client.HTTPSConnection(proxy.hostname, proxy.port)
plain.set_tunnel(sys.argv[1], headers={"Proxy-Authorization": f"Basic {login}"})
ways = [
    (http.client.HTTPConnection(stand_in.netloc), stand_in.path, {}, []),
    (plain, "", {"Authorization": "Bearer " + "a" * 40}, []),
]
for _ in range(2100):
    for connection, path, headers, times in ways:
        began = time.perf_counter()
        connection.request("GET", path + "/bench/", headers=headers)
        reply = connection.getresponse()
        assert reply.read() and reply.status == 200
        times.append(round((time.perf_counter() - began) * 1000, 3))
print(json.dumps([times[100:] for *_, times in ways], separators=(",", ":")))
"""


async def measure(_: Rig) -> bool:
    print(f"A request with a credential, at a load average of {os.getloadavg()[0]:.1f}")
    authority = (Path(os.environ["OUTSIDE_SSH_KEY"]).parent / "far-ca.pem").read_text()
    async with rig(egress={"allow": [_HOST]}, caBundle=authority) as ready:
        ours, plain = await _times(ready)
    ratio = print_latency("with a credential", ours) / print_latency("through the plain gateway", plain)
    return verdict(f"{ratio:.2f} times the plain gateway's p50", "at most 2", ratio <= 2)


async def _times(ready: Rig) -> list[list[float]]:
    cluster, ref = ready.cluster, f"vault://{ready.name}/token"
    workspace = await cluster.get(kinds.WORKSPACE, NAMESPACE, ready.name)
    assert workspace is not None
    headers = {"Authorization": f"Bearer ${{{ref}}}"}
    spec = {
        "secrets": [{"ref": ref, "kind": "Header"}],
        "keys": [workspace["spec"]["keys"][0] | {"secrets": [{"ref": ref}]}],
        "credentials": [{"name": "far", "url": f"https://{_HOST}", "headers": headers, "env": "FAR"}],
    }
    metadata = {"namespace": NAMESPACE, "name": ready.name, "labels": {VAULT_LABEL: "true"}}
    secret = await cluster.create(
        kinds.SECRET, {"metadata": metadata, "stringData": {"token": secrets.token_hex(20)}}
    )
    try:
        seen = Metadata.model_validate(workspace["metadata"])
        await cluster.patch(kinds.WORKSPACE, seen, {"spec": spec}, if_unchanged=False)
        async with asyncio.timeout(60):
            while await ready.run('curl -fso /dev/null -m 2 "$FAR/"; echo $?') != "0\n":  # noqa: ASYNC110
                await asyncio.sleep(0.2)
        await ready.run(f"python -c {shlex.quote(_CLIENT)} {_HOST} >times")
        async with ready.http.get("/files/times") as response:
            return list(json.loads(await response.read()))
    finally:
        await cluster.delete(kinds.SECRET, Metadata.model_validate(secret["metadata"]))
