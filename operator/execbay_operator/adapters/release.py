"""Ties what the operator makes in the release's own namespace to that release."""

from execbay_crds.meta import Manifest
from execbay_kube import kinds
from execbay_kube.cluster import Cluster
from execbay_operator.core.settings import Settings


async def owners(cluster: Cluster, settings: Settings) -> list[Manifest]:
    """For an object that goes when the operator's Deployment does."""
    found = await cluster.get(kinds.DEPLOYMENT, settings.release_namespace, settings.deployment)
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": settings.deployment}
    return [{**owner, "uid": found["metadata"]["uid"]}] if found else []
