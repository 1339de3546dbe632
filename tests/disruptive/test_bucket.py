"""The snapshot store in a bucket of a real S3 server."""

import contextlib
import json
import secrets
import subprocess

import httpx
import pytest
from obstore.store import S3Store

from devenv.commands.test import S3_SERVER
from tests.cluster import kubectl as cluster
from tests.cluster import network, snapshots
from tests.cluster.agent import ok, refused
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.cluster.snapshots import SAVER, TREE, restore, take
from tests.disruptive.test_company import release_with
from tests.waiting import eventually

# The server runs on the node, in the cluster's own network.
pytestmark = network.needs_outside

KEY_ID, SECRET = "execbay-test", secrets.token_hex(16)


@pytest.fixture
def server(tmp_path):
    """Its process, its URL and its bucket."""
    host = cluster.component_pods("operator")[0]["status"]["hostIP"]
    login = {
        "name": "test",
        "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}],
        "actions": ["Admin"],
    }
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [login]}))
    options = {
        "dir": tmp_path,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 20,
        "volume.port": 8380,
        "s3": "true",
        "s3.ip.bind": host,
        "s3.config": tmp_path / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [S3_SERVER.bin / "weed", "server", *(f"-{name}={value}" for name, value in options.items())]
    url = f"http://{host}:8333"

    def has_bucket():
        with contextlib.suppress(httpx.TransportError):
            httpx.post("http://127.0.0.1:8888/buckets/snapshots/", trust_env=False)
            return httpx.get(f"{url}/snapshots", trust_env=False).status_code == 403

    with (tmp_path / "log").open("w") as log, subprocess.Popen(command, stderr=log, cwd=tmp_path) as process:
        try:
            eventually(has_bucket, 90, every=0.5)
            login = {"access_key_id": KEY_ID, "secret_access_key": SECRET}
            yield (
                process,
                url,
                S3Store("snapshots", endpoint=url, client_options={"allow_http": True}, **login),
            )
        finally:
            process.kill()


@pytest.fixture
def secret():
    entries = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
    manifest = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "bucket"}, "stringData": entries}
    cluster.apply(manifest, namespace=RELEASE_NAMESPACE)
    yield "bucket"
    cluster.kubectl("delete", "secret", "bucket", namespace=RELEASE_NAMESPACE)


def test_snapshots_live_in_a_bucket_whose_key_enters_no_workspace(server, secret, new_workspace):
    def stored():
        return sum(each["size"] for each in bucket.list("team/v1/workspaces").collect())

    process, url, bucket = server
    values = {"url": "s3://snapshots/team", "endpoint": url, "secretName": secret, "maxSize": "30Mi"}
    with release_with({"snapshots": values}), snapshots.clearing_up(new_workspace(**SAVER)) as workspace:
        agent = workspace.agent()
        agent.sh("head -c 12000000 /dev/urandom >large; mkdir -p /opt; echo tool >/opt/tool")
        saved, first, second = agent.sh(TREE), take(agent), take(agent)
        assert first["bytes"] < stored() < first["bytes"] + 2**20

        ok(agent.delete(f"v1/snapshots/{first['name']}"))
        fork = new_workspace(**{"from": {"snapshot": second["name"]}})
        agent.sh("rm -r large /opt")
        ok(restore(agent, second))
        assert [agent.sh(TREE), fork.agent().sh(TREE)] == [saved, saved]
        seen = agent.sh("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; true") + json.dumps(workspace.pod())
        assert SECRET not in seen + cluster.kubectl(
            "logs", "deploy/execbay-snapshots", namespace=RELEASE_NAMESPACE
        )
        ok(agent.delete(f"v1/snapshots/{second['name']}"))
        for growth in ("cp large b; cp large c", "head -c 20000000 /dev/urandom >b; rm c"):
            agent.sh(growth)
            assert "too large" in refused(agent.post("v1/snapshots"), 409, "snapshot_failed")
        agent.sh("rm b")
        eventually(lambda: stored() == 0, every=0.3)

        process.kill()
        assert "store can't be reached" in refused(agent.post("v1/snapshots"), 409, "snapshot_failed")
        assert agent.sh("cat /opt/tool") == "tool"
