"""A cache goes on after a broken answer or an object that it can't read, and spares a busy server."""

import asyncio
import contextlib
import copy
import itertools
import secrets
import time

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
async def behind_proxy(cluster, damage=None, intercept=lambda _: None):
    """The real API server, but that a watch's first event is damaged, or `intercept` answers in its place."""
    damages = [damage] if damage else []

    async def relay(request):
        if (answer := intercept(request)) is not None:
            return answer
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


async def requests_until_recovery(label, watches, answers):
    """The first watches, or else the first lists, get these answers. Returns the requests and the gaps."""
    kinds_asked, times = [], []

    def intercept(request):
        kinds_asked.append("watch" if "watch" in request.query else "list")
        times.append(time.monotonic())
        return answers.pop(0) if answers and ("watch" in request.query) == watches else None

    async with (
        connected() as cluster,
        behind_proxy(cluster, intercept=intercept) as far,
        running(far, label) as cache,
    ):
        await asyncio.to_thread(eventually, lambda: not answers)
        await make(cluster, label, a="found")
        await asyncio.to_thread(eventually, lambda: cache.values() == ["found"])
    return kinds_asked, [later - earlier for earlier, later in itertools.pairwise(times)]


async def test_a_busy_server_gets_the_pause_that_it_asks_for_and_no_second_list(label):
    busy = web.Response(status=429, headers={"Retry-After": "1"})

    asked, gaps = await requests_until_recovery(label, True, [busy])

    assert asked == ["list", "watch", "watch"]
    assert gaps[1] >= 1


@pytest.mark.parametrize(
    ("watches", "status"), [(False, 503), (True, 503), (True, 200)], ids=["lists", "watches", "empty watches"]
)
async def test_pauses_grow_while_requests_fail(label, watches, status):
    asked, gaps = await requests_until_recovery(
        label, watches, [web.Response(status=status) for _ in range(3)]
    )

    failed = [index for index, each in enumerate(asked) if (each == "watch") == watches]
    assert gaps[failed[2]] >= 1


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
