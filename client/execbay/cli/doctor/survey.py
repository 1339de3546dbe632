"""Reads what the judgements need. What can't be read is kept as unknown, never as absent."""

import asyncio
from collections.abc import Mapping
from typing import NamedTuple

from execbay.cli.doctor import seen
from execbay.cli.doctor.seen import Seen, UnknownError
from execbay_crds.meta import Manifest
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cluster import Cluster, KubeError
from execbay_kube.kinds import Kind

_OURS = {"labelSelector": "app.kubernetes.io/name=execbay"}


class Query(NamedTuple):
    kind: Kind
    selectors: Mapping[str, str] = {}
    namespace: str | None = None


def queries(namespace: str) -> dict[str, Query]:
    return {
        "pods": Query(kinds.POD, namespace=namespace),
        "policies": Query(kinds.POLICY, namespace=namespace),
        "workspaces": Query(kinds.WORKSPACE, namespace=namespace),
        "servers": Query(kinds.DEPLOYMENT, _OURS),
        "server_pods": Query(kinds.POD, _OURS),
        "services": Query(kinds.SERVICE, _OURS),
        "kubernetes_service": Query(kinds.SERVICE, {"fieldSelector": "metadata.name=kubernetes"}, "default"),
        "service_ranges": Query(Kind("networking.k8s.io/v1", "ServiceCIDR", "servicecidrs")),
        "nodes": Query(Kind("v1", "Node", "nodes")),
        "csi_nodes": Query(Kind("storage.k8s.io/v1", "CSINode", "csinodes")),
        "storage_classes": Query(Kind("storage.k8s.io/v1", "StorageClass", "storageclasses")),
        "runtime_classes": Query(Kind("node.k8s.io/v1", "RuntimeClass", "runtimeclasses")),
        "daemon_sets": Query(Kind("apps/v1", "DaemonSet", "daemonsets")),
        "ingresses": Query(Kind("networking.k8s.io/v1", "Ingress", "ingresses")),
        "ingress_classes": Query(Kind("networking.k8s.io/v1", "IngressClass", "ingressclasses")),
        "traefik_pods": Query(kinds.POD, {"labelSelector": "app.kubernetes.io/name=traefik"}),
        "autoscaler_reports": Query(
            kinds.CONFIG_MAP, {"fieldSelector": "metadata.name=cluster-autoscaler-status"}
        ),
        "backend_configs": Query(seen.BACKEND_CONFIG),
        "constraints": Query(seen.CONSTRAINTS, _OURS),
    }


async def gather(
    cluster: Cluster, namespace: str, trial: Workspace | None, storage_class: str | None
) -> Seen:
    asked = queries(namespace)
    lists = await asyncio.gather(*(_list(cluster, each) for each in asked.values()))
    served = await asyncio.gather(*(_serves(cluster, each) for each in seen.TELLING_KINDS))
    return Seen(
        namespace,
        trial,
        storage_class,
        lists=dict(zip(asked, lists, strict=True)),
        served=dict(zip(seen.TELLING_KINDS, served, strict=True)),
    )


async def _list(cluster: Cluster, query: Query) -> list[Manifest] | UnknownError:
    try:
        return await cluster.find(query.kind, query.namespace, **query.selectors)
    except KubeError as error:
        if error.status == 404:
            return []
        what = f"{query.kind.plural} in {query.namespace or 'the cluster'}"
        if error.status == 403:
            return UnknownError(f"you may not list {what}")
        return UnknownError(f"listing {what} failed ({error.message.strip()})")


async def _serves(cluster: Cluster, kind: Kind) -> bool | UnknownError:
    try:
        return await cluster.serves(kind)
    except KubeError as error:
        if error.status == 404:
            return False
        return UnknownError(f"asking for {kind.api_version} failed ({error.message.strip()})")
