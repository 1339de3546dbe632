"""What an account's key costs: a new workspace from a pool, and a list of a thousand."""

import asyncio
import contextlib
import functools
import re
import secrets
from collections.abc import AsyncIterator
from typing import NamedTuple

from benchmarks import simulation, starts
from benchmarks.report import milliseconds, print_latency, verdict
from benchmarks.rig import NAMESPACE, Rig, call
from benchmarks.servers import RELEASE_NAMESPACE, pods_of
from execbay_crds import keys
from execbay_crds.meta import ACCOUNT_LABEL, Manifest, Metadata
from execbay_kube import kinds
from execbay_kube.kinds import Kind

_SAMPLES = 11
_MANY, _LISTS = 1000, 50
# It holds nothing else, so a thousand objects slow no other list.
LIST_NAMESPACE = "workspaces-quota"
_FLOW_SCHEMA = Kind("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", "flowschemas")


class _Account(NamedTuple):
    rig: Rig
    key: str

    async def call(self, method: str, path: str, body: Manifest | None = None) -> Manifest:
        headers = {"Authorization": f"Bearer {self.key}"}
        async with self.rig.http.request(method, path, json=body, headers=headers) as response:
            reply: Manifest = await response.json()
        if not response.ok:
            raise RuntimeError(f"{method} {path} failed: {reply}")
        return reply


async def measure_creation(rig: Rig) -> bool:
    print("\nFrom a pool to the first result, with the node at rest before each")
    async with (
        declared(rig, kinds.POOL, NAMESPACE, {"size": 2}),
        declared(rig, kinds.TEMPLATE, NAMESPACE, {"workspace": {"pool": rig.name}}),
        declared_account(rig, NAMESPACE, templates=[rig.name]) as account,
    ):
        ways = {
            "POST /v1/workspaces": functools.partial(_create_and_run, account),
            "the same with `wait` 0": functools.partial(_create_and_run, account, wait=0),
            "a Workspace made with a kubeconfig": functools.partial(starts.take_over, rig, rig.name, {}),
        }
        samples = [[await way() for way in ways.values()] for _ in range(_SAMPLES)]
    ours, _, baseline = (
        print_latency(name, list(times)) for name, times in zip(ways, zip(*samples, strict=True), strict=True)
    )
    return verdict(f"p50 is {ours / baseline:.2f} of a kubeconfig's", "1", ours <= baseline)


async def _create_and_run(account: _Account, **fields: object) -> float:
    async def create_and_run() -> None:
        made.update(await account.call("POST", "/v1/workspaces", fields))
        await starts.run_in_a_warm_pod(account.rig, account.rig.name, made["key"])

    made = Manifest()
    await starts.await_pool(account.rig, account.rig.name)
    try:
        time = await milliseconds(create_and_run)
    finally:
        if made:
            await account.call("DELETE", f"/v1/workspaces/{made['name']}")
    await starts.await_rest(account.rig, account.rig.name, made["name"])
    return time


async def measure_listing(rig: Rig) -> bool:
    print(f"\nA list of {_MANY} suspended workspaces")
    async with (
        declared_account(rig, LIST_NAMESPACE, limits={"workspaces": _MANY + 1}) as account,
        _counting_requests(rig),
        suspended_workspaces(rig, _MANY),
    ):
        async with asyncio.timeout(_MANY):
            while len(await _list(account, "&state=stopped")) < _MANY:  # noqa: ASYNC110
                await asyncio.sleep(5)
        before = await _requests(rig)
        times = [await milliseconds(lambda: _list(account)) for _ in range(_LISTS)]
        by_lists = await _requests(rig) - before
        made = await account.call("POST", "/v1/workspaces", {"wait": 0})
        await account.call("DELETE", f"/v1/workspaces/{made['name']}")
        if not (by_changes := await _requests(rig) - before - by_lists):
            raise RuntimeError("the count of the API's requests missed a creation")
    print_latency("GET /v1/workspaces, all pages", times)
    print(f"  For comparison, a creation and a deletion made {by_changes} Kubernetes requests")
    return verdict(f"{_LISTS} lists made {by_lists} Kubernetes requests", "0", by_lists == 0)


