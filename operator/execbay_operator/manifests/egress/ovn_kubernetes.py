from execbay_crds.meta import Manifest
from execbay_crds.network import Address, EgressValues
from execbay_kube.kinds import Kind
from execbay_operator.manifests.egress.provider import Pods, Provider
from execbay_operator.manifests.policy import NAMESPACE_LABEL


def _spec(address: Address, pods: Pods, values: EgressValues) -> Manifest:
    return {
        "egressIPs": [str(address.source)],
        "namespaceSelector": {"matchLabels": {NAMESPACE_LABEL: pods.namespace}},
        "podSelector": {"matchLabels": pods.labels},
    }


def _reports(address: Address, status: Manifest) -> bool:
    return any(item["egressIP"] == str(address.source) for item in status.get("items") or [])


PROVIDER = Provider(Kind("k8s.ovn.org/v1", "EgressIP", "egressips"), _spec, _reports)
