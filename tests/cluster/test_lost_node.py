"""A Node without a kubelet is as silent as one that died. tests/lab/node has the real thing."""

import json
import os
import secrets
from datetime import UTC, datetime

import pytest

from execbay_crds.meta import rfc3339
from tests.cluster import kubectl as cluster
from tests.cluster.agent import refused
from tests.cluster.workspaces import BUSYBOX, assert_reported
from tests.waiting import eventually

pytestmark = pytest.mark.skipif("OUTSIDE_URL" not in os.environ, reason="kind's volumes need a kubelet")

LABEL = "test.execbay.dev/silent"


def report(kind, name, status):
    patch = json.dumps({"status": status})
    cluster.kubectl("patch", kind, name, "--subresource=status", f"--patch={patch}")


def conditions(status, *kinds):
    now = rfc3339(datetime.now(UTC))
    return [{"type": kind, "status": status, "lastTransitionTime": now} for kind in kinds]


@pytest.fixture
def node():
    name = f"silent-{secrets.token_hex(3)}"
    room = {"cpu": "1", "memory": "1Gi", "ephemeral-storage": "1Gi", "pods": "10"}
    cluster.apply(
        {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {LABEL: name}},
            "spec": {"taints": [{"key": LABEL, "effect": "NoSchedule"}]},
            "status": {"capacity": room, "conditions": conditions("True", "Ready")},
        }
    )
    yield name
    cluster.kubectl("delete", "node", name)
    cluster.kubectl("delete", "pods", f"--field-selector=spec.nodeName={name}", "--force")


def test_a_lost_node_is_named_and_its_pod_is_not_doubled(node, new_workspace):
    tolerations = [{"key": LABEL, "operator": "Exists"}]
    workspace = new_workspace(image=BUSYBOX, nodeSelector={LABEL: node}, tolerations=tolerations)
    (pod,) = eventually(
        lambda: [each for each in workspace.children("pods") if "nodeName" in each["spec"]], 60
    )
    name, agent = pod["metadata"]["name"], workspace.agent()
    report("pod", name, {"phase": "Running", "conditions": conditions("True", "Ready", "ContainersReady")})

    # The node controller marks the pod when the Node has been silent for 50 s.
    message = assert_reported(workspace, "NodeLost", node, name, "out-of-service")
    for reply in (agent.exec("true"), agent.get("v1/sessions"), agent.get("files/")):
        assert refused(reply, 503, "executor_unreachable") == message

    cluster.kubectl("delete", "pod", name, "--wait=false")

    (ended,) = eventually(lambda: workspace.status("executor").get("endedPods"))
    assert node in ended["message"]
    assert refused(agent.exec("true"), 503, "executor_unreachable") == message
    assert workspace.pod_uids() == [pod["metadata"]["uid"]]
