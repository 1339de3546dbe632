"""Ways out of a workspace's network rules that its probe does not try."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from ipaddress import ip_network

from execbay.cli.doctor.findings import Note, named
from execbay.cli.doctor.seen import (
    AWS_POLICY_ENDPOINT,
    Seen,
    UnknownError,
    containers,
    flags,
    labels,
    name_of,
    variables,
)
from execbay_crds.egress import Range
from execbay_crds.meta import WORKSPACE_LABEL, Manifest
from execbay_crds.network import NetworkValues, without
from execbay_crds.pool import WARM_LABEL

_EKS = "See docs/platforms/eks.md."
# DaemonSets that enforce policies in the place of AWS's agent.
_OTHER_ENFORCERS = {"calico-node", "cilium", "antrea-agent", "kube-router"}
# As Go reads them. The VPC CNI takes its default for any other word.
_BOOLEANS = {
    **dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True),
    **dict.fromkeys(("0", "f", "F", "false", "False", "FALSE"), False),
}


def service_range(seen: Seen) -> Iterator[Note]:
    ranges = [cidr for each in seen["service_ranges"] for cidr in each["spec"]["cidrs"]]
    # Before Kubernetes 1.33 no object tells the range, and one address stands for it.
    ranges = ranges or [ip for each in seen["kubernetes_service"] for ip in each["spec"]["clusterIPs"]]
    if not ranges:
        raise UnknownError("the cluster does not tell its range of Services")
    if public := _not_closed(seen, ranges):
        message = (
            f"Services count as public, so workspaces can reach them through the gateway: {named(public)}."
        )
        yield Note("failure", message, "Add the cluster's whole range of Services to network.closedRanges.")


def pod_range(seen: Seen) -> Iterator[Note]:
    addresses = [
        ip["ip"] for each in seen["pods"] if not each["spec"].get("hostNetwork") for ip in _ips(each)
    ]
    # Some plugins give nodes no range, and a pod's own address needs no right to list nodes.
    public = _not_closed(seen, addresses) or _not_closed(
        seen, [cidr for each in seen["nodes"] for cidr in each.get("spec", {}).get("podCIDRs", [])]
    )
    if public:
        message = f"Pods count as public, so workspaces can reach them: {named(public)}."
        yield Note("failure", message, "Add the cluster's whole range of pods to network.closedRanges.")


def node_addresses(seen: Seen) -> Iterator[Note]:
    addresses = [
        each["address"]
        for node in seen["nodes"]
        for each in node.get("status", {}).get("addresses", [])
        if each["type"] in ("InternalIP", "ExternalIP")
    ]
    if public := _not_closed(seen, addresses):
        message = f"Workspaces may dial these addresses of nodes: {named(public)}."
        yield Note("warning", message, "Add them to network.closedRanges, or close them with a firewall.")


def vpc_cni(seen: Seen) -> Iterator[Note]:
    for daemon_set in (each for each in seen["daemon_sets"] if name_of(each) == "aws-node"):
        names = {name_of(each) for each in seen["daemon_sets"]}
        if not _has_policy_agent(daemon_set) and not names & _OTHER_ENFORCERS:
            fix = f'Set enableNetworkPolicy to "true" in the add-on vpc-cni. {_EKS}'
            yield Note("warning", "The VPC CNI's policy agent is off, and no other was found.", fix)
        plugin = {each["name"]: each for each in containers(daemon_set)}["aws-node"]
        is_ipv6 = _switch(plugin, "ENABLE_IPv6", default=False)
        family, variable = ("IPv4", "ENABLE_V4_EGRESS") if is_ipv6 else ("IPv6", "ENABLE_V6_EGRESS")
        if _switch(plugin, variable, default=is_ipv6):
            message = f"The VPC CNI gives each pod a second interface, for {family}, that no policy filters."
            fix = f"Set {variable}=false in the add-on vpc-cni, and replace the pods. {_EKS}"
            yield Note("failure", message, fix)


def auto_mode(seen: Seen) -> Iterator[Note]:
    isolated = seen.trial and seen.trial.status.condition("NetworkIsolated")
    if not isolated or isolated.reason != "NotEnforced":
        return
    if any(labels(each).get("eks.amazonaws.com/compute-type") == "auto" for each in seen["nodes"]):
        fix = f'Set enable-network-policy-controller to "true" in the ConfigMap amazon-vpc-cni. {_EKS}'
        yield Note("warning", "EKS Auto Mode enforces no policy until that is turned on.", fix)


def shared_rules(seen: Seen) -> Iterator[Note]:
    """AWS's agent keeps one set of rules for all pods whose names are the same up to the last dash."""
    if not seen.serves(AWS_POLICY_ENDPOINT):
        return
    groups = defaultdict(list)
    for pod in seen["pods"]:
        if pod.get("status", {}).get("phase") not in ("Succeeded", "Failed"):
            groups[name_of(pod).rpartition("-")[0] or name_of(pod)].append(pod)
    sharing = [pod for each in groups.values() if len({*map(_holder, each)}) > 1 for pod in each]
    if sharing and _enforces_with_aws_agent(seen):
        message = (
            f"The VPC CNI gives pods with like names each other's rules: {named(map(name_of, sharing))}."
        )
        yield Note("failure", message, f"Delete those that are execbay's: new ones get other names. {_EKS}")


