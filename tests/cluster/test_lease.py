"""Writers that share an object: one holder for a Lease, and no change lost to a rival."""

import asyncio
import secrets

import pytest

from execbay_crds.meta import Metadata
from execbay_kube import cluster as kube
from execbay_kube import kinds
from execbay_kube.lease import Lease, LeaseLostError
from execbay_kube.swap import ContendedError, compare_and_swap, put
from tests.cluster.in_process import connected
from tests.cluster.kubectl import NAMESPACE, kubectl


@pytest.fixture
def name():
    yield (name := f"test-{secrets.token_hex(4)}")
    kubectl("delete", "leases,configmaps", name, "--ignore-not-found")


async def test_a_holder_that_stalls_stops_writing_before_its_rival_starts(name):
    manifest = {"metadata": {"namespace": NAMESPACE, "name": name}}
    async with connected() as cluster:
        first, second = (Lease(cluster, NAMESPACE, name, holder, seconds=6) for holder in "ab")
        await first.acquire()
        first.require()

        await second.acquire()

        with pytest.raises(kube.KubeError, match="not been renewed"):
            await cluster.guarded_by(first.require).create(kinds.CONFIG_MAP, manifest)
        await cluster.guarded_by(second.require).create(kinds.CONFIG_MAP, manifest)
        with pytest.raises(LeaseLostError):
            await first.keep()
        await first.release()
        assert (await cluster.get(kinds.LEASE, NAMESPACE, name))["spec"]["holderIdentity"] == "b"


async def test_a_released_lease_is_free_at_once_and_so_is_ones_own(name):
    async with connected() as cluster, asyncio.timeout(60):
        first, restarted, second = (Lease(cluster, NAMESPACE, name, each, seconds=3600) for each in "aab")
        await first.acquire()
        await restarted.acquire()
        await restarted.release()
        await second.acquire()

        second.require()
        with pytest.raises(kube.KubeError):
            restarted.require()


async def test_rival_swaps_all_count_and_a_hopeless_one_gives_up(name):
    async def read():
        return await cluster.get(kinds.CONFIG_MAP, NAMESPACE, name)

    async def add_one(found):
        seen = Metadata.model_validate(found["metadata"]) if found else None
        data = {"count": str(int(found["data"]["count"]) + 1 if found else 1)}
        manifest = {"metadata": {"namespace": NAMESPACE, "name": name}, "data": data}
        return await put(cluster, kinds.CONFIG_MAP, seen, manifest)

    async with connected() as cluster:
        await asyncio.gather(*(compare_and_swap(None, add_one, read) for _ in range(8)))
        assert (await read())["data"] == {"count": "8"}

        with pytest.raises(ContendedError):
            await compare_and_swap(None, lambda _: add_one(None), read, attempts=2)
