"""A workspace's NetworkPolicy, written as the API server hands it back, so that the two compare equal."""

from collections.abc import Iterable, Sequence
from ipaddress import ip_network
from typing import Literal

from execbay_crds import gateway
from execbay_crds.egress import Range
from execbay_crds.meta import Manifest
from execbay_crds.network import within
from execbay_crds.workspace import Workspace
from execbay_operator.core.settings import Settings
from execbay_operator.manifests.common import metadata_for, pod_labels

# With `upstream`, only the internet lies behind the gateway.
Way = Literal["direct", "upstream", "gateway", "none"]

NAMESPACE_LABEL = "kubernetes.io/metadata.name"

_EVERYWHERE = [ip_network("0.0.0.0/0"), ip_network("::/0")]
_RESOLVER_PODS = {
    "namespaceSelector": {"matchLabels": {NAMESPACE_LABEL: "kube-system"}},
    "podSelector": {
        "matchExpressions": [
            {"key": "k8s-app", "operator": "In", "values": ["kube-dns", "coredns", "node-local-dns"]}
        ]
    },
}
_OPENSHIFT_RESOLVERS = {"namespaceSelector": {"matchLabels": {NAMESPACE_LABEL: "openshift-dns"}}}


def policy_name(workspace: str) -> str:
    return f"{workspace}.network"


def build_policy(workspace: Workspace, way: Way, settings: Settings) -> Manifest:
    # A fixed address is IPv4, so IPv6 would leave from another.
    internet = _EVERYWHERE[:1] if workspace.spec.egress.fixed_ip else _EVERYWHERE
    rules = {
        "direct": _direct(workspace, internet, settings),
        "upstream": [*_direct(workspace, [], settings), _to_gateway(settings)],
        "gateway": [_to_gateway(settings)],
        "none": [],
    }[way]
    if workspace.spec.credentials and rules:
        rules.append(_to_gateway(settings, gateway.STAND_IN_PORT))
    return {
        # No owner: Kubernetes would delete it with the Workspace, while the pod still runs.
        "metadata": {**metadata_for(workspace, owner=None), "name": policy_name(workspace.metadata.name)},
        "spec": {
            "podSelector": {"matchLabels": pod_labels(workspace.metadata.name)},
            "policyTypes": ["Ingress", "Egress"],
            **({"egress": rules} if rules else {}),
        },
    }


def _direct(workspace: Workspace, internet: Sequence[Range], settings: Settings) -> list[Manifest]:
    network = settings.network
    resolvers = dict.fromkeys([*map(ip_network, settings.nameservers), *network.resolvers])
    # The probe's listener stays closed even inside an open range, or nothing could be proved there.
    listener = [ip_network(each) for each in settings.pod_ips]
    # Azure's Network Policy Manager ignores a whole policy that has an IPv6 block.
    has_ipv6 = any(each.version == 6 for each in listener)

    def usable(ranges: Iterable[Range]) -> list[Range]:
        return [each for each in ranges if has_ipv6 or each.version == 4]

    blocks = [
        *_blocks(usable(internet), network.closed),
        *_blocks(usable(network.opened(workspace.metadata.namespace)), listener),
    ]
    return [
        {"to": [_RESOLVER_PODS, *_blocks(usable(resolvers), [])], "ports": _tcp_and_udp(53)},
        {"to": [_OPENSHIFT_RESOLVERS], "ports": _tcp_and_udp(5353)},
        # A rule with an empty `to` would open everything.
        *([{"to": blocks}] if blocks else []),
    ]


def _to_gateway(settings: Settings, port: int = gateway.PORT) -> Manifest:
    entrance = {
        "namespaceSelector": {"matchLabels": {NAMESPACE_LABEL: settings.release_namespace}},
        "podSelector": {"matchLabels": {**settings.release_labels, "app.kubernetes.io/component": "gateway"}},
    }
    return {"to": [entrance], "ports": [{"protocol": "TCP", "port": port}]}


def _blocks(ranges: Iterable[Range], holes: Sequence[Range]) -> list[Manifest]:
    def block(whole: Range) -> Manifest:
        exceptions = [str(hole) for hole in holes if within(hole, whole)]
        return {"ipBlock": {"cidr": str(whole), **({"except": exceptions} if exceptions else {})}}

    return [block(each) for each in ranges if not any(within(each, hole) for hole in holes)]


def _tcp_and_udp(port: int) -> list[Manifest]:
    return [{"protocol": protocol, "port": port} for protocol in ("UDP", "TCP")]