def azure_npm(seen: Seen) -> Iterator[Note]:
    if not any(name_of(each) == "azure-npm" for each in seen["daemon_sets"]):
        return
    move = "move the cluster to Cilium or Calico. See docs/platforms/aks.md."
    ours = (each for each in seen["policies"] if WORKSPACE_LABEL in labels(each))
    if dropped := [each for each in ours if any(":" in block["cidr"] for block in _blocks(each))]:
        message = f"Azure NPM ignores these policies, which name IPv6 ranges: {named(map(name_of, dropped))}."
        yield Note("failure", message, f"Upgrade execbay. If pods have IPv6 addresses, {move}")
    else:
        message = "Azure NPM ignores a policy that names an IPv6 range, and drops all rules when it restarts."
        yield Note("warning", message, f"If you can, {move}")


def _not_closed(seen: Seen, ranges: Iterable[str]) -> list[Range]:
    given = [ip_network(each, strict=False) for each in ranges]
    return [each for each in given if without([each], _closed(seen, each.version))]


def _closed(seen: Seen, version: int) -> list[Range]:
    """The trial's policy tells what the operator closes, which may be older than this command."""
    policy = seen.of_trial("policies")
    for block in _blocks(policy) if policy else ():
        if block["cidr"] == {4: "0.0.0.0/0", 6: "::/0"}[version]:
            return [ip_network(each) for each in block.get("except", [])]
    return NetworkValues.model_validate_json(seen.release.setting("operator", "EXECBAY_NETWORK")).closed


def _blocks(policy: Manifest) -> list[Manifest]:
    peers = (each for rule in policy["spec"].get("egress", []) for each in rule.get("to", []))
    return [each["ipBlock"] for each in peers if "ipBlock" in each]


def _ips(pod: Manifest) -> list[Manifest]:
    return list(pod.get("status", {}).get("podIPs", []))


def _holder(pod: Manifest) -> tuple[str | None, str | None]:
    """Whose rules it should have. Each warm pod will be another workspace's."""
    return labels(pod).get(WORKSPACE_LABEL), labels(pod).get(WARM_LABEL)


def _has_policy_agent(daemon_set: Manifest) -> bool:
    return any(_BOOLEANS.get(flags(each).get("enable-network-policy", "")) for each in containers(daemon_set))


def _enforces_with_aws_agent(seen: Seen) -> bool:
    """Auto Mode has the agent without a DaemonSet."""
    by_name = {name_of(each): each for each in seen["daemon_sets"]}
    has_agent = "aws-node" in by_name and _has_policy_agent(by_name["aws-node"])
    return has_agent or not by_name.keys() & _OTHER_ENFORCERS


def _switch(container: Manifest, variable: str, default: bool) -> bool:
    given = variables(container)
    if (value := given.get(variable, None if container.get("envFrom") else "")) is None:
        raise UnknownError(f"{variable} comes from a ConfigMap or a Secret")
    return _BOOLEANS.get(value, default)
