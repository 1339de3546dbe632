"""The API's memory does not grow with what passes through it."""

import hashlib
import socket
import time

from tests.cluster import kubectl as cluster
from tests.cluster.kubectl import api_memory
from tests.cluster.uploads import MIB
from tests.waiting import eventually

KIB = 1024


def test_a_slow_reader_gets_every_byte_and_costs_no_memory(agent):
    expected = agent.sh("head -c 200M /dev/urandom | tee big | sha256sum")[:64]
    before, digest = cluster.api_memory(), hashlib.sha256()
    with agent.stream("GET", "files/big") as reply:
        for number, chunk in enumerate(reply.iter_bytes(MIB)):
            digest.update(chunk)
            if number in (0, 170):
                time.sleep(1)  # The slowness under test.
                assert agent.sh("echo served") == "served"
                assert all(
                    now - then < 48 * MIB for now, then in zip(cluster.api_memory(), before, strict=True)
                )

    assert digest.hexdigest() == expected


def test_yes_and_a_stalled_reader_hold_nothing_up_and_grow_no_memory(agent):
    def supervisor_memory():
        return int(agent.sh("awk '/VmRSS/ {print $2}' /proc/1/status")) * KIB

    def await_bytes(count):
        eventually(lambda: agent.read(flood)["available_offset"] > count, 60)

    flood = agent.start("yes", timeout=None)
    await_bytes(16 * MIB)
    before, api_before = supervisor_memory(), api_memory()
    request = (
        f"GET {agent.base_url.path}v1/sessions/{flood['id']} HTTP/1.1\r\n"
        f"Host: localhost\r\nAuthorization: Bearer {agent.key}\r\n\r\n"
    )
    with socket.create_connection((agent.base_url.host, agent.base_url.port)) as stalled:
        stalled.sendall(request.encode() * 200)
        await_bytes(250 * MIB)

        assert agent.sh("echo served") == "served"
        assert supervisor_memory() - before < 8 * MIB
        assert all(now - then < 24 * MIB for now, then in zip(api_memory(), api_before, strict=True))
    assert agent.cancel(flood)["cancelled"]
