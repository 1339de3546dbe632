"""A cache goes on after a broken answer, and after an object that it can't read."""

import asyncio
import contextlib
import copy
import secrets

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from execbay_kube import cluster as kube
from execbay_kube import kinds
from execbay_kube.cache import Cache
from tests.cluster.in_process import connected
from tests.cluster.kubectl import NAMESPACE, kubectl
from tests.waiting import eventually


@pytest.fixture
def label():
    yield (label := f"test-{secrets.token_hex(4)}")
    kubectl("delete", "configmaps", "--selector", label)


async def make(cluster, label, **data):
    metadata = {"namespace": NAMESPACE, "generateName": "test-", "labels": {label: ""}}
    return await cluster.create(kinds.CONFIG_MAP, {"metadata": metadata, "data": data})


@contextlib.asynccontextmanager
async def running(cluster, label, on_change=lambda _: None):
    cache = Cache(cluster, kinds.CONFIG_MAP, [NAMESPACE], lambda each: each["data"]["a"], on_change, label)
    task = asyncio.create_task(cache.run())
    try:
        await asyncio.wait_for(cache.loaded(), 30)
        yield cache
    finally:
        task.cancel()
        await asyncio.wait([task])


@contextlib.asynccontextmanager
async def behind_proxy(cluster, damage):
    """The real API server, but that the first event of a watch is damaged."""
    damages = [damage]

    async def relay(request):
        async with cluster._request("GET", request.path, params=request.query) as real:
            reply = web.StreamResponse(headers={"Content-Type": "application/json"})
            await reply.prepare(request)
            try:
                async for line in real.content:
                    await reply.write(damages.pop()(line) if damages and b'"ADDED"' in line else line)
            finally:
                # TLS's own farewell would outlast the test's event loop.
                if real.connection and real.connection.transport:
                    real.connection.transport.abort()
        return reply

    async with RawTestServer(relay) as proxy, aiohttp.ClientSession() as session:
        configuration = copy.copy(cluster._configuration)
        configuration.host, configuration.tls_server_name = f"http://127.0.0.1:{proxy.port}", None
        yield kube.Cluster(configuration, session, None)
    assert not damages


@pytest.mark.parametrize(
    "damage", [lambda line: line[:40] + b"\n", lambda _: b"{}\n"], ids=["cut", "no event"]
)
async def test_a_watch_that_raises_is_repeated(label, damage):
    async with connected() as cluster, behind_proxy(cluster, damage) as far, running(far, label) as cache:
        await make(cluster, label, a="found")

        await asyncio.to_thread(eventually, lambda: cache.values() == ["found"])


async def test_one_object_hides_no_other(label):
    def fail(value):
        raise KeyError(value)

    async with connected() as cluster:
        unreadable = await make(cluster, label, b="")
        await make(cluster, label, a="listed")
        async with running(cluster, label, fail) as cache:
            await make(cluster, label, b="")
            await make(cluster, label, a="watched")

            await asyncio.to_thread(eventually, lambda: sorted(cache.values()) == ["listed", "watched"])
            assert cache.has_reached(unreadable)
