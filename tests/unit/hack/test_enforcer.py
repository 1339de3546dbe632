"""The local enforcer must mean by a policy what Kubernetes means, or the cluster tests prove nothing."""

import re

import pytest

from devenv.enforcer.rules import Cluster


def pod(name, namespace, address, **spec):
    containers = (
        [{"ports": [{"name": "web", "containerPort": 8000, "protocol": "TCP"}]}] if name == "b" else []
    )
    return {
        "metadata": {"uid": name, "namespace": namespace, "labels": {"app": name}},
        "spec": {"containers": containers, **spec},
        "status": {"podIPs": [{"ip": address}]},
    }


PODS = [
    pod("a", "one", "10.0.0.1"),
    pod("b", "one", "10.0.0.2"),
    pod("c", "two", "10.0.0.3"),
    pod("on-node", "one", "10.0.0.4", hostNetwork=True),
]
NAMESPACES = [{"metadata": {"name": name, "labels": {"name": name}}} for name in ("one", "two")]
NOT_B = {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["b"]}]}


def chains(*specs):
    common = {"podSelector": {"matchLabels": {"app": "a"}}, "policyTypes": ["Egress"]}
    policies = [{"metadata": {"namespace": "one"}, "spec": common | spec} for spec in specs]
    found = re.findall(
        r"chain (\w+-\S+) \{\n(.*?)  drop\n\}", Cluster(PODS, NAMESPACES, policies).ruleset(), re.S
    )
    return {
        name: [line.strip().removesuffix("return").strip() for line in body.splitlines()]
        for name, body in found
    }


@pytest.mark.parametrize(
    ("rules", "matches"),
    [
        ([], []),
        ([{}], [""]),
        ([{"to": [], "ports": []}], [""]),
        ([{"to": [{"podSelector": {}}]}], ["ip daddr 10.0.0.1", "ip daddr 10.0.0.2"]),
        ([{"to": [{"podSelector": {"matchLabels": {"app": "c"}}}]}], []),
        ([{"to": [{"namespaceSelector": {"matchLabels": {"name": "two"}}}]}], ["ip daddr 10.0.0.3"]),
        (
            [{"to": [{"namespaceSelector": {}, "podSelector": NOT_B}]}],
            ["ip daddr 10.0.0.1", "ip daddr 10.0.0.3"],
        ),
        (
            [{"to": [{"ipBlock": {"cidr": "::/0", "except": ["fc00::/7"]}}]}],
            ["ip6 daddr ::/0 ip6 daddr != fc00::/7"],
        ),
        (
            [{"ports": [{"port": 1, "endPort": 9}, {"protocol": "UDP"}]}],
            ["tcp dport 1-9", "meta l4proto udp"],
        ),
        ([{"ports": [{"port": "web"}]}], ["ip daddr 10.0.0.2 tcp dport 8000"]),
        ([{"ports": [{"port": "nowhere"}]}], []),
    ],
)
def test_what_a_rule_matches(rules, matches):
    assert chains({"egress": rules}) == {"Egress-a": matches}


def test_policies_add_up_and_isolate_only_in_their_own_directions():
    ingress = {"podSelector": {}, "policyTypes": ["Ingress"], "egress": [{}]}

    assert chains(
        {"egress": [{"ports": [{"port": 1}]}]}, {"egress": [{"ports": [{"port": 2}]}]}, ingress
    ) == {
        "Egress-a": ["tcp dport 1", "tcp dport 2"],
        "Ingress-a": [],
        "Ingress-b": [],
    }
