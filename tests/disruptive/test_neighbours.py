"""What one tenant does to the API, or to its own supervisor, reaches no other."""

import asyncio
import collections
import contextlib
import socket
import time

import aiohttp
import httpx
import pytest

from tests.cluster import kubectl as cluster
from tests.cluster import network
from tests.cluster.ssh_login import Login
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

# A flood must outrun the limit of its rate.
pytestmark = pytest.mark.quiet_machine


@pytest.fixture(scope="module")
def workspace(module_workspace):
    keys = [{"name": name} for name in ("agent", "flooder", "waiter")]
    return module_workspace(image=BUSYBOX, keys=keys).running()


@pytest.fixture(scope="module")
def neighbour(module_workspace):
    return module_workspace(image=BUSYBOX).running().agent()


def one_replica(workspace, key_name):
    address = cluster.component_pods("api")[0]["status"]["podIP"]
    headers = {"Authorization": f"Bearer {workspace.credentials(key_name)[1]}"}
    return aiohttp.ClientSession(
        f"http://{address}:8080", headers=headers, connector=aiohttp.TCPConnector(limit=0)
    )


async def status(session, path):
    async with session.get(path) as response:
        await response.read()
        return response.status


@network.needs_outside
async def test_a_key_has_a_rate_and_another_key_has_its_own(workspace):
    async with one_replica(workspace, "flooder") as flooder, one_replica(workspace, "agent") as other:
        seen = collections.Counter()

        async def flood():
            while not seen[429] and seen.total() < 30_000:
                seen[await status(flooder, "/v1/me")] += 1

        await asyncio.gather(*(flood() for _ in range(50)))

        assert (seen[200] >= 1000, seen[429] > 0, await status(other, "/v1/me")) == (True, True, 200)


@network.needs_outside
async def test_a_key_has_only_so_many_waits_open(workspace):
    session = (agent := workspace.agent("waiter")).start("read line")
    async with one_replica(workspace, "waiter") as waiter, one_replica(workspace, "agent") as other:
        waits = [
            asyncio.create_task(status(waiter, f"/v1/sessions/{session['id']}?wait=5")) for _ in range(257)
        ]

        assert await next(asyncio.as_completed(waits)) == 429
        assert await status(other, "/v1/me") == 200
        assert collections.Counter(await asyncio.gather(*waits)) == {200: 256, 429: 1}
    agent.cancel(session)


@pytest.mark.parametrize(
    "misdeed",
    [
        "head -c 3000000 /dev/urandom >/proc/$p/fd/1",
        r"(printf '\3\0\0\0\1\177\377\377\377'; head -c 50000000 /dev/zero) >/proc/$p/fd/1",
        # A frame that is never finished swallows every reply.
        r"printf '\3\0\0\0\1\0\4\0\0' >/proc/$p/fd/1",
    ],
    ids=["garbage", "a giant frame", "silence"],
)
def test_a_rogue_stream_harms_only_its_own_workspace(new_workspace, neighbour, misdeed):
    def restarts():
        return [
            [each["restartCount"] for each in pod["status"]["containerStatuses"]]
            for pod in cluster.component_pods("api")
        ]

    rogue, before, memory = new_workspace(image=BUSYBOX).running(), restarts(), cluster.api_memory()
    session = (agent := rogue.agent()).start("sleep 100")
    rogue.on_each_stream(misdeed)
    with contextlib.suppress(httpx.TimeoutException):
        agent.get(f"v1/sessions/{session['id']}", timeout=2)

    assert [neighbour.sh("echo unharmed") for _ in range(5)] == ["unharmed"] * 5
    assert restarts() == before
    assert max(after - each for each, after in zip(memory, cluster.api_memory(), strict=True)) < 32 * 2**20


@network.needs_outside
def test_those_who_never_log_in_are_few_and_keep_nobody_out(workspace, tmp_path):
    def is_closed(connection):
        with contextlib.suppress(BlockingIOError, ConnectionError):
            while connection.recv(65536, socket.MSG_DONTWAIT):
                pass
            return True
        return False

    login = Login(workspace.agent(), tmp_path)
    with contextlib.ExitStack() as stack:
        address = (login.reply["host"], login.reply["port"])
        idle = [stack.enter_context(socket.create_connection(address)) for _ in range(150)]
        began = time.monotonic()

        assert login.sh("echo in") == "in"
        eventually(lambda: sum(map(is_closed, idle)) >= 150 - 2 * 32, 5)
        eventually(lambda: all(map(is_closed, idle)), 20 - (time.monotonic() - began), every=0.5)
