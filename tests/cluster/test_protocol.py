"""A supervisor and a caller of different releases."""

import pytest

from execbay_executor.protocol.capabilities import Capability
from execbay_executor.protocol.errors import RefusalError
from execbay_kube import cluster as kube
from execbay_kube.pods import SANDBOX, SHELL, Pod
from execbay_kube.stream import Stream

NEWER_CALLS = {
    "session.start": (SHELL, {"id": "a", "launch": {"command": "true", "novelty": 1}}),
    "jail.run": (SANDBOX, {"id": "a", "agent": False, "layout": {"argv": ["true"], "novelty": 1}}),
}


@pytest.fixture
async def connect(workspace):
    async def opened(container):
        streams.append(await Stream.connect(cluster, Pod.read(workspace.pod()), container))
        return streams[-1]

    streams = []
    async with kube.connect() as cluster:
        yield opened
        for stream in streams:
            await stream.close()


@pytest.mark.parametrize("call", NEWER_CALLS)
async def test_an_unknown_field_asks_for_a_restart(workspace, connect, call):
    workspace.await_condition("SandboxReady")
    container, request = NEWER_CALLS[call]
    with (await connect(container)).open(call) as channel:
        await channel.send_message(request)
        await channel.send_block(b"")
        with pytest.raises(RefusalError, match="novelty") as refusal:
            await channel.receive_reply()

    assert refusal.value.code == "restart_required"


async def test_the_greeting_lists_the_capabilities(connect):
    assert (await connect(SHELL)).capabilities == set(Capability)
