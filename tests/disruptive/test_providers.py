"""The network plugins' objects, against their own schemas. No plugin runs, so the tests play its status."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.cluster import accounts, network
from tests.cluster import kubectl as cluster
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.cluster.network import OPEN_NAMESPACE, needs_outside
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

DEFINITIONS = Path(__file__).parents[3] / "shared" / "egress-crds"

pytestmark = [
    needs_outside,
    pytest.mark.skipif(
        not DEFINITIONS.exists(), reason="the providers' CRDs are not in ../shared/egress-crds"
    ),
]

PUBLIC, BIND = "203.0.113.50", "10.1.2.3"
NAME = "execbay-203-0-113-50"
VALUES = {
    "network": {"allowUnenforced": True},
    "egress": {
        "addresses": [{"public": PUBLIC, "bind": BIND, "nodeSelector": {"role": "egress"}}],
        "clusterAddress": network.SHARED,
        "antrea": {"externalIPPool": "ours"},
    },
}
KINDS = {"cilium": "ciliumegressgatewaypolicies", "ovn-kubernetes": "egressips", "antrea": "egresses"}
REPORTS = {
    "ovn-kubernetes": ({"items": [{"egressIP": BIND, "node": "node"}]}, []),
    "antrea": ({"egressIP": BIND, "egressNode": "node"}, ["--subresource=status"]),
}


def expected_spec(provider, namespace, labels):
    pods = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "podSelector": {"matchLabels": labels},
    }
    return {
        "cilium": {
            "selectors": [
                {"podSelector": {"matchLabels": {"io.kubernetes.pod.namespace": namespace, **labels}}}
            ],
            "destinationCIDRs": ["0.0.0.0/0"],
            "egressGateway": {"egressIP": BIND, "nodeSelector": {"matchLabels": {"role": "egress"}}},
            "egressGateways": [],
        },
        "ovn-kubernetes": {"egressIPs": [BIND], **pods},
        "antrea": {"egressIP": BIND, "externalIPPool": "ours", "appliedTo": pods},
    }[provider]


def render(provider):
    command = ["helm", "template", "execbay", "charts/execbay", "-n", RELEASE_NAMESPACE, "--values=-"]
    text = subprocess.check_output(
        [*command, f"--set=egress.provider={provider}"], input=json.dumps(VALUES), text=True
    )
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text) if each}


def network_env(operator):
    variables = operator["spec"]["template"]["spec"]["containers"][0]["env"]
    return [
        f"{each['name']}={each['value']}"
        for each in variables
        if each["name"] in ("EXECBAY_NETWORK", "EXECBAY_EGRESS")
    ]


def restart_operator(env):
    cluster.kubectl("set", "env", "deployment/execbay-operator", *env, namespace=RELEASE_NAMESPACE)
    cluster.kubectl("rollout", "status", "deployment/execbay-operator", namespace=RELEASE_NAMESPACE)


@pytest.fixture(scope="module")
def use():
    """Gives the operator what the chart gives it for a provider, without the cost of a whole upgrade."""
    with contextlib.ExitStack() as stack:
        cluster.kubectl("apply", "--filename", DEFINITIONS)
        stack.callback(cluster.kubectl, "delete", "--wait=false", "--filename", DEFINITIONS)
        stack.callback(cluster.kubectl, "delete", "clusterrole,clusterrolebinding", "execbay-egress")
        stack.callback(
            restart_operator,
            network_env(cluster.get("deployment/execbay-operator", namespace=RELEASE_NAMESPACE)),
        )

        def switch_to(provider):
            objects = render(provider)
            rights = [objects[kind, "execbay-egress"] for kind in ("ClusterRole", "ClusterRoleBinding")]
            cluster.apply({"apiVersion": "v1", "kind": "List", "items": rights})
            restart_operator(network_env(objects["Deployment", "execbay-operator"]))
            return objects

        yield switch_to


@pytest.mark.parametrize("provider", KINDS)
def test_a_provider_gets_its_object_for_as_long_as_the_workspace_lives(use, new_workspace, provider):
    kind = KINDS[provider]
    exit_pod = use(provider)["Deployment", "execbay-exit-203-0-113-50"]["spec"]["template"]
    workspace = new_workspace(image=BUSYBOX, egress={"fixedIP": True})

    if provider in REPORTS:
        assert BIND in workspace.await_condition("Running", "False", "WaitingForAddress")["message"]
        assert (workspace.children("pods"), workspace.get()["status"].get("outgoingIP")) == ([], None)
        status, options = REPORTS[provider]
        cluster.kubectl(
            "patch", kind, NAME, "--type=merge", "--patch", json.dumps({"status": status}), *options
        )

    assert workspace.running().get("executor")["status"]["outgoingIP"] == PUBLIC
    assert cluster.get(kind, NAME)["spec"] == expected_spec(
        provider, "workspaces", workspace.pod()["metadata"]["labels"]
    )
    assert "::/0" not in json.dumps(workspace.children("networkpolicies"))

    workspace.patch(egress={"allow": ["outside.test"]})

    labels = {key: value for key, value in exit_pod["metadata"]["labels"].items() if "component" not in key}
    eventually(
        lambda: cluster.get(kind, NAME)["spec"] == expected_spec(provider, RELEASE_NAMESPACE, labels), 5
    )
    assert "hostNetwork" not in exit_pod["spec"]

    workspace.delete()

    eventually(lambda: cluster.items(kind) == [])


def test_an_accounts_object_selects_the_exit_and_lives_as_long_as_the_account(use, new_workspace):
    kind = KINDS["cilium"]
    exit_pod = use("cilium")["Deployment", "execbay-exit-203-0-113-50"]["spec"]["template"]
    labels = {key: value for key, value in exit_pod["metadata"]["labels"].items() if "component" not in key}
    with accounts.made() as make:
        spec = {"account": make.account().name, "egress": {"fixedIP": True}, **accounts.POD_FREE}
        members = [new_workspace(**spec) for _ in range(2)]
        eventually(lambda: [each.status().get("outgoingIP") for each in members] == [PUBLIC] * 2)
        route = cluster.get(kind, NAME)
        assert route["spec"] == expected_spec("cilium", RELEASE_NAMESPACE, labels)

        for each in members:
            each.delete()
        eventually(lambda: not any(each.children("networkpolicies") for each in members))
        assert cluster.get(kind, NAME)["metadata"]["uid"] == route["metadata"]["uid"]

    eventually(lambda: cluster.items(kind) == [])


def test_a_team_may_accept_a_cluster_that_ignores_policies(use, new_workspace):
    use("antrea")
    with network.unenforced(OPEN_NAMESPACE):
        workspace = new_workspace(namespace=OPEN_NAMESPACE, image=BUSYBOX).running()

        isolated = workspace.conditions()["NetworkIsolated"]
        assert (isolated["status"], isolated["reason"]) == ("False", "NotEnforced")
        assert (
            workspace.agent().sh(f"wget -qO- http://{network.FAR}") == workspace.get()["status"]["outgoingIP"]
        )
