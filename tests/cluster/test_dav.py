"""WebDAV, with real clients."""

import os
import re
import shutil
import subprocess
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from tests.cluster.agent import ok, refused
from tests.cluster.cli import set_password
from tests.cluster.kubectl import replica_urls

PASSWORD = "for-webdav-clients"
EXCLUSIVE = (
    '<lockinfo xmlns="DAV:"><lockscope><exclusive/></lockscope><locktype><write/></locktype></lockinfo>'
)


@pytest.fixture(scope="module")
def workspace(module_workspace):
    workspace = module_workspace().running()
    set_password(workspace, PASSWORD)
    return workspace


def run(program, *arguments, **options):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not installed")
    result = subprocess.run(
        [program, *arguments], capture_output=True, text=True, errors="replace", **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_litmus(workspace, tmp_path):
    report = run("litmus", f"{workspace.url}/dav/", "agent", PASSWORD, cwd=tmp_path)

    suites = dict(re.findall(r"summary for `(\w+)': of \d+ tests run: \d+ passed, (\d+) failed", report))
    assert suites == dict.fromkeys(["basic", "copymove", "props", "locks", "http"], "0"), report
    assert "SKIPPED" not in report
    assert "WARNING" not in report, report


def test_rclone_syncs_both_ways_with_deletions(workspace, agent, tmp_path):
    local = tmp_path / "local"
    (local / "deep").mkdir(parents=True)
    for name in (
        "same",
        "same too",
        "deleted here",
        "deleted there",
        "edited here",
        "deep/edited #there 报告",
    ):
        (local / name).write_text("old\n")
    agent.sh("mkdir synced; echo old >synced/from-there")
    remote = {
        "TYPE": "webdav",
        "URL": f"{workspace.url}/dav/",
        "VENDOR": "owncloud",
        "BEARER_TOKEN": agent.key,
    }
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        **{f"RCLONE_CONFIG_WS_{k}": v for k, v in remote.items()},
    }
    run("rclone", "bisync", str(local), "ws:synced", "--resync", env=env)

    (local / "deleted here").unlink()
    (local / "edited here").write_text("new here\n")
    os.utime(local / "edited here", (2 * 10**9, 2 * 10**9))
    agent.sh("rm 'synced/deleted there'")
    agent.sh('for f in synced/deep/*; do echo new there >"$f"; touch -d tomorrow "$f"; done')
    run("rclone", "bisync", str(local), "ws:synced", env=env)

    expected = {
        "same": "old",
        "same too": "old",
        "from-there": "old",
        "edited here": "new here",
        "deep/edited #there 报告": "new there",
    }
    assert {
        str(each.relative_to(local)): each.read_text().strip() for each in local.rglob("*") if each.is_file()
    } == expected
    assert (
        dict(line[2:].split(":") for line in agent.sh("grep -r . .", cwd="synced").splitlines()) == expected
    )


def test_a_lock_holds_on_every_replica_and_only_for_its_credential(workspace, agent):
    with replica_urls() as urls:
        first, second = (workspace.client(url, agent.key) for url in urls)
        granted = first.request("LOCK", "dav/locked.txt", content=EXCLUSIVE)
        assert granted.status_code == 201
        token = {"If": f"({granted.headers['Lock-Token']})"}

        refused(second.put("dav/locked.txt", content=b"x"), 423, "locked")
        refused(second.request("LOCK", "dav/locked.txt", content=EXCLUSIVE), 423, "locked")
        refused(
            workspace.client(auth=("agent", PASSWORD)).put("dav/locked.txt", headers=token), 423, "locked"
        )
        assert second.put("dav/locked.txt", content=b"x", headers=token).status_code == 204
        assert second.delete("dav/locked.txt", headers=token).status_code == 204


def test_a_listing_has_exact_names_and_leaves_out_what_cannot_be_downloaded(agent):
    agent.sh(r"mkdir listed; cd listed; touch $'a\n<&\x01\xff' $(seq 1500); ln -s /etc link; mkfifo fifo")

    reply = agent.request("PROPFIND", "dav/listed/", headers={"Depth": "1"})

    hrefs = [each.text for each in ElementTree.fromstring(reply.content).iter("{DAV:}href")]
    names = {unquote(href.partition("/dav/listed/")[2], "latin-1") for href in hrefs}
    assert names == {"", "a\n<&\x01\xff", *map(str, range(1, 1501))}


def test_requests_that_would_do_harm_are_refused(workspace, agent):
    ok(agent.put("files/tree/branch/leaf", content=b"x"))
    entities = '<!DOCTYPE p [<!ENTITY a "aaaa">]><propfind xmlns="DAV:">&a;</propfind>'

    def move(destination):
        return agent.request("MOVE", "dav/tree/branch", headers={"Destination": destination})

    refused(agent.request("PROPFIND", "dav/", content=entities, headers={"Depth": "0"}), 400, "invalid_xml")
    refused(agent.request("PROPFIND", "dav/", headers={"Depth": "infinity"}), 403, "forbidden")
    refused(agent.delete("dav/"), 400, "invalid_path")
    refused(move(f"{workspace.url}/dav/tree"), 403, "forbidden")
    refused(move(f"{workspace.url}/dav/../x"), 400, "invalid_path")
    refused(move(f"{workspace.url}-other/dav/x"), 400, "invalid_header")
    assert agent.get("files/tree/branch/leaf").content == b"x"
