"""A supervisor and a caller of different releases."""

import pytest

from execbay_executor.protocol.calls.launch import Launch
from execbay_executor.protocol.calls.sandbox import Layout, RunJail
from execbay_executor.protocol.calls.sessions import ListSessions, StartSession
from execbay_executor.protocol.capabilities import Capability
from execbay_executor.protocol.errors import RefusalError
from execbay_kube.pods import SANDBOX, SHELL, Pod
from execbay_kube.stream import Stream
from tests.cluster.in_process import connected


class NewerLaunch(Launch):
    novelty: int = 1


class NewerLayout(Layout):
    novelty: int = 1


class NewerListing(ListSessions):
    novelty: int = 1


START = StartSession(
    id="a",
    owner="",
    fingerprint="",
    launch=NewerLaunch(command="true"),
    timeout=None,
    close_stdin=True,
    until_output=False,
    wait=0,
)
RUN = RunJail(
    id="a",
    layout=NewerLayout(argv=["true"]),
    timeout=None,
    terminal=None,
    split=False,
    agent=False,
    most_output=None,
)
NEWER_CALLS = [(SHELL, START), (SANDBOX, RUN), (SHELL, NewerListing(owner=None))]


@pytest.fixture
async def connect(workspace):
    async def opened(container):
        streams.append(await Stream.connect(cluster, Pod.read(workspace.pod()), container))
        return streams[-1]

    streams = []
    async with connected() as cluster:
        yield opened
        for stream in streams:
            await stream.close()


@pytest.mark.parametrize(("container", "call"), NEWER_CALLS, ids=[call.kind for _, call in NEWER_CALLS])
async def test_an_unknown_field_asks_for_a_restart(workspace, connect, container, call):
    workspace.await_condition("SandboxReady")
    with await (await connect(container)).open(call) as channel:
        await channel.send_block(b"")
        with pytest.raises(RefusalError, match="novelty") as refusal:
            await channel.receive_reply()

    assert refusal.value.code == "restart_required"


async def test_the_greeting_lists_the_capabilities(connect):
    assert (await connect(SHELL)).capabilities == set(Capability)
