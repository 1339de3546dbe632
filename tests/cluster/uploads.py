"""An upload that is caught halfway."""

import contextlib
import socket

from tests.waiting import eventually

MIB = 1024 * 1024


def drafts(agent):
    return int(agent.sh("ls -l /proc/1/fd 2>/dev/null | grep -c /workspace/. || true"))


@contextlib.contextmanager
def half_an_upload(agent, path, size):
    head = f"PUT {agent.base_url.path}files/{path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n"
    with socket.create_connection((agent.base_url.host, agent.base_url.port)) as connection:
        connection.sendall(f"{head}Authorization: Bearer {agent.key}\r\n\r\n".encode() + bytes(size // 2))
        eventually(lambda: drafts(agent))
        yield connection


def assert_untouched(agent):
    eventually(lambda: drafts(agent) == 0, 60)
    assert agent.sh("find . -mindepth 1; cat kept") == "./kept\nold"