async def _list(account: _Account, query: str = "") -> list[Manifest]:
    path = f"/v1/workspaces?limit={_MANY}&label=bench={account.rig.name}{query}"
    page = await account.call("GET", path)
    found = list(page["workspaces"])
    while page["next_cursor"]:
        page = await account.call("GET", f"{path}&cursor={page['next_cursor']}")
        found += page["workspaces"]
    if not query and len(found) != _MANY:
        raise RuntimeError(f"the list has {len(found)} workspaces")
    return found


@contextlib.asynccontextmanager
async def suspended_workspaces(rig: Rig, count: int, **more_metadata: object) -> AsyncIterator[None]:
    labels, numbers = {"bench": rig.name}, iter(range(count))
    spec = {"account": rig.name, "labels": labels, "suspend": True, "storage": {"whenDeleted": "Delete"}}

    async def create() -> None:
        for number in numbers:
            metadata = {"namespace": LIST_NAMESPACE, "name": f"{rig.name}-{number}", "labels": labels}
            manifest = {"metadata": metadata | more_metadata, "spec": {**spec, "keys": []}}
            await rig.cluster.create(kinds.WORKSPACE, manifest)

    try:
        await asyncio.gather(*(create() for _ in range(4)))
        yield
    finally:
        selector = f"bench={rig.name}"
        await simulation.delete_all(rig.cluster, kinds.WORKSPACE, LIST_NAMESPACE, labelSelector=selector)


@contextlib.asynccontextmanager
async def _counting_requests(rig: Rig) -> AsyncIterator[None]:
    """The API server counts requests by flow schema, and not by user. So the API gets a schema of its own.

    Watches are left out, since they are renewed whether or not anyone calls.
    """
    user = {
        "namespace": RELEASE_NAMESPACE,
        "name": (await pods_of(rig, "api"))[0]["spec"]["serviceAccountName"],
    }
    requests = {
        "verbs": ["get", "list", "create", "update", "patch", "delete", "deletecollection"],
        "apiGroups": ["*"],
        "resources": ["*"],
        "namespaces": [LIST_NAMESPACE, RELEASE_NAMESPACE],
        "clusterScope": True,
    }
    rule = {"subjects": [{"kind": "ServiceAccount", "serviceAccount": user}], "resourceRules": [requests]}
    spec = {
        "priorityLevelConfiguration": {"name": "workload-low"},
        "matchingPrecedence": 500,
        "rules": [rule],
    }
    async with declared(rig, _FLOW_SCHEMA, None, spec):
        yield


async def _requests(rig: Rig) -> int:
    series = rf'^apiserver_flowcontrol_dispatched_requests_total{{flow_schema="{rig.name}".*}} (\S+)'
    metrics = await call("kubectl", "get", "--raw", "/metrics")
    return int(sum(map(float, re.findall(series, metrics, re.MULTILINE))))


@contextlib.asynccontextmanager
async def declared_account(rig: Rig, namespace: str, **spec: object) -> AsyncIterator[_Account]:
    key = f"xa_{namespace}_{rig.name}_{secrets.token_hex(24)}"
    spec["keys"] = [{"name": "bench", "sha256": keys.digest(key)}]
    try:
        async with declared(rig, kinds.ACCOUNT, namespace, spec):
            await call("kubectl", "-n", namespace, "wait", f"account/{rig.name}", "--for=condition=Ready")
            yield _Account(rig, key)
    finally:
        await call("kubectl", "-n", namespace, "delete", "configmaps", f"-l{ACCOUNT_LABEL}={rig.name}")


@contextlib.asynccontextmanager
async def declared(rig: Rig, kind: Kind, namespace: str | None, spec: Manifest) -> AsyncIterator[None]:
    metadata = {"name": rig.name, **({"namespace": namespace} if namespace else {})}
    made = await rig.cluster.create(kind, {"metadata": metadata, "spec": spec})
    try:
        yield
    finally:
        await rig.cluster.delete(kind, Metadata.model_validate(made["metadata"]))
