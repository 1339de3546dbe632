"""Snapshots, and a look into the store behind them."""

import contextlib
import json

from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok
from tests.cluster.kubectl import NAMESPACE, RELEASE_NAMESPACE
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

STORE = f"/var/lib/snapshots/v1/{NAMESPACE}"
KEYS = [{"name": "agent", "permissions": ["exec", "files", "snapshots"]}]
SAVER = {"image": BUSYBOX, "keys": KEYS}
# A line for each entry that a snapshot holds in these tests.
TREE = (
    "for top in /workspace /root /opt; do find $top -mindepth 1 | sort | while read -r path; do"
    ' stat -c "%N %F %a %u" "$path"; [ -f "$path" ] && sha256sum <"$path"; done; done 2>/dev/null; true'
)


def take(agent, **fields):
    response = agent.post("v1/snapshots", json=fields)
    assert response.status_code == 201, response.text
    return response.json()


def restore(agent, snapshot, **options):
    return agent.post(f"v1/snapshots/{snapshot['name']}/restore", timeout=200, **options)


def settled(agent, snapshot):
    return ok(agent.get(f"v1/snapshots/{snapshot['name']}", params={"wait": 80}))


def names(agent):
    return [each["name"] for each in ok(agent.get("v1/snapshots"))["snapshots"]]


def declare(name, **spec):
    manifest = {"kind": "WorkspaceSnapshot", "metadata": {"name": name}, "spec": spec}
    cluster.apply({"apiVersion": "execbay.dev/v1alpha1", **manifest})


def await_state(name, state):
    def reached():
        status = cluster.get("workspacesnapshot", name)["status"]
        assert status.get("state") == state, json.dumps(status)
        return status

    return eventually(reached, 90, every=0.2)


@contextlib.contextmanager
def clearing_up(workspace):
    """Snapshots outlive their workspace."""
    try:
        yield workspace
    finally:
        found = cluster.items("workspacesnapshots")
        if own := [each["metadata"]["name"] for each in found if each["spec"]["workspace"] == workspace.name]:
            cluster.kubectl("delete", "workspacesnapshots", *own, "--ignore-not-found", "--wait=false")


def shelf_of(workspace):
    return f"{STORE}/workspace.{workspace.name}"


def in_worker(script):
    return cluster.kubectl(
        "exec", "deployment/execbay-snapshots", "--", "sh", "-c", script, namespace=RELEASE_NAMESPACE
    )


def stored_bytes(shelf):
    return sum(map(int, in_worker(f"find {shelf} -type f -printf '%s\\n' 2>/dev/null; true").split()))
