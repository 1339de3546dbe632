"""From pods, namespaces and policies to an nftables ruleset, as Kubernetes defines NetworkPolicy."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Manifest = dict[str, Any]

# The policies of a namespace with this label are ignored, as a cluster without an enforcer ignores all.
IGNORE_LABEL = "enforcer.test/ignore"

# For each direction: the field that lists peers, the pod's end of a packet, and the peer's end.
_DIRECTIONS = {"Egress": ("to", "saddr", "daddr"), "Ingress": ("from", "daddr", "saddr")}


def selects(selector: Manifest, labels: dict[str, str]) -> bool:
    def holds(requirement: Manifest) -> bool:
        key, operator = str(requirement["key"]), str(requirement["operator"])
        if operator in ("In", "NotIn"):
            return (labels.get(key) in requirement["values"]) == (operator == "In")
        return (key in labels) == (operator == "Exists")

    equal = selector.get("matchLabels", {}).items() <= labels.items()
    return equal and all(map(holds, selector.get("matchExpressions", [])))


@dataclass
class Cluster:
    pods: list[Manifest]
    namespaces: list[Manifest]
    policies: list[Manifest]
    # With a name, only that node's pods get rules.
    node: str | None = None

    def __post_init__(self) -> None:
        self.pods = [
            pod
            for pod in self.pods
            if _addresses(pod)
            and not pod["spec"].get("hostNetwork")
            and pod["status"].get("phase") not in ("Succeeded", "Failed")
        ]
        self._policies_in: dict[str, list[Manifest]] = defaultdict(list)
        for policy in self.policies:
            self._policies_in[policy["metadata"]["namespace"]].append(policy)
        self._labels = {each["metadata"]["name"]: _labels(each) for each in self.namespaces}

    def ruleset(self) -> str:
        chains: list[str] = []
        jumps: dict[str, list[str]] = {direction: [] for direction in _DIRECTIONS}
        for pod in (each for each in self.pods if not self.node or each["spec"]["nodeName"] == self.node):
            for direction, (_, own_end, _) in _DIRECTIONS.items():
                if policies := self._isolating(pod, direction):
                    name = f"{direction}-{pod['metadata']['uid']}"
                    matches = [match for each in policies for match in self._matches(each, direction, pod)]
                    chains.append(_chain(name, *(f"{match} return" for match in matches), "drop"))
                    jumps[direction] += [f"{_address(own_end, each)} jump {name}" for each in _addresses(pod)]
        replies = "ct state established,related accept"
        neighbours = "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept"
        # What the node itself sends passes neither hook, so it always reaches its pods.
        chains += [
            _chain("passing", _hook("forward"), replies, *jumps["Egress"], *jumps["Ingress"]),
            _chain("arriving", _hook("input"), replies, neighbours, *jumps["Egress"]),
        ]
        # nft applies a file as one transaction.
        return "\n".join(
            ["table inet policies", "delete table inet policies", "table inet policies {", *chains, "}\n"]
        )

    def _isolating(self, pod: Manifest, direction: str) -> list[Manifest]:
        namespace = pod["metadata"]["namespace"]
        return [
            policy
            for policy in self._policies_in[namespace]
            if IGNORE_LABEL not in self._labels.get(namespace, {})
            and direction in policy["spec"]["policyTypes"]
            and selects(policy["spec"].get("podSelector", {}), _labels(pod))
        ]

    def _matches(self, policy: Manifest, direction: str, pod: Manifest) -> Iterator[str]:
        field, _, peer_end = _DIRECTIONS[direction]
        for rule in policy["spec"].get(direction.lower(), []):
            peers = [
                match
                for peer in rule.get(field, [])
                for match in self._peer(peer, policy["metadata"]["namespace"], peer_end)
            ]
            destinations = self.pods if direction == "Egress" else [pod]
            ports = [match for port in rule.get("ports", []) for match in _port(port, destinations)]
            # A list that is absent or empty matches everything; one whose entries find nothing does not.
            for peer in peers if rule.get(field) else [""]:
                for port in ports if rule.get("ports") else [""]:
                    yield f"{peer} {port}".strip()

    def _peer(self, peer: Manifest, own_namespace: str, end: str) -> Iterator[str]:
        if block := peer.get("ipBlock"):
            exceptions = [_address(end, each, "!= ") for each in block.get("except", [])]
            yield " ".join([_address(end, block["cidr"]), *exceptions])
            return
        for pod in self.pods:
            namespace = pod["metadata"]["namespace"]
            if "namespaceSelector" in peer:
                in_scope = selects(peer["namespaceSelector"], self._labels.get(namespace, {}))
            else:
                in_scope = namespace == own_namespace
            if in_scope and selects(peer.get("podSelector", {}), _labels(pod)):
                yield from (_address(end, each) for each in _addresses(pod))


def _port(entry: Manifest, destinations: list[Manifest]) -> Iterator[str]:
    protocol, port = entry.get("protocol", "TCP"), entry.get("port")
    if port is None:
        yield f"meta l4proto {protocol.lower()}"
    elif isinstance(port, int):
        yield f"{protocol.lower()} dport {port}" + (f"-{entry['endPort']}" if "endPort" in entry else "")
    else:
        # A name means whichever port the receiving pod calls so.
        yield from (
            f"{_address('daddr', address)} {protocol.lower()} dport {declared['containerPort']}"
            for pod in destinations
            for container in pod["spec"]["containers"]
            for declared in container.get("ports", [])
            if (declared.get("name"), declared.get("protocol", "TCP")) == (port, protocol)
            for address in _addresses(pod)
        )


def _labels(manifest: Manifest) -> dict[str, str]:
    return dict(manifest["metadata"].get("labels", {}))


def _addresses(pod: Manifest) -> list[str]:
    return [each["ip"] for each in pod["status"].get("podIPs", [])]


def _address(end: str, address: str, operator: str = "") -> str:
    return f"{'ip6' if ':' in address else 'ip'} {end} {operator}{address}"


def _hook(name: str) -> str:
    return f"type filter hook {name} priority filter"


def _chain(name: str, *lines: str) -> str:
    return "\n".join([f"chain {name} {{", *(f"  {line}" for line in lines), "}"])
