"""What a job costs: in the jail, and on a server."""

import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.commands import new_stream
from benchmarks.report import medians, verdict
from benchmarks.rig import NAMESPACE, Rig
from execbay_crds.meta import Metadata
from execbay_crds.vault import VAULT_LABEL
from execbay_kube import kinds

_SSH = "ssh -o StrictHostKeyChecking=accept-new -i /tmp/key"


async def measure(rig: Rig) -> bool:
    return all([await _in_the_jail(rig), await _on_a_server(rig)])


async def _in_the_jail(rig: Rig) -> bool:
    print("\nA job that runs `true` in the jail")
    ours, baseline = await medians(
        {
            "executor/run, with wait": (lambda: _job(rig, "run"), 200),
            "a new Kubernetes exec stream each time": (lambda: new_stream(rig), 200),
        }
    )
    return verdict(f"p50 is {ours / baseline:.2f} of a new stream's", "1", ours <= baseline)


async def _on_a_server(rig: Rig) -> bool:
    if not (server := os.environ.get("OUTSIDE_SSH")):
        print("\nssh-run is not measured: this cluster has no test network")
        return True
    print("\nA job that runs `true` on a server")
    async with _target(rig, server):
        ours, openssh, overhead = await medians(
            {
                "executor/ssh-run, with wait": (lambda: _job(rig, "ssh-run", host_ref="far"), 100),
                "`ssh host true` in the pod, by /v1/exec": (lambda: rig.run(f"{_SSH} {server} true"), 100),
                "`true` by /v1/exec, which is taken off that": (lambda: rig.run("true"), 100),
            }
        )
    baseline = openssh - overhead
    return verdict(f"p50 is {ours / baseline:.2f} of OpenSSH's", "under 1", ours < baseline)


async def _job(rig: Rig, route: str, **fields: str) -> None:
    async with rig.http.post(
        f"{rig.executor}/{route}", json={"command": "true", "wait": 60, **fields}
    ) as response:
        if (reply := await response.json()).get("exit_code") != 0:
            raise RuntimeError(f"{route} failed: {reply}")


@contextlib.asynccontextmanager
async def _target(rig: Rig, server: str) -> AsyncIterator[None]:
    key = Path(os.environ["OUTSIDE_SSH_KEY"]).read_text()  # noqa: ASYNC240 - nothing else runs meanwhile
    user, _, host = server.partition("@")
    metadata = {"namespace": NAMESPACE, "name": rig.name}
    secret = {"metadata": {**metadata, "labels": {VAULT_LABEL: "true"}}, "stringData": {"key": key}}
    target = {"metadata": metadata, "spec": {"workspace": rig.name, "ref": "far", "host": host, "user": user}}
    async with contextlib.AsyncExitStack() as cleanup:
        for kind, manifest in ((kinds.SECRET, secret), (kinds.TARGET, target)):
            made = await rig.cluster.create(kind, manifest)
            cleanup.push_async_callback(rig.cluster.delete, kind, Metadata.model_validate(made["metadata"]))
        await rig.run("umask 077; cat >/tmp/key", stdin=key)
        yield
