"""The servers on a node that gives pods only IPv6, and a soft limit of 1,024 open files."""

import json
import secrets

import pytest

from devenv.release import ENTER_SERVER_PROCESS
from tests.cluster import kubectl as cluster
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.cluster.network import dial_command
from tests.waiting import eventually

PORTS = {
    "api": [8080, 9090, 10000],
    "operator": [8081, 8082, 9090],
    "gateway": [3128, 3129],
    "snapshots": [9090],
}


def kubectl(*words):
    return cluster.kubectl(*words, namespace=RELEASE_NAMESPACE)


def start_copy(component, name):
    """Without labels it gets no traffic, and a second operator only stands by."""
    deployment = cluster.get(f"deployment/execbay-{component}", namespace=RELEASE_NAMESPACE)
    spec = deployment["spec"]["template"]["spec"]
    for container in spec["containers"]:
        container["command"] = ["sh", "-c", 'ulimit -Sn 1024; exec "$@"', "-", *container["command"]]
        container["env"] = [
            {"name": each["name"], "value": "::1"} if each["name"].startswith("EXECBAY_POD_IP") else each
            for each in container["env"]
        ]
        # The kubelet would dial the pod's IPv4 address.
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            container.pop(probe, None)
    manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
    cluster.apply(manifest, namespace=RELEASE_NAMESPACE)
    return [each["name"] for each in spec["containers"]]


@pytest.mark.parametrize("component", PORTS)
def test_each_port_answers_on_ipv6_and_the_limit_is_raised(component, request):
    name = f"ipv6-{secrets.token_hex(4)}"
    request.addfinalizer(lambda: kubectl("delete", "pod", name, "--grace-period=1", "--ignore-not-found"))
    containers = start_copy(component, name)
    dial = dial_command(*(("::1", port) for port in PORTS[component]))

    eventually(lambda: all(json.loads(kubectl("exec", name, "--", *dial))), 90, every=1)

    limit = f"{ENTER_SERVER_PROCESS}; grep 'open files' limits"
    for container in containers:
        soft, hard = map(int, kubectl("exec", name, "-c", container, "--", "sh", "-c", limit).split()[3:5])
        assert soft == min(hard, 65536) > 1024
