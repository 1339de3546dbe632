"""A transfer is whole, or fails visibly and leaves nothing behind."""

import httpx
import pytest

from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.uploads import MIB, assert_untouched, drafts, half_an_upload
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


@pytest.fixture
def agent(workspace):
    agent = workspace.agent()
    agent.sh("find . -mindepth 1 -delete; echo old >kept")
    return agent


@pytest.mark.parametrize(("path", "size"), [("kept", 1000), ("kept", 40 * MIB), ("new/folder/file", MIB)])
def test_an_upload_cut_short_by_the_client(agent, path, size):
    with half_an_upload(agent, path, size):
        assert agent.get("files/kept").content == b"old\n"

    assert_untouched(agent)


def test_an_upload_whose_stream_breaks_is_no_success(agent):
    with half_an_upload(agent, "kept", 40 * MIB) as connection:
        agent.sh("kill -9 -1")
        connection.sendall(bytes(20 * MIB))

        assert connection.recv(12) == b"HTTP/1.1 503"
    assert_untouched(agent)


def test_an_upload_cut_short_by_a_full_disk(new_workspace):
    if cluster.attempt("get", "storageclass", "bounded").returncode:
        pytest.skip("this cluster has no volume that can fill up")
    agent = new_workspace(storage={"size": "16Mi", "storageClassName": "bounded"}).running().agent()
    agent.sh("echo old >kept")

    for content in (bytes(20 * MIB), iter([bytes(MIB)] * 40)):
        refused(agent.put("files/kept", content=content), 507, "disk_full")
        assert_untouched(agent)
    ok(agent.put("files/kept", content=bytes(15 * MIB)))


@pytest.mark.parametrize("url", ["files/big", "files/?archive=tar.gz"])
@pytest.mark.parametrize("mishap", ["truncate -s 90M big", "kill -9 -1"])
def test_a_download_that_cannot_finish_fails_visibly(agent, url, mishap):
    agent.sh("head -c 100M /dev/urandom >big")
    with agent.stream("GET", url) as reply:
        chunks = reply.iter_bytes()
        next(chunks)
        agent.sh(mishap)

        with pytest.raises(httpx.TransportError):
            list(chunks)


def test_a_download_may_meet_an_append_or_a_replacement_but_no_rewrite(agent):
    def download_during(command):
        agent.sh("head -c 100M /dev/zero >big")
        with agent.stream("GET", "files/big") as reply:
            chunks = reply.iter_bytes()
            first = next(chunks)
            agent.sh(command)
            return first + b"".join(chunks)

    for harmless in ("echo more >>big", "echo other >new; mv new big"):
        assert download_during(harmless) == bytes(100 * MIB)
    with pytest.raises(httpx.TransportError):
        download_during("echo x | dd of=big conv=notrunc")


def test_an_abandoned_download_is_let_go(agent):
    agent.sh("truncate -s 100G sparse")
    with agent.stream("GET", "files/sparse") as reply:
        next(reply.iter_bytes())

    eventually(lambda: drafts(agent) == 0)


def test_files_survive_stops_and_starts(new_workspace):
    workspace = new_workspace(image=BUSYBOX).running()
    agent = workspace.agent()
    for number in range(3):
        ok(agent.put(f"files/round/{number}", content=str(number)))
        workspace.stop()
        workspace.scale(1)

    assert [agent.get(f"files/round/{number}").text for number in range(3)] == ["0", "1", "2"]
