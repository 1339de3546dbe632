"""The object that tells a network plugin to give pods an address. The built-in gateway needs none."""

from typing import Self

from execbay_crds.meta import ACCOUNT_LABEL, GROUP, WORKSPACE_LABEL, Manifest, Metadata, Model
from execbay_crds.network import Address
from execbay_crds.workspace import Workspace, WorkspaceSpec
from execbay_kube.cluster import Cluster, KubeError
from execbay_operator.core.settings import Settings
from execbay_operator.manifests.common import pod_labels
from execbay_operator.manifests.egress import antrea, cilium, ovn_kubernetes
from execbay_operator.manifests.egress.provider import Pods, Provider

# These objects belong to no namespace, so they can have no owner in one. Labels say whose they are.
NAMESPACE_LABEL = f"{GROUP}/namespace"
ADDRESS_LABEL = f"{GROUP}/address"

_PROVIDERS = {"cilium": cilium.PROVIDER, "ovn-kubernetes": ovn_kubernetes.PROVIDER, "antrea": antrea.PROVIDER}


class Placed(Model):
    """An object of which we write the spec."""

    metadata: Metadata
    spec: Manifest = {}
    status: Manifest = {}

    @classmethod
    def read(cls, manifest: Manifest) -> Self:
        # Cilium's schema adds an empty list of its own.
        spec = {name: value for name, value in manifest.get("spec", {}).items() if value != []}
        return cls.model_validate({**manifest, "spec": spec})


def provider_of(settings: Settings) -> Provider | None:
    return _PROVIDERS.get(settings.egress.provider)


def leaves_by_exit(spec: WorkspaceSpec, settings: Settings) -> bool:
    """Whether the address's exit connects to the world. One route can't select it and a pod too."""
    needs_gateway = spec.egress.allow is not None or bool(spec.credentials)
    return settings.egress.provider == "gateway" or needs_gateway or spec.account is not None


def build_route(workspace: Workspace, address: Address, provider: Provider, settings: Settings) -> Manifest:
    namespace, name = workspace.metadata.namespace, workspace.metadata.name
    if leaves_by_exit(workspace.spec, settings):
        pods = Pods(
            settings.release_namespace, {**settings.release_labels, ADDRESS_LABEL: str(address.public)}
        )
    else:
        pods = Pods(namespace, pod_labels(name))
    account = workspace.spec.account
    labels = (
        _labels(namespace, account, ACCOUNT_LABEL) if account else _labels(namespace, name, WORKSPACE_LABEL)
    )
    return {
        # Named after the address, so that there are never two for one.
        "metadata": {"name": f"execbay-{address.slug}", "labels": labels},
        "spec": provider.spec(address, pods, settings.egress),
    }


async def read_routes(
    cluster: Cluster, namespace: str, name: str, settings: Settings, label: str = WORKSPACE_LABEL
) -> list[Placed]:
    """`label` says whether `name` is a workspace's or an account's."""
    if (provider := provider_of(settings)) is None:
        return []
    selector = ",".join(f"{key}={value}" for key, value in _labels(namespace, name, label).items())
    try:
        return [Placed.read(each) for each in await cluster.find(provider.kind, None, labelSelector=selector)]
    except KubeError as error:
        # A plugin that is not installed must hold up only the workspaces that need it.
        if error.status != 404:
            raise
        return []


def _labels(namespace: str, name: str, label: str) -> dict[str, str]:
    return {"app.kubernetes.io/managed-by": "execbay", NAMESPACE_LABEL: namespace, label: name}
