from execbay_crds.meta import Manifest
from execbay_crds.network import Address, EgressValues
from execbay_kube.kinds import Kind
from execbay_operator.manifests.egress.provider import Pods, Provider


def _spec(address: Address, pods: Pods, values: EgressValues) -> Manifest:
    return {
        "selectors": [
            {"podSelector": {"matchLabels": {"io.kubernetes.pod.namespace": pods.namespace, **pods.labels}}}
        ],
        "destinationCIDRs": ["0.0.0.0/0"],
        # With `interface` beside `egressIP`, Cilium would ignore the policy.
        "egressGateway": {
            "nodeSelector": {"matchLabels": address.node_selector},
            "egressIP": str(address.source),
        },
    }


def _reports(address: Address, status: Manifest) -> bool:
    """Cilium's policy has no status, so there is nothing to wait for."""
    return True


PROVIDER = Provider(
    Kind("cilium.io/v2", "CiliumEgressGatewayPolicy", "ciliumegressgatewaypolicies"), _spec, _reports
)
