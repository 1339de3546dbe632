from execbay_crds.meta import Manifest
from execbay_crds.network import Address, EgressValues
from execbay_kube.kinds import Kind
from execbay_operator.manifests.egress.provider import Pods, Provider
from execbay_operator.manifests.policy import NAMESPACE_LABEL


def _spec(address: Address, pods: Pods, values: EgressValues) -> Manifest:
    pool = values.antrea.external_ip_pool
    return {
        "appliedTo": {
            "namespaceSelector": {"matchLabels": {NAMESPACE_LABEL: pods.namespace}},
            "podSelector": {"matchLabels": pods.labels},
        },
        "egressIP": str(address.source),
        **({"externalIPPool": pool} if pool else {}),
    }


def _reports(address: Address, status: Manifest) -> bool:
    return status.get("egressIP") == str(address.source) and bool(status.get("egressNode"))


PROVIDER = Provider(Kind("crd.antrea.io/v1beta1", "Egress", "egresses"), _spec, _reports)
